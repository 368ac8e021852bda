"""Simulated plants and test signals."""

from neuroctl.plants.built_in import BuiltIn as BuiltIn
from neuroctl.plants.heaters import tclab as tclab
from neuroctl.plants.mechanical import magnet as magnet
from neuroctl.plants.mechanical import robot_arm as robot_arm
from neuroctl.plants.narendra import narendra1 as narendra1
from neuroctl.plants.narendra import narendra1_cubic as narendra1_cubic
from neuroctl.plants.narendra import narendra2 as narendra2
from neuroctl.plants.narendra import narendra3 as narendra3
from neuroctl.plants.narendra import narendra4 as narendra4
from neuroctl.plants.narendra import narendra5 as narendra5
from neuroctl.plants.neural_pid import bp_pid_plant as bp_pid_plant
from neuroctl.plants.neural_pid import neuron_pid_plant as neuron_pid_plant
from neuroctl.plants.neural_pid import rbf_pid_plant as rbf_pid_plant
from neuroctl.plants.neutralisation import ph_tank as ph_tank
from neuroctl.plants.plant import Plant as Plant
from neuroctl.plants.pole import cart_pole as cart_pole
from neuroctl.plants.reactors import cstr as cstr
from neuroctl.plants.reactors import exothermic_cstr as exothermic_cstr
from neuroctl.plants.signals import chirp as chirp
from neuroctl.plants.signals import multisine as multisine
from neuroctl.plants.signals import prbs as prbs
from neuroctl.plants.signals import staircase as staircase
from neuroctl.plants.tanks import dead_time_tank as dead_time_tank
from neuroctl.plants.tanks import quadruple_tank as quadruple_tank
from neuroctl.plants.tanks import quadruple_tank_inverse as quadruple_tank_inverse
from neuroctl.runtime.errors import choose

BUILT_IN: dict[str, BuiltIn] = {
    name.replace("_", "-"): value
    for name, value in sorted(globals().items())
    if isinstance(value, BuiltIn)
}
"""Every `BuiltIn` imported above, by its name with hyphens."""


def named(name: str) -> BuiltIn:
    """The built-in plant of this name."""
    return choose("built-in plant", str(name).replace("_", "-"), BUILT_IN)
