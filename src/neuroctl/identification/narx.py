"""NARX models: a network on lagged outputs and inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neuroctl.dynamics.log import Log, Run
from neuroctl.dynamics.model import DynamicModel, Fit
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.dynamics.signals import Signals
from neuroctl.identification.assessment import with_assessment
from neuroctl.identification.diagnostics.screening import unwrapped
from neuroctl.identification.finishing import as_fit, bounded, finish
from neuroctl.identification.fitting import (
    Candidate,
    in_pieces,
    own_rule,
    past_dead_time,
    refine,
    refine_alone,
)
from neuroctl.identification.growth import layer_sizes, with_layers
from neuroctl.identification.lags import Lags, lag_list, narx_taps
from neuroctl.identification.linear import fit_stable, least_squares, narx_candidate, narx_start
from neuroctl.identification.safeguard import best_fit
from neuroctl.network import Network, Scaling
from neuroctl.runtime.arrays import default_names
from neuroctl.runtime.errors import InputError, whole_number
from neuroctl.runtime.threads import single_blas
from neuroctl.training import Rule

_SHORT = 10  # Short stretches come first: long ones have narrow false valleys.


@dataclass(eq=False)
class NARX(DynamicModel):
    """y[k] = network(y[k - output_lags], u[k - input_lags]), trained on the free-run error.

    Attributes:
        output_lags: a list of lags, or n for 1..n.
        input_lags: likewise, or a dict of them by input name. Lag 0 is allowed.
        hidden: tanh units in each layer, beside a linear part. 0 gives a linear model.
        horizon: how many samples the model runs on its own in training. None is the whole run,
            and 1 is the one-step error.
        intercept: False drops the constant, so that zero input at rest gives zero output.
        trainer: the rule for the network, by name or as an object.
        epochs: the most epochs at the full horizon.
    """

    output_lags: Lags = 2
    input_lags: Lags | Mapping[str, Lags] = 2
    hidden: int | Sequence[int] = 8
    horizon: int | None = None
    intercept: bool = True
    trainer: str | Rule = "bayes"
    epochs: int = 90
    random_state: int = 0

    def fit(self, log: Log) -> Self:
        (log, signals), outputs = unwrapped(log), len(log.output_names)
        taps = narx_taps(self.output_lags, self.input_lags, outputs, log.input_names)
        hidden, rule = layer_sizes(self.hidden), own_rule(self.trainer)
        horizon = None if self.horizon is None else whole_number("horizon", self.horizon)
        rng = np.random.default_rng(whole_number("random_state", self.random_state, 0))
        scaling = Scaling.standard(np.hstack([log.y, log.u]), centre=self.intercept)
        runs = log.runs
        if horizon is None:
            runs = past_dead_time(in_pieces(runs), taps[0][taps[1] >= outputs].max(initial=0))
        with single_blas():
            if horizon == 1:
                empty = Network.zeros((len(taps[0]), outputs), ["linear"])
                plain = least_squares(
                    Recurrence(empty, *taps, scaling, outputs), runs, self.intercept
                )
                candidate = narx_candidate(plain, runs, self.intercept)
            else:
                candidate = narx_start(*taps, scaling, runs, self.intercept)
                candidate = (
                    refine(candidate, runs, 30, horizon) if horizon else fit_stable(candidate, runs)
                )
            fit = _finished(candidate, runs, signals, horizon)
            linear = replace(self, hidden=0, fit_=fit)

            def trained(model: Candidate) -> Fit:
                if not horizon:
                    return _finished(
                        refine_alone(model, runs, self.epochs, rule), runs, signals, None
                    )
                if horizon > _SHORT:
                    model = refine(model, runs, self.epochs // 3, _SHORT, rule)
                return _finished(
                    refine(model, runs, self.epochs, horizon, rule), runs, signals, horizon
                )

            if hidden:
                start = with_layers(candidate, None if horizon else runs, hidden, rng)
                fit = best_fit(
                    fit, trained, start, log.runs, horizon or (None if signals.inputs else 1)
                )
        self.fit_ = with_assessment(replace(fit, linear=linear), log)
        return self

    @classmethod
    def from_network(
        cls,
        network: Network,
        output_lags: Lags,
        input_lags: Lags | Mapping[str, Lags] = (),
        dt: float | None = None,
    ) -> "NARX":
        """A model with known weights. The network's inputs are the lagged outputs and then the
        lagged inputs, ordered by lag and within a lag by channel.
        """
        known, outputs = network.in_user_units(), network.sizes[-1]
        if known.output_scaling.offset.any() or (known.output_scaling.scale != 1).any():
            raise InputError("A scaled NARX network needs a linear output layer. Add one.")
        if isinstance(input_lags, Mapping):
            inputs = tuple(input_lags)
        else:
            spare = network.sizes[0] - outputs * len(lag_list(output_lags, "output_lags", 1))
            each = len(lag_list(input_lags, "input_lags", 0))
            inputs = default_names("u", max(spare, 0) // each if each else 0)
        taps = narx_taps(output_lags, input_lags, outputs, inputs)
        recurrence = Recurrence(known, *taps, Scaling.identity(outputs + len(inputs)), outputs)
        signals = Signals(inputs, default_names("y", outputs), dt, flat=outputs == 1)
        return cls(output_lags, input_lags, network.sizes[1:-1] or 0, fit_=Fit(recurrence, signals))

    @property
    def network_(self) -> Network:
        """The network from the lagged signals to the outputs, with its weights in user units."""
        rec = self.recurrence
        inputs, outputs = rec.scaling[rec.channels], rec.output_scaling
        return replace(rec.network, input_scaling=inputs, output_scaling=outputs).in_user_units()


def _finished(
    candidate: Candidate, runs: Sequence[Run], signals: Signals, horizon: int | None
) -> Fit:
    """A series, and a model trained from the measured history, predict from that history."""
    if horizon is None and signals.inputs:
        return as_fit(candidate, signals, *finish(candidate, runs))
    rec = candidate.recurrence
    logged = rec.output_scaling.apply(np.concatenate([run.y for run in runs]))
    return as_fit(candidate, signals, bounded(rec, logged))
