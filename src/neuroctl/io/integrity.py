"""Checks on a loaded object, so that a file edited by hand is refused as it opens, not in use."""

import dataclasses
import re
from numbers import Real
from typing import Any, get_args, get_origin

import numpy as np

from neuroctl.io.classes import tag_of

_WORDED = {"advice_", "method_", "split_", "stop_reason_", "trainer_"}  # What a fit leaves as text.


def checked(obj: Any) -> Any:
    if dataclasses.is_dataclass(obj):
        _check_fields(obj)
    elif "n_features_in_" in vars(obj):
        _check_fitted(obj)
    return obj


def _admits(annotation: Any, value: Any) -> bool:
    """Only the sort of thing is compared. Whatever else a field may be declared as admits all."""
    kind = get_origin(annotation) or annotation
    if type(None) in (members := get_args(annotation)) and kind not in (list, tuple, dict):
        return value is None or any(_admits(one, value) for one in members if one is not type(None))
    if kind in (float, int):
        return isinstance(value, Real | np.ndarray)
    if kind is np.ndarray:
        return isinstance(value, np.ndarray | Real)
    if kind in (list, tuple):
        return isinstance(value, list | tuple | np.ndarray)
    if isinstance(value, str):
        return bool(re.search(r"\b(str|Any|Literal|Rule)\b", str(annotation)))
    return isinstance(value, kind) if isinstance(kind, type) and tag_of(kind) else True


def _check_fields(obj: Any) -> None:
    for field in dataclasses.fields(obj):
        if field.init and not _admits(field.type, getattr(obj, field.name)):
            raise ValueError(f"{field.name} of a {type(obj).__name__} is of the wrong kind")


def _check_fitted(estimator: Any) -> None:
    """Its parts must agree in size."""
    fitted, inputs = vars(estimator), estimator.n_features_in_
    for name in fitted.keys() - _WORDED:
        if name.endswith("_") and isinstance(fitted[name], str):
            raise ValueError(f"{name} is a word")
    shapes = {"range_": (2, inputs), "feature_names_in_": (inputs,)}
    if "prototype_classes_" in fitted:
        shapes["prototype_classes_"] = estimator.weights_.shape[:1]
    if "network_" in fitted and not callable(estimator.network_):
        raise ValueError("network_ is no network")
    if {"network_", "classes_"} <= fitted.keys():
        network = estimator.network_
        binary = hasattr(network, "transfers") and network.transfers[-1].name == "step"
        shapes["classes_"] = (2,) if binary else network(np.zeros((1, inputs))).shape[1:]
    for name, tag in ("codebook_", "Codebook"), ("grid_", "Grid"):
        if name in fitted and tag_of(type(fitted[name])) != tag:
            raise ValueError(f"{name} is no {tag}")
    for name in shapes.keys() & fitted.keys():
        if np.shape(fitted[name]) != shapes[name]:
            raise ValueError(f"{name} does not have the shape {shapes[name]}")
