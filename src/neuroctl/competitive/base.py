"""What the three competitive estimators share."""

from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from neuroctl.competitive.codebook import Codebook
from neuroctl.runtime.arrays import Floats, Ints, default_names
from neuroctl.runtime.estimator import Estimator, new_inputs
from neuroctl.runtime.summary import Summary


class Prototypes(Estimator):
    codebook_: Codebook
    n_iter_: int
    random_state: int

    @property
    def weights_(self) -> Floats:
        """The prototypes, in the user's units."""
        return self.codebook_.weights

    @property
    def input_names(self) -> list[str]:
        check_is_fitted(self)
        return list(getattr(self, "feature_names_in_", default_names("x", self.n_features_in_)))

    def winners(self, X: Any) -> Ints:
        """The number of the nearest unit, for each row."""
        rows = new_inputs(self, X)
        return self.codebook_.nearest(rows)[:, 0]

    def _facts(self) -> dict[str, Any]:
        columns = "standardised" if self.codebook_.standardised else "as given"
        return {"columns": columns, "epochs": self.n_iter_, "seed": self.random_state}

    def summary(self) -> Summary:
        check_is_fitted(self)
        return self._summary()

    def _summary(self) -> Summary:
        raise NotImplementedError


class Unsupervised(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Prototypes):
    def predict(self, X: Any) -> Ints:
        """The number of each row's winner. A map's units are counted along its rows."""
        return self.winners(X)

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each unit, after scaling."""
        rows = new_inputs(self, X)
        return self.codebook_.distances(rows)

    @property
    def _n_features_out(self) -> int:
        return len(self.codebook_.weights)
