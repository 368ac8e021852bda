from neuroctl.bp.estimators import BPClassifier as BPClassifier
from neuroctl.bp.estimators import BPRegressor as BPRegressor
