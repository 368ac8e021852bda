"""neuroctl control"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from neuroctl import io, workflows
from neuroctl.cli.options import AsJson, Out, Seed, by_name, names, pair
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
    if output_limits is not None:
        options["output_limits"] = by_name("output-limits", output_limits, pair)

    def job() -> "Job":
        table = None if reference is None else io.read_table(reference, **reading)
        return workflows.control_job(
            io.load(model), kind=names(kind), reference=table, random_state=seed, **options
        )

    run_job(job, out, as_json, inputs=[model, reference])
