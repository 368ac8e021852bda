"""neuroctl demo"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from neuroctl import workflows
from neuroctl.cli.options import AsJson, Out, names
from neuroctl.cli.output import run_job

_NAME = "A built-in plant, such as robot-arm or tclab, or midges. An unknown name lists them all."


def demo(
    name: Annotated[str, Argument(help=_NAME)] = "ph-tank",
    out: Out = Path("demo"),
    kind: Annotated[str, Option(metavar="A,B", help="Controllers, or all.")] = "predictive,pid",
    as_json: AsJson = False,
) -> None:
    """Identify and control a simulated plant. Needs no file."""
    run_job(lambda: workflows.demo_job(name, names(kind)), out, as_json)
