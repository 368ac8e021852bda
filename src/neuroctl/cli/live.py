"""neuroctl live"""

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from neuroctl import io, workflows
from neuroctl.cli.options import AsJson, Out, Speed, by_name
from neuroctl.cli.output import print_outcome
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.results import write_results

if TYPE_CHECKING:
    from neuroctl.live.plant_file import PlantFile
    from neuroctl.workflows import Job

live = Typer(
    name="live",
    help="Test and control a real plant over Modbus, OPC UA or a serial line.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Plant = Annotated[Path, Argument(help="The plant file, which names the link and the signals.")]
Saved = Annotated[Path, Argument(help="controller.json")]
Samples = Annotated[int | None, Option(metavar="N", min=1, help="End after so many samples.")]
Yes = Annotated[bool, Option("--yes", help="Write to the plant without asking first.")]
Setpoint = Annotated[
    str | None, Option(metavar="V", help="A set-point, or T1=50,T2=40; by default, its tag.")
]
Reference = Annotated[
    Path | None, Option(metavar="FILE", help="Table of set-points in time, by output.")
]
Model = Annotated[
    Path | None,
    Option(metavar="FILE", help="The model to watch; by default model.json beside the controller."),
]
Effort = Annotated[float, Option(help="Scales the work on networks in identifying.")]


def _read(path: Path) -> "PlantFile":
    from neuroctl.live.plant_file import read_plant_file

    return read_plant_file(path)


def _run(
    job: Callable[..., "Job"], out: Path, as_json: bool, yes: bool = False, **options: Any
) -> None:
    """A session that a fault ended gives exit status 1."""
    from neuroctl.cli.console import Console

    with Console(yes) as console:
        done = job(out=out, operator=console, **options)
    files = done.write(out, shlex.join(["neuroctl", *sys.argv[1:]]))
    print_outcome(done.result, [*files, out / "log.csv"], as_json)
    raise Exit(0 if done.result.facts["ok"] else 1)


def _loop(
    plant: Path, controller: Path, setpoint: str | None, reference: Path | None, model: Path | None
) -> dict[str, Any]:
    beside = controller.with_name("model.json")
    model = model or (beside if beside.is_file() else None)
    return {
        "plant": _read(plant),
        "controller": io.load(controller),
        "setpoint": by_name("setpoint", setpoint, float),
        "reference": None if reference is None else io.read_table(reference),
        "model": None if model is None else io.load(model),
    }


@live.command()
def check(
    plant: Plant,
    samples: Annotated[int, Option(metavar="N", min=1, help="Read so many times.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Read each signal once, and show it raw and scaled. Never writes."""
    from neuroctl.live.clock import Clock

    described, ok = _read(plant), True
    clock = Clock(described.dt)
    for count in range(samples):
        if count:
            clock.wait(lambda: False)
        summary = workflows.live_check(described)
        print(json.dumps(summary.to_dict(), indent=2) if as_json else summary, flush=True)
        ok = ok and summary.facts["ok"]
    raise Exit(0 if ok else 1)


@live.command()
def record(plant: Plant, out: Out, samples: Samples = None, as_json: AsJson = False) -> None:
    """Log every signal to log.csv. Never writes to the plant."""
    _run(workflows.live_record_job, out, as_json, plant=_read(plant), samples=samples)


@live.command("test")
def step_test(
    plant: Plant,
    out: Out,
    samples: Samples = None,
    effort: Effort = 1.0,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Run a step test within the limits and bounds, until its model is fit for control."""
    options = {"plant": _read(plant), "samples": samples, "effort": effort}
    _run(workflows.live_test_job, out, as_json, yes, **options)


@live.command()
def advise(
    plant: Plant,
    controller: Saved,
    out: Out,
    setpoint: Setpoint = None,
    reference: Reference = None,
    model: Model = None,
    samples: Samples = None,
    as_json: AsJson = False,
) -> None:
    """Show what a controller would do. Never writes to the plant."""
    options = _loop(plant, controller, setpoint, reference, model)
    _run(workflows.live_control_job, out, as_json, shadow=True, samples=samples, **options)


@live.command()
def control(
    plant: Plant,
    controller: Saved,
    out: Out,
    setpoint: Setpoint = None,
    reference: Reference = None,
    model: Model = None,
    samples: Samples = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Take over without a bump, control, and leave the safe value at the end."""
    options = _loop(plant, controller, setpoint, reference, model)
    _run(workflows.live_control_job, out, as_json, yes, samples=samples, **options)


@live.command()
def auto(
    plant: Plant,
    out: Out,
    setpoint: Setpoint = None,
    kind: Annotated[str, Option(help="The kind of controller, such as pid.")] = "predictive",
    speed: Speed = 1.0,
    effort: Effort = 1.0,
    samples: Annotated[
        int | None, Option(metavar="N", min=1, help="End after so many samples in closed loop.")
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Test, identify, design, advise, ask, and control."""
    options = {"plant": _read(plant), "setpoint": by_name("setpoint", setpoint, float)}
    options |= {"kind": kind, "speed": speed, "effort": effort, "samples": samples}
    _run(workflows.live_auto_job, out, as_json, yes, **options)


@live.command()
def serve(
    plant: Annotated[str, Argument(help="A built-in plant, such as tclab or dead-time-tank.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for its plant.toml.")],
    link: Annotated[str, Option(help="modbus-tcp or opcua.")] = "modbus-tcp",
    port: Annotated[int, Option(min=0, max=65535, help="By default, any free one.")] = 0,
    speed: Annotated[float, Option(help="Run so many times as fast as real time.")] = 1.0,
    samples: Samples = None,
) -> None:
    """Serve a simulated plant on loopback, to try all this with no hardware."""
    from neuroctl.live.serve import ServedPlant
    from neuroctl.plants import named

    served = ServedPlant.built_in(named(plant), link=link, port=port, speed=speed)
    if served.dt < 1e-3:
        raise InputError(f"A sample would last {served.dt:g} s, under 1 ms. Give a lower --speed.")
    with served:
        (path,) = write_results(out, "live serve", {"plant.toml": served.plant_file()})[:1]
        print(f"Serving {plant} on port {served.server.port}. Wrote {path}", flush=True)
        served.run(samples)
