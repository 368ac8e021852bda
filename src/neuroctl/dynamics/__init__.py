"""Plant logs and dynamic models: simulation, linearisation and validation. Nothing is fitted."""

from neuroctl.dynamics.adaptation import Adapter as Adapter
from neuroctl.dynamics.linearization import Linearization as Linearization
from neuroctl.dynamics.log import Log as Log
from neuroctl.dynamics.model import DynamicModel as DynamicModel
from neuroctl.dynamics.stepper import Stepper as Stepper
from neuroctl.dynamics.validation import Validation as Validation
