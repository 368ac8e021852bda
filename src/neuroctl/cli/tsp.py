"""neuroctl tsp"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from neuroctl import workflows
from neuroctl.cli.options import AsJson, Out, Seed, names
from neuroctl.cli.output import run_job
from neuroctl.cli.reading import Reading, reads_tables


@reads_tables
def tsp(
    file: Annotated[
        Path, Argument(metavar="FILE", help="TSPLIB file, or table of coordinates or distances.")
    ],
    out: Out,
    columns: Annotated[str, Option(metavar="X,Y", help="Columns with the coordinates.")] = "",
    polish: Annotated[bool, Option("--polish", help="Shorten the tour by local search.")] = False,
    method: Annotated[
        str, Option(metavar="NAME", help="annealing or hopfield-tank.")
    ] = "annealing",
    restarts: Annotated[int | None, Option(metavar="N", help="Runs of the network.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Find a short round trip with a Hopfield network, and draw it."""

    def job() -> "workflows.Job":
        from neuroctl.io.cities import read_cities

        cities, notes = read_cities(file, names(columns), **reading)
        runs = "auto" if restarts is None else restarts
        return workflows.tsp_job(
            cities, notes, polish=polish, method=method, restarts=runs, random_state=seed
        )

    run_job(job, out, as_json, inputs=[file])
