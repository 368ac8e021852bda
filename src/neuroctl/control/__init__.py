"""Controllers, the closed loop and its metrics. `design` tunes them."""

from neuroctl.control.controller import STATUSES as STATUSES
from neuroctl.control.controller import Controller as Controller
from neuroctl.control.feedback import NetworkController as NetworkController
from neuroctl.control.loop import LoopResult as LoopResult
from neuroctl.control.loop import ModelPlant as ModelPlant
from neuroctl.control.loop import closed_loop as closed_loop
from neuroctl.control.metrics import step_responses as step_responses
from neuroctl.control.pid import PID as PID
