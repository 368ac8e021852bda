from .estimators import BPClassifier as BPClassifier
from .estimators import BPRegressor as BPRegressor
