"""Several single-output models as one recurrence, whose outputs are the means of its members."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.fitting import Candidate
from neuroctl.identification.growth import with_states
from neuroctl.network import Network, Scaling
from neuroctl.network.network import linear_part
from neuroctl.training.variables import Variables


def merge(
    ensembles: Sequence[Sequence[Candidate]], scaling: Scaling, inputs: Sequence[int]
) -> Candidate:
    """Join a members of members for each output. Each member keeps its own states and units.

    `scaling` is that of all outputs and inputs, and `inputs` are those that the members see.
    """
    members = [(o, candidate) for o, members in enumerate(ensembles) for candidate in members]
    outputs, first = len(ensembles), members[0][1]
    if len(members) == 1 and first.recurrence.inputs == len(scaling) - 1:
        return first
    kept = [np.unique(candidate.recurrence.slots[1]) for _, candidate in members]
    states = outputs + sum(map(len, kept))
    places, taps, at = [], [], outputs
    for (_, candidate), own in zip(members, kept, strict=True):
        rec = candidate.recurrence
        place = np.append(np.zeros(rec.states, int), states + np.array(inputs, dtype=int))
        place[own], at = at + np.arange(own.size), at + own.size
        places.append(place[own])
        taps.append(list(zip(place[rec.channels].tolist(), rec.lags.tolist(), strict=True)))
    column = {tap: i for i, tap in enumerate(sorted(set().union(*taps)))}
    units = sum(candidate.units for _, candidate in members)
    if units:
        network = Network.zeros((len(column), units, states), ["tanh", "linear"], bypass=True)
    else:
        network = Network.zeros((len(column), states), ["linear"])
    (gains, bias), at = linear_part(network), 0
    for (o, candidate), own, place, own_taps in zip(members, kept, places, taps, strict=True):
        net, columns = candidate.recurrence.network, [column[tap] for tap in own_taps]
        rows = np.zeros((states, net.sizes[-1]))
        rows[o, 0], rows[place, own] = 1 / len(ensembles[o]), 1
        gains[:, columns] += rows @ linear_part(net)[0]
        bias += rows @ linear_part(net)[1]
        if candidate.units:
            mine, at = slice(at, at + candidate.units), at + candidate.units
            network.layers[0].weights[mine, columns] = net.layers[0].weights
            network.layers[0].bias[mine] = net.layers[0].bias
            network.layers[1].weights[:, mine] = rows @ net.layers[1].weights
    channels, lags = np.array(list(column)).T
    rec = Recurrence(
        network, lags, channels, with_states(scaling, outputs, states - outputs), outputs
    )
    starts = np.hstack([candidate.starts for _, candidate in members])
    return replace(
        first,
        recurrence=rec,
        variables=Variables.plain(rec.network),
        starts=starts,
        errors=np.ones(outputs),
    )
