"""Several models as one recurrence, each of whose outputs is a weighted mean of theirs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.fitting import Candidate
from neuroctl.identification.growth import with_states
from neuroctl.network.network import Network, linear_part
from neuroctl.network.scaling import Scaling
from neuroctl.runtime.arrays import Floats
from neuroctl.training.variables import Variables


def merge(
    members: Mapping[Candidate, Floats], scaling: Scaling, inputs: Sequence[int]
) -> Candidate:
    """Each member keeps its own states and units, and comes with its (outputs, own outputs) shares.

    `scaling` is that of all outputs and inputs, and `inputs` are those that the members see. Past
    values become states of their own, since a controller's work grows with lags times states.
    """
    first, shares = next(iter(members.items()))
    outputs = len(shares)
    if len(members) == 1 and first.recurrence.inputs == len(scaling) - outputs:
        return first
    states, at, taps = outputs + sum(member.order for member in members), outputs, []
    for member in members:
        rec = member.recurrence
        cells = {(c, lag): (at + n, 1) for n, (lag, c) in enumerate(zip(*rec.slots, strict=True))}
        pairs = zip(rec.channels.tolist(), rec.lags.tolist(), strict=True)
        taps.append(
            [cells.get((c, lag)) or (states + inputs[c - rec.states], lag) for c, lag in pairs]
        )
        at += member.order
    column = {
        tap: i
        for i, tap in enumerate(
            sorted(set().union(*taps, ((c, 1) for c in range(outputs, states))))
        )
    }
    units = sum(member.units for member in members)
    if units:
        network = Network.zeros((len(column), units, states), ["tanh", "linear"], bypass=True)
    else:
        network = Network.zeros((len(column), states), ["linear"])
    (gains, bias), at, unit = linear_part(network), outputs, 0
    for (member, shares), own in zip(members.items(), taps, strict=True):
        net, (lags, channels) = member.recurrence.network, member.recurrence.slots
        columns, place = [column[tap] for tap in own], at + np.arange(lags.size)
        rows = np.zeros((states, net.sizes[-1]))
        rows[:outputs, : shares.shape[1]], rows[place[lags == 1], channels[lags == 1]] = shares, 1
        gains[:, columns] += rows @ linear_part(net)[0]
        gains[place[lags > 1], place[lags > 1] - 1 - outputs] = 1
        bias += rows @ linear_part(net)[1]
        if member.units:
            mine, unit = slice(unit, unit + member.units), unit + member.units
            network.layers[0].weights[mine, columns] = net.layers[0].weights
            network.layers[0].bias[mine] = net.layers[0].bias
            network.layers[1].weights[:, mine] = rows @ net.layers[1].weights
        at += lags.size
    channels, lags = np.array(list(column)).T
    rec = Recurrence(
        network, lags, channels, with_states(scaling, outputs, states - outputs), outputs
    )
    starts = np.hstack([member.starts for member in members])
    return replace(
        first,
        recurrence=rec,
        variables=Variables.plain(network),
        starts=starts,
        errors=np.ones(outputs),
    )
