"""neuroctl control"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from neuroctl import io, workflows
from neuroctl.cli.options import AsJson, Out, Seed, Speed, by_name, names, pair
from neuroctl.cli.output import run_job
from neuroctl.cli.reading import Reading, reads_tables

if TYPE_CHECKING:
    from neuroctl.workflows import Job

_KIND = (
    "predictive, narma-l2, model-reference, inverse, internal-model, pid, neuron-pid, bp-pid or "
    "rbf-pid. Several, or all, are compared, and the first is saved."
)
_SETPOINT = "A set-point, or T1=50,T2=40. Repeat it for a series of steps."
_REFERENCE = "Table of set-points by output, with a time column or a row for each sample."
_ZONES = "Keep an output within these, with the least movement, as level=25:75."
_LEVELS = "An actuator's fixed positions, as 0,1 or heat=0:50:100."
_OPPOSED = "Two inputs that must never both be on; or none, whatever the log shows."


def _positions(text: str) -> list[float]:
    return [float(value) for value in text.replace(":", ",").split(",")]


@reads_tables
def control(
    model: Annotated[Path, Argument(help="model.json from neuroctl identify.")],
    limits: Annotated[str, Option(metavar="LOW:HIGH", help="Input limits, or Q1=0:100,Q2=0:60.")],
    out: Out,
    kind: Annotated[str, Option(metavar="A,B", help=_KIND)] = "predictive",
    setpoint: Annotated[list[str] | None, Option(metavar="V", help=_SETPOINT)] = None,
    reference: Annotated[Path | None, Option(metavar="FILE", help=_REFERENCE)] = None,
    rate: Annotated[
        str | None, Option(metavar="V", help="Largest move in one sample, or Q1=5,Q2=2.")
    ] = None,
    output_limits: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Soft limits (predictive only), as T1=:80.")
    ] = None,
    manipulated: Annotated[
        str | None, Option(metavar="A,B", help="Inputs to move; the others are only measured.")
    ] = None,
    controlled: Annotated[str | None, Option(metavar="C,D", help="Outputs to control.")] = None,
    speed: Speed = 1.0,
    force: Annotated[
        bool, Option("--force", help="Save a controller that is not shown safe.")
    ] = False,
    valid: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Readings beyond are bad.")
    ] = None,
    safe: Annotated[
        str | None, Option(metavar="V", help="The move when readings stay bad.")
    ] = None,
    patience: Annotated[int | None, Option(help="Bad samples in a row before that.")] = None,
    setpoint_limits: Annotated[str | None, Option(metavar="LOW:HIGH", help="Clamps.")] = None,
    setpoint_rate: Annotated[
        str | None, Option(metavar="V", help="Their most change in a sample.")
    ] = None,
    zones: Annotated[str | None, Option(metavar="LOW:HIGH", help=_ZONES)] = None,
    targets: Annotated[str | None, Option(metavar="A=V", help="Where spare inputs rest.")] = None,
    levels: Annotated[str | None, Option(metavar="V,V", help=_LEVELS)] = None,
    dwell: Annotated[str | None, Option(metavar="N", help="Fewest samples at one level.")] = None,
    opposed: Annotated[list[str] | None, Option(metavar="A,B", help=_OPPOSED)] = None,
    output_weights: Annotated[
        str | None,
        Option("--output-weights", "--weights", metavar="C=V", help="Of each output's error."),
    ] = None,
    move_penalty: Annotated[str | None, Option(metavar="V", help="On squared moves.")] = None,
    noise: Annotated[
        str | None, Option(metavar="V", help="Of the readings, if not as logged.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Design a controller from a model, and try it in closed loop."""
    options = {
        "limits": by_name("limits", limits, pair),
        "rate": by_name("rate", rate, float),
        "setpoints": [by_name("setpoint", text, float) for text in setpoint or ()],
        "manipulated": None if manipulated is None else names(manipulated),
        "controlled": None if controlled is None else names(controlled),
    }
    ranges = {
        "output_limits": output_limits,
        "valid": valid,
        "setpoint_limits": setpoint_limits,
        "zones": zones,
    }
    numbers = {"safe": safe, "setpoint_rate": setpoint_rate, "targets": targets, "dwell": dwell}
    numbers |= {"output_weights": output_weights, "move_penalty": move_penalty, "noise": noise}
    for given, read in ((ranges, pair), (numbers, float)):
        options |= {
            name: by_name(name.replace("_", "-"), text, read)
            for name, text in given.items()
            if text is not None
        }
    options |= {"speed": speed, "force": force, "patience": patience}
    options["levels"] = by_name("levels", levels, _positions, "0:50:100")
    options["opposed"] = (
        None if opposed is None else [names(text) for text in opposed if text != "none"]
    )

    def job() -> "Job":
        table = None if reference is None else io.read_table(reference, **reading)
        return workflows.control_job(
            io.load(model), kind=names(kind), reference=table, random_state=seed, **options
        )

    run_job(job, out, as_json, inputs=[model, reference])
