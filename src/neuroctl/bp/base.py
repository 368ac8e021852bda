"""What BPRegressor and BPClassifier share: options, fitting, and the range check."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from neuroctl.bp import explain
from neuroctl.bp.committee import Committee
from neuroctl.bp.member import Member
from neuroctl.bp.options import plain_rule, stopping_for
from neuroctl.bp.plan import Plan, plan, train_committee
from neuroctl.bp.rehearsal import rehearse, stand_ins
from neuroctl.network import Network, Transfer
from neuroctl.runtime.arrays import Bools, Floats, Ints, as_columns, column_names, in_order
from neuroctl.runtime.errors import InputError, warn, whole_number
from neuroctl.runtime.estimator import Estimator, new_inputs, require_target
from neuroctl.runtime.summary import Summary, show
from neuroctl.runtime.threads import map_jobs
from neuroctl.tables.categories import learn_columns
from neuroctl.tables.domain import Domain
from neuroctl.tables.outliers import ends, outlier_rows, without_outliers
from neuroctl.tables.rows import BLOCKS, GROUPS, Rows, checked_weights
from neuroctl.training import History, Rule, as_rule
from neuroctl.training.stopping import DIVERGED

# New rows from the same source often pass the old extremes by a little; that earns no warning.
_QUIET_MARGIN = 0.05
_FLOAT = np.dtype(np.float64)


class BP(Estimator):
    """See docs/tables.md for the options.

    A prediction is the sum over `members_` of share * network(`encode`(X)), and nothing else.
    """

    _usual_output: ClassVar[str]

    def __init__(
        self,
        hidden: int | Sequence[int] | str = "auto",
        *,
        transfer: str | Transfer = "auto",
        output: str | Transfer = "auto",
        trainer: str | Rule = "auto",
        epochs: int | str = "auto",
        goal: float = 0.0,
        sse_goal: float = 0.0,
        seconds: float | None = None,
        min_gradient: float = 1e-10,
        validation: float | str = "auto",
        patience: int | str = "auto",
        split: str = "auto",
        members: int | str = "auto",
        decay: float | str = "auto",
        init: Any = "nguyen-widrow",
        scale: bool = True,
        keep_wild: bool = False,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.transfer = transfer
        self.output = output
        self.trainer = trainer
        self.epochs = epochs
        self.goal = goal
        self.sse_goal = sse_goal
        self.seconds = seconds
        self.min_gradient = min_gradient
        self.validation = validation
        self.patience = patience
        self.split = split
        self.members = members
        self.decay = decay
        self.init = init
        self.scale = scale
        self.keep_wild = keep_wild
        self.random_state = random_state

    def _learn_columns(self, X: Any, y: Any, groups: Any) -> tuple[Floats, Any]:
        """Record the columns of X, and return its encoded rows and their groups."""
        require_target(y)
        self.__dict__.pop("members_", None)  # A failed fit must not leave half of an older one.
        if isinstance(groups, str):
            if column_names(X) is None:
                raise InputError(f"groups names {groups!r}, but X has no column names.")
            X, groups = X.drop(columns=groups, errors="ignore"), in_order(X, [groups], "X")[groups]
        self.encoding_, inputs = learn_columns(self, X, y)
        return inputs, groups

    def _fit(self, rows: Rows, groups: Any, graded: bool = False) -> tuple[Plan, Rows]:
        seed = whole_number("random_state", self.random_state, minimum=0)
        used = np.arange(len(rows)) if rows.weights is None else np.flatnonzero(rows.weights)
        rows = rows if groups is None else rows.grouped(groups)
        rows = rows if len(used) == len(rows) else rows[used]
        if not (kept := self._inliers(rows, used)).all():
            rows, used = rows[kept], used[kept]
        chosen, rows = plan(self, self._usual_output, rows, graded, seed)
        members = train_committee(chosen, rows, seed)
        selection = chosen.selection
        self.domain_ = Domain.of(
            rows, self.encoding_.places, _weights(members), np.random.default_rng((seed, 2))
        )
        self.trainer_, self.seed_ = chosen.members[0][0].rule.name, seed
        self.split_, self.serial_correlation_ = rows.split, chosen.serial_correlation
        self.candidates_ = selection and selection.table
        self.held_out_ = selection and replace(
            selection.held_out, rows=used[selection.held_out.rows]
        )
        self.adopt(members)
        return chosen, rows

    def _inliers(self, rows: Rows, numbers: Ints) -> Bools:
        """Which rows to learn from. `numbers` are their places in the user's table."""
        names, classes = [*self.encoding_.input_names, *self.target_names_], is_classifier(self)
        found = {} if self.keep_wild else outlier_rows(rows.X, rows.Y, names, classes)
        return without_outliers(found, numbers, "set keep_wild=True")

    def adopt(self, members: list[Member]) -> None:
        self._committee = Committee(members, self.domain_.limits(_QUIET_MARGIN))
        self.members_ = members
        if any(member.stop_reason == DIVERGED for member in members):
            warn(
                f"Training with {self.trainer_!r} diverged, so the network is the best one "
                "before that. Lower the learning rate, or scale the data."
            )

    def _add_rows(self, X: Floats, Y: Floats, sample_weight: Any) -> None:
        """Train every member on further rows."""
        if (len(X), self.network_.sizes[-1]) != Y.shape:
            raise InputError(
                f"X has {len(X)} rows and the model has {self.network_.sizes[-1]} outputs, but y "
                f"has shape {Y.shape}. Give one row of y for each row of X."
            )
        new = Rows(X, Y, checked_weights(sample_weight, len(X), relative=False))
        new = new if new.weights is None else new[new.weights > 0]
        rng = np.random.default_rng((self.seed_, self.domain_.rows))
        old, jobs = stand_ins(self.domain_, self.encoding_.places, rng), []
        for member in self.members_:
            rule = plain_rule(member.network.weights.size)
            if not all(transfer.differentiable for transfer in member.network.transfers):
                rule = as_rule(self.trainer)
            epochs = rule.usual_epochs // 5
            jobs.append((member, rule, replace(stopping_for(self, rule), epochs=epochs)))
        work = partial(rehearse, old, self.domain_.rows, new, self.seed_)
        members = map_jobs(work, jobs, "Adding the new rows")
        self.domain_, self.held_out_ = (
            self.domain_.joined(new, self.encoding_.places, _weights(members), rng),
            None,
        )
        self.adopt(members)

    def encode(self, X: Any) -> Floats:
        """The networks' inputs for the rows of X: its numbers, with categories coded."""
        check_is_fitted(self, "members_")
        if not self.encoding_.plain:
            return self.encoding_.apply(X, by_name=hasattr(self, "feature_names_in_"))
        return new_inputs(self, X)

    def _packed(self) -> Committee:
        committee: Committee | None = self.__dict__.get("_committee")
        if committee is None or committee.members is not self.__dict__.get("members_"):
            check_is_fitted(self, "members_")
            committee = Committee(self.members_, self.domain_.limits(_QUIET_MARGIN))
            self._committee = committee
        return committee

    def outputs(self, inputs: Floats) -> Floats:
        """The committee's mean for inputs that are already encoded, with no warning."""
        committee = self._packed()
        inputs = as_columns(inputs, "inputs")
        if inputs.shape[1] != committee.inputs:
            raise InputError(f"Give {committee.inputs} encoded inputs in each row.")
        return committee.mean(inputs)[0]

    def _predict(self, X: Any) -> tuple[Floats, Floats]:
        """The encoded inputs and their outputs."""
        committee = self._packed()
        ready = type(X) is np.ndarray and X.dtype is _FLOAT and X.ndim == 2 and len(X)
        if not (ready and X.shape[1] == committee.inputs and self.encoding_.plain):
            X = self.encode(X)
        outputs, count, first = committee.mean(X)
        if count:
            if not np.isfinite(extremes := ends(X)).all():
                as_columns(X, "X")  # Refuses them, by their position.
            beyond = self.domain_.beyond(extremes, _QUIET_MARGIN).any(axis=0)
            columns = np.array(self._ranges())[beyond].tolist()
            warn(
                f"{count} of {len(X)} rows lie outside the training range of "
                f"{', '.join(columns[:5])}{' and more' * (len(columns) > 5)}; the first is row "
                f"{first} (counting from 0). Their predictions are extrapolated. "
                "outside(X) flags each such row."
            )
        return X, outputs

    def _ranges(self) -> list[str]:
        """The name and range of the column behind each network input."""
        low, high = self.domain_.low.tolist(), self.domain_.high.tolist()
        return [
            f"{name} [{levels[round(low[i])]}, {levels[round(high[i])]}]"
            if levels
            else f"{name} [{show(low[i])}, {show(high[i])}]"
            for name, levels, place in zip(
                self.encoding_.names, self.encoding_.levels, self.encoding_.places, strict=True
            )
            for i in range(place.start, place.stop)
        ]

    def outside(self, X: Any) -> np.ndarray:
        """Whether each row has an input outside its training range."""
        inputs = self.encode(X)
        return np.asarray(self.domain_.beyond(inputs).any(axis=1))

    def outside_columns(self, X: Any) -> list[str]:
        """For each row, the columns outside their training range, with that range."""
        inputs, ranges = self.encode(X), np.array(self._ranges())
        beyond, found = self.domain_.beyond(inputs), [""] * len(inputs)
        for row in np.flatnonzero(beyond.any(axis=1)):
            found[row] = "; ".join(ranges[beyond[row]])
        return found

    def _background(self, X: Any) -> Floats:
        check_is_fitted(self, "members_")
        return self.domain_.sample if X is None else self.encode(X)

    def importance(self, X: Any = None) -> pd.Series:
        """Each column's share of the variation in the prediction, greatest first.

        It is measured over the rows of X, by default made-up rows like the training rows.
        """
        rows = self._background(X)
        return explain.importance(self.outputs, self.encoding_, rows, self._output_units())

    def response(self, column: str | int, X: Any = None, points: int = 41) -> pd.DataFrame:
        """The mean prediction over the rows of X as one column crosses its training range."""
        rows, names = self._background(X), self.output_names_
        return explain.response(
            self.outputs, self.encoding_, self.domain_, rows, column, points, names
        )

    def _output_units(self) -> Floats:
        return np.ones(self.network_.sizes[-1])

    @property
    def output_names_(self) -> list[Any]:
        raise NotImplementedError

    @property
    def network_(self) -> Network:
        return self.members_[0].network

    @property
    def hidden_(self) -> tuple[int, ...]:
        return self.network_.sizes[1:-1]

    @property
    def history_(self) -> History:
        return self.members_[0].history

    @property
    def stop_reason_(self) -> str:
        return self.members_[0].stop_reason

    @property
    def n_iter_(self) -> int:
        return self.history_.epochs

    def summary(self) -> Summary:
        check_is_fitted(self, "members_")
        notes = []
        if self.serial_correlation_:
            notes.append(
                "The rows are serially correlated, as in a log (the errors of neighbours "
                f"correlate by {self.serial_correlation_:.2f}), so they were held out in "
                "contiguous blocks. If their order means nothing, set split to random "
                "(--split random)."
            )
        elif self.split_ in (BLOCKS, GROUPS):
            notes.append(f"Rows were held out in whole {self.split_}.")
        count, shapes = len(self.members_), {m.network.sizes[1:-1]: 0 for m in self.members_}
        layers = "; ".join("-".join(map(str, shape)) or "none" for shape in shapes)
        what = "One network" if count == 1 else f"The mean of {count} networks"
        facts = {
            "hidden layers": list(self.hidden_),
            "members": count,
            "trainer": self.trainer_,
            "epochs": self.n_iter_,
            "stop reason": self.stop_reason_,
            "split": self.split_,
            "seed": self.seed_,
        }
        verdict = f"{what} (hidden units: {layers}), fitted to {self.domain_.rows} rows."
        tables = [self.candidates_] if self.candidates_ else []
        return Summary(type(self).__name__, verdict, notes, tables, facts)

    def __sklearn_is_fitted__(self) -> bool:
        return "members_" in vars(self)

    def to_state(self) -> dict[str, Any]:
        """The options and fitted attributes, without the predictions for single training rows."""
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return dict(self.get_params(deep=False)) | fitted | {"held_out_": None}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        model = cls(**{name: value for name, value in state.items() if not name.endswith("_")})
        model.__dict__.update(state)
        if "members_" in state:
            committee, encoding = model._packed(), model.encoding_
            if (committee.inputs, committee.outputs, model.n_features_in_) != (
                encoding.places[-1].stop,
                len(model.output_names_),
                len(encoding.names),
            ):
                raise InputError("The networks do not match the model's columns.")
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {name: item for name, item in super().__getstate__().items() if name != "_committee"}


def _weights(members: list[Member]) -> int:
    return max(member.network.weights.size for member in members)
