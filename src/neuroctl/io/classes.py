"""The only classes that a model file can name, by the module that exports each.

A stored name stays valid for good: when a class moves, only its module changes here.
"""

_MODULES = {
    "competitive": "Competitive LVQ SOM",
    "competitive.codebook": "Codebook",
    "competitive.grid": "Grid",
    "control.feedback": "NetworkController Policy",
    "control.learners": "ActorCritic FeedbackErrorController RBFAdaptiveController",
    "control.learners.adaptive": "AdaptiveSettings",
    "control.learners.feedback_error": "FeedbackErrorSettings",
    "control.observer": "Estimator",
    "control.pid": "PID Gains Learning",
    "control.predictive": "PredictiveController",
    "control.predictive_tuning": "Plan",
    "control.wiring": "Wiring",
    "dynamics": "NARX StateSpace",
    "dynamics.model": "Fit",
    "dynamics.observer": "Observer",
    "dynamics.recurrence": "Recurrence",
    "dynamics.signals": "Signals",
    "feedforward.adaline": "Adaline",
    "feedforward.bp": "BPRegressor BPClassifier",
    "feedforward.calibration": "Intervals",
    "feedforward.categories": "Encoding",
    "feedforward.cmac": "CMAC",
    "feedforward.domain": "Domain",
    "feedforward.hebb": "Hebb",
    "feedforward.kernel": "GRNN PNN",
    "feedforward.member": "Member",
    "feedforward.perceptron": "Perceptron",
    "feedforward.rbf": "RBFRegressor",
    "feedforward.threshold": "ThresholdNetwork",
    "hopfield": "Hopfield SaturatingHopfield ContinuousHopfield Solution Tour",
    "hopfield.discrete": "Memory",
    "hopfield.patterns": "Coding",
    "network": "Network Scaling Transfer",
    "network.radial": "RadialNetwork",
    "network.tiles": "TileNetwork",
    "runtime.summary": "Table",
    "training": "History OnlineBP GradientDescent Momentum AdaptiveRate Rprop BFGS Adam "
    "ScaledConjugateGradient LevenbergMarquardt BayesianRegularisation "
    "ImmuneGenetic",
}
HOMES = {name: f"neuroctl.{module}" for module, names in _MODULES.items() for name in names.split()}
