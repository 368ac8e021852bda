"""neuroctl simulate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from neuroctl import io, workflows
from neuroctl.cli.identify import Hold, SampleTime, TimeUnit
from neuroctl.cli.options import CsvOut, names
from neuroctl.cli.output import give_csv
from neuroctl.cli.reading import Reading, reads_tables


@reads_tables
def simulate(
    model: Annotated[Path, Argument(help="The model.json that identify wrote.")],
    log: Annotated[Path, Argument(help="Log with the model's inputs; outputs are optional.")],
    steps: Annotated[
        int | None, Option(min=1, help="Predict this far ahead of the readings, not in free run.")
    ] = None,
    dt: SampleTime = None,
    time_unit: TimeUnit = None,
    hold: Hold = "",
    out: CsvOut = None,
    *,
    reading: Reading,
) -> None:
    """Print the model's free run on a log's inputs, as CSV."""
    options: Reading = reading | {"hold": names(hold), "time_unit": time_unit}
    simulated, notes = workflows.simulate_log(io.load(model), log, steps, dt=dt, **options)
    give_csv(simulated, notes, out, "simulated.csv", [model, log])
