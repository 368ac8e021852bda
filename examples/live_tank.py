"""Test, identify and control a tank over Modbus, with a simulated one served on loopback."""

from pathlib import Path

import neuroctl as nc
from neuroctl.live.plant_file import read_plant_file
from neuroctl.live.serve import ServedPlant
from neuroctl.live.session import Consenting
from neuroctl.workflows import live_auto_job

with ServedPlant.built_in(nc.plants.dead_time_tank) as tank:
    Path("tank.toml").write_text(tank.plant_file())
    job = live_auto_job(
        read_plant_file("tank.toml"),
        "tank",
        setpoint=2.0,
        effort=0.1,
        samples=150,
        operator=Consenting(),  # Says yes to every question, as --yes does.
        clock=tank.lockstep(),  # Leave this out on a real plant.
    )
job.write("tank")
print(job.summary())
