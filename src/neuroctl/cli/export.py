"""neuroctl export"""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from neuroctl import export as exporters
from neuroctl import io
from neuroctl.cli.options import AsJson, Out
from neuroctl.cli.output import print_outcome
from neuroctl.runtime.files import check_folder
from neuroctl.runtime.results import write_results
from neuroctl.runtime.summary import Summary


def export(
    file: Annotated[Path, Argument(help="model.json or controller.json.")],
    out: Out,
    to: Annotated[str, Option(metavar="c|st|fmu|onnx|formula", help="What to write.")] = "c",
    name: Annotated[str, Option(help="Of the files, and of what they declare.")] = "net",
    precision: Annotated[
        str | None, Option(metavar="float|double", help="By default double, and float for ONNX.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a model or controller as C, Structured Text for a PLC, an FMU, ONNX or formulas."""
    check_folder(out)
    obj = io.load(file)
    with warnings.catch_warnings(record=True) as caught:
        contents = exporters.export_files(obj, to, name, precision)
    files = write_results(out, f"export to {to}", contents, [file])
    notes = [str(warning.message) for warning in caught]
    if to == "formula" and len(getattr(obj, "members_", ())) > 1:
        notes.append("This model is a committee. For a short formula, fit with --hidden 3.")
    print_outcome(Summary(f"{type(obj).__name__} as {to}", notes=notes), files, as_json)
