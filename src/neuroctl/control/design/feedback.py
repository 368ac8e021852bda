"""Training and tuning the four kinds of network controller.

Each network learns from short runs of the model, with its dead time taken out. An inverse gives
the move that, if held for `lead` samples, brings the output to a target. A lead of 1 is the
textbook's dead-beat law, which rings on most sampled plants, so the lead is tuned too.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.design.estimator import estimator
from neuroctl.control.design.feedback_objectives import (
    LoopObjective,
    Residuals,
    Runs,
    SampleObjective,
)
from neuroctl.control.design.scenarios import Scenarios, descend
from neuroctl.control.feedback import NetworkController, Policy
from neuroctl.network import Network
from neuroctl.network.starts import small_uniform
from neuroctl.runtime.arrays import Bools, Floats
from neuroctl.runtime.errors import InputError, whole_number
from neuroctl.training import Rule, Stopping, as_rule, train

_SAMPLES = 500
_RUNS = 40
_DECAY = 1e-2
_APPROACHES = (0.06, 0.12, 0.25, 0.4, 0.65, 1.0)
_INTEGRALS = (0.03, 0.06, 0.12, 0.25, 0.5, 1.0)
_SPEEDS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_FILTERS = (0.005, 0.015, 0.04, 0.1, 0.25, 0.5, 1.0)


def require_suitable(analysis: PlantAnalysis, kind: str) -> None:
    channels, remedy = analysis.channels, 'Use kind="predictive"'
    if (len(channels.manipulated), len(channels.controlled)) != (1, 1):
        raise InputError(
            f"{kind} control is for a single loop, but there are the inputs "
            f"{list(channels.manipulated)} and the outputs {list(channels.controlled)}. "
            f"{remedy}, or pick one of each with manipulated= and controlled=."
        )
    analysis.require_one_sign(kind, 0, 0)
    if kind == "internal-model" and not analysis.stable:
        raise InputError(
            "internal-model control needs a plant that settles by itself, and this one "
            f'integrates or is unstable. {remedy} or kind="pid".'
        )
    if kind != "model-reference" and not _minimum_phase(analysis):
        raise InputError(
            f"{kind} control inverts the plant, and this one is non-minimum phase, so its inverse "
            f'is unstable. {remedy}, kind="model-reference" or kind="pid".'
        )


def _minimum_phase(analysis: PlantAnalysis) -> bool:
    """A fit to a noisy log has stray zeros, which count only if the step response shows them."""
    zeros = analysis.linear.zeros(analysis.measured[0], analysis.delay)
    outside = int((np.abs(zeros) > 1.001).sum())
    if analysis.channels.logged is None or not outside:
        return not outside
    step = analysis.steps[analysis.delay :, 0, 0] / analysis.steps[-1, 0, 0]
    return bool(step.min() > -0.03 and (outside > 1 or not 0.03 < step[0] < 0.2 * step[1]))


class NetworkTrainer:
    """Trains networks of one kind on one model."""

    def __init__(self, scenarios: Scenarios, kind: str, hidden: int, trainer: str | Rule) -> None:
        self.analysis, self.kind, self.rng = scenarios.analysis, kind, scenarios.rng
        self.hidden, self.rule = whole_number("hidden", hidden), as_rule(trainer)
        analysis, rec = self.analysis, self.analysis.rec
        self.u, self.y = rec.states, analysis.measured[0]
        self.model = replace(
            rec, lags=(rec.lags - analysis.delay * (rec.channels == self.u)).clip(1)
        )
        taps = {(1, self.y)} | {(1, channel) for channel in range(self.u + 1, len(rec.scaling))}
        for lag, channel in zip(self.model.lags, self.model.channels, strict=True):
            if channel <= self.u:
                taps |= {(n, channel) for n in range(1 + (channel == self.u), lag + 1)}
        self.lags, self.channels = np.array(sorted(taps), dtype=np.int64).T.copy()
        self.histories = self._explore()

    def _run(self, tapes: Floats, moves: Floats, samples: int) -> Floats:
        """Many tapes at once, after holding each one's move for some samples."""
        tapes, model = tapes.copy(), self.model
        for _ in range(samples):
            tapes[:, -1, self.u] = moves
            states = model.network.evaluate(tapes[:, -model.lags, model.channels].copy())
            tapes[:, :-1] = tapes[:, 1:]
            tapes[:, -1, : self.u] = states.clip(-1e9, 1e9)
        return tapes

    def _moves(self, around: Floats) -> Floats:
        """Half of them anywhere in the working range, and half near the moves given."""
        low, high = self.analysis.low[0], self.analysis.high[0]
        anywhere = self.rng.uniform(low, high, around.size)
        share = self.rng.choice([1.0, 0.2], around.size)
        return np.asarray(around + share * (anywhere - around))

    def _usable(self, tapes: Floats) -> Bools:
        distance = np.abs(tapes[:, -1, self.y] - self.analysis.centre[self.y])
        return np.asarray(distance < 1.2 * self.analysis.span[0])

    def _explore(self) -> Floats:
        """Histories that leave resting points across the range under random moves."""
        analysis, rows = self.analysis, self.analysis.sweep(0)
        places = self.rng.uniform(0, len(rows) - 1, _SAMPLES)
        starts = np.column_stack([np.interp(places, np.arange(len(rows)), v) for v in rows.T])
        starts[:, self.u + 1 :] = self.rng.uniform(
            analysis.low[1:], analysis.high[1:], (_SAMPLES, analysis.low.size - 1)
        )
        tapes = np.repeat(starts[:, None], self.model.depth + 1, 1)
        rise = analysis.rise - analysis.delay
        for samples in (min(rise // 2, 50), min(rise // 4, 25), *[1] * min(self.model.depth, 4)):
            later = self._run(tapes, self._moves(starts[:, self.u]), samples)
            keep = self._usable(later) & (self.rng.random(_SAMPLES) < 0.8)
            tapes[keep] = later[keep]
        return tapes

    def _start(self, X: Floats, outputs: int) -> tuple[Network, Floats, Floats]:
        """A network whose hidden layer is silent, the basis that whitens X, and the decay."""
        network = Network.zeros((X.shape[1], self.hidden, outputs), ["tanh", "linear"], bypass=True)
        mean, spread = X.mean(axis=0), X.std(axis=0) + 1e-12
        _, sizes, axes = np.linalg.svd((X - mean) / spread / np.sqrt(len(X)), full_matrices=False)
        whiten = axes * sizes[:, None] / (sizes[:, None] ** 2 + 1e-6) / spread
        columns = []
        for unit in np.eye(network.weights.size):
            net = network.with_weights(unit)
            first, last = net.layers
            for matrix, bias in ((first.weights, first.bias), (net.bypass_weights, last.bias)):
                assert matrix is not None
                matrix[:] = matrix @ whiten
                bias -= matrix @ mean
            columns.append(net.weights)
        start = network.with_weights(np.zeros(network.weights.size))
        random = small_uniform(network, self.rng).layers[0]
        start.layers[0].weights[:], start.layers[0].bias[:] = random.weights, random.bias
        return start, np.column_stack(columns), np.where(network.groups < 2, _DECAY, 0.0)

    def _fit(self, objective: Residuals, weights: Floats, epochs: int) -> Floats:
        return train(objective, weights, self.rule, Stopping(epochs, tolerance=0.02)).weights

    def learn(self, lead: int) -> tuple[Network, float, float]:
        """The network, the largest change that it has seen a target ask for, and du/dtarget."""
        moves = self._moves(self.histories[:, -1, self.u])
        ends = self._run(self.histories, moves, lead)
        keep = np.argsort(~self._usable(ends), kind="stable")[: max(self._usable(ends).sum(), 50)]
        histories, moves, targets = self.histories[keep], moves[keep], ends[keep, -1, self.y]
        taps, ones = histories[:, -self.lags, self.channels], np.ones((keep.size, 1))
        gain = np.linalg.lstsq(np.column_stack([moves, taps, ones]), targets)[0][0] or 1e-12
        middle, unit = moves.mean(), self.analysis.reach[0] / 4
        if self.kind == "narma-l2":
            network, basis, decay = self._start(taps, 2)
            mix = np.column_stack([ones, (moves - middle) / unit])
            fit = SampleObjective(network, basis, decay, taps, mix, targets / (gain * unit))
            # f + g (u - middle) / unit, in units of gain * unit, becomes f + g u.
            after = gain * np.array([[unit, -middle], [0.0, 1.0]])
            network = _mix_outputs(network, basis @ self._fit(fit, network.weights, 30), after)
        else:
            X = np.column_stack([taps, targets])
            network, basis, decay = self._start(X, 1)
            fit = SampleObjective(network, basis, decay, X, ones, (moves - middle) / unit)
            weights = self._fit(fit, network.weights, 30)
            scale = _mix_outputs(network, np.ones(weights.size), np.array([[unit]])).weights
            weights, decay = weights * scale, decay / scale**2
            weights[network.groups < 0] += middle
            runs = self._runs(histories, targets, lead, abs(gain) * unit)
            loop = LoopObjective(
                network, basis, decay, (self.lags, self.channels), self.model, runs
            )
            network = network.with_weights(basis @ self._fit(loop, weights, 15))
        return network, float(np.abs(targets - histories[:, -1, self.y]).max()), 1 / gain

    def _runs(self, histories: Floats, targets: Floats, lead: int, effect: float) -> Runs:
        """Specialised learning of an inverse, or runs that follow the reference model."""
        analysis = self.analysis
        if self.kind != "model-reference":
            wanted, weights = np.repeat(targets[:, None], lead, 1), np.eye(lead)[-1] / effect
            return Runs(histories, targets, wanted, weights, self.y, True, 0.0, -np.inf, np.inf)
        rests = analysis.sweep(0)[:, self.y]
        histories, samples = histories[:_RUNS].copy(), np.arange(1, min(4 * lead + 8, 120) + 1)
        y, r = histories[:, -1, self.y], self.rng.uniform(rests.min(), rests.max(), len(histories))
        r = y + (r - y) * self.rng.choice([1.0, 0.3], r.size)
        pole = reference_pole(lead)
        wanted = r[:, None] + np.outer(y - r, pole**samples * (1 + samples * (1 - pole)))
        low, high = analysis.rec.input_scaling[:1].apply(analysis.channels.limits[:2])[:, 0]
        weights, penalty = np.full(samples.size, 1 / effect), 0.5 / analysis.reach[0]
        return Runs(histories, r, wanted, weights, self.y, False, penalty, low, high)


def _mix_outputs(network: Network, weights: Floats, matrix: Floats) -> Network:
    """The network with these weights, and its outputs multiplied by a matrix."""
    mixed = network.with_weights(weights)
    for part in (mixed.layers[-1].weights, mixed.layers[-1].bias, mixed.bypass_weights):
        assert part is not None
        part[:] = matrix @ part
    return mixed


def reference_pole(samples: float) -> float:
    """The double pole of a reference model that trails a ramp by this many samples."""
    return (samples - 1) / (samples + 1)


def network_policy(
    scenarios: Scenarios, kind: str, lead: int | None, hidden: int, trainer: str | Rule
) -> Policy:
    """Train a network for each lead that is tried, and tune the rest of the law around it."""
    analysis = scenarios.analysis
    require_suitable(analysis, kind)
    training = NetworkTrainer(scenarios, kind, hidden, trainer)
    learn, filtered = cache(training.learn), cache(partial(estimator, analysis))
    lags = training.lags + analysis.delay * (training.channels == training.u)
    parallel, following = kind == "internal-model", kind == "model-reference"

    def policy(lead: float, approach: float, integral: float, speed: float) -> Policy:
        network, change, slope = learn(int(lead))
        time = lead / approach
        return Policy(
            kind,
            filtered(0.0 if parallel else speed, 0.1),
            network,
            lags,
            training.channels,
            analysis.delay,
            int(lead),
            approach,
            reference_pole(time),
            integral * approach * slope / time,
            speed if parallel else 0.0,
            max(analysis.span[0], change) if following else change / approach,
            0.05 / slope,
        )

    def score(lead: float, *settings: float) -> float:
        candidate = NetworkController.of(analysis.channels, policy(lead, *settings))
        return scenarios.score_in_place(candidate)

    rise = analysis.rise - analysis.delay
    leads = sorted({int(np.clip(rise * share, 1, 200)) for share in (0.06, 0.12, 0.25, 0.5, 1, 2)})
    leads = sorted({*leads, 2}) if lead is None else [whole_number("lead", lead)]
    choices = (1.0,) if following else _APPROACHES, _INTEGRALS, _FILTERS if parallel else _SPEEDS

    @cache
    def tuned(lead: float) -> tuple[float, list[float]]:
        """Each lead gets its own search: settings that suit one can be useless for the next."""
        return descend(partial(score, lead), choices, (4, 2, 3), (5, 4, 3))

    near = [[int(np.abs(np.array(leads) - share * rise).argmin())] for share in (0.6, 0.15)]
    (best,) = descend(lambda lead: tuned(lead)[0], [leads], *near)[1]
    return policy(best, *tuned(best)[1])
