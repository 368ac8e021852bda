"""Each kind of object that exports as code."""

from typing import Any

from neuroctl.control import Controller
from neuroctl.dynamics import DynamicModel
from neuroctl.export.precision import Precision
from neuroctl.export.subjects.base import Subject
from neuroctl.export.subjects.controller import describe_controller
from neuroctl.export.subjects.model import describe_model
from neuroctl.export.subjects.table import describe_table


def describe(obj: Any, precision: str) -> Subject:
    if isinstance(obj, Controller):
        return describe_controller(obj, Precision.named(precision))
    if isinstance(obj, DynamicModel):
        return describe_model(obj, Precision.named(precision))
    return describe_table(obj, Precision.named(precision))
