"""How several inputs share the work: opposed pairs, and where spare inputs rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import null_space

from neuroctl.control.channels import Channels
from neuroctl.runtime.arrays import Bools, Floats
from neuroctl.runtime.errors import InputError, choose

_UNTARGETED = 1e-3  # The say of an input with no target, beside those that have one.


def opposed_pairs(
    given: Any, exclusive: Sequence[tuple[str, str]], channels: Channels, gains: Floats
) -> list[tuple[int, int, float]]:
    """The places of each pair, and the second's effect over the first's, from these `gains`.

    With none `given`, they are the inputs that were never both on in the log, if they work against
    each other, may be switched off, and are not both needed for the outputs.
    """
    places = {name: i for i, name in enumerate(channels.manipulated)}
    pairs: list[tuple[int, int, float]] = []
    if not (given is None or isinstance(given, list | tuple)):
        given = [given]
    if (
        given is not None
        and np.shape(np.array(given, object)) == (2,)
        and isinstance(given[0], str)
    ):
        given = [given]
    for names in exclusive if given is None else given:
        if given is None and not (
            set(names) <= set(places) and len(places) - len(pairs) > len(gains)
        ):
            continue
        if not isinstance(names, list | tuple) or len(set(names)) != 2:
            raise InputError(f'opposed is {given!r}. Give pairs of inputs, as [("heat", "cool")].')
        a, b = (choose("input to move named", name, places) for name in names)
        ratio = float(-gains[:, a] @ gains[:, b] / (gains[:, a] @ gains[:, a] + 1e-300))
        free = {a, b}.isdisjoint(i for pair in pairs for i in pair[:2])
        off = channels.low[[a, b]]
        if ratio > 0 and free and (np.isfinite(off).all() if given is not None else not off.any()):
            pairs.append((a, b, ratio) if a < b else (b, a, 1 / ratio))
        elif given is not None:
            raise InputError(
                f"{names[0]} and {names[1]} cannot be opposed. They must work against each other "
                "in the model, have low limits at which they are off, and be in no other pair."
            )
    return pairs


def spare_ways(gains: Floats, usable: Bools, targeted: Bools) -> Floats:
    """Orthonormal rows that are all 0 where the moves are as near to rest as the outputs allow.

    They apply to the moves' distances from rest, in the units of the (outputs, moves) `gains`.
    """
    free = null_space(gains[:, usable], rcond=1e-6).T
    ways = np.zeros((len(free), usable.size))
    ways[:, usable] = free
    weighted = ways * np.where(targeted, 1.0, _UNTARGETED)
    return np.asarray(np.linalg.qr(weighted.T)[0].T) if len(free) else ways
