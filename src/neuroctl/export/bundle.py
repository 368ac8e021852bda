"""The files of each export format, held in memory."""

import csv
import io
from typing import Any

from neuroctl.dynamics import DynamicModel
from neuroctl.export.c import c_files, check_name
from neuroctl.export.fmu import fmu_bytes
from neuroctl.export.formulas import SUPPORTED, formula
from neuroctl.export.notation import cell_text
from neuroctl.export.onnx_graph import onnx_bytes
from neuroctl.export.st import st_files
from neuroctl.export.tables import table_model
from neuroctl.runtime.errors import choose


def export_files(
    obj: Any, to: str, name: str = "net", precision: str | None = None
) -> dict[str, str | bytes]:
    """The contents by file name, for `to` = "c", "st", "fmu", "onnx" or "formula"."""
    choose("format", to, dict.fromkeys(["c", "st", "fmu", "onnx", "formula"]))
    if to in ("c", "st"):
        return {**(c_files if to == "c" else st_files)(obj, name, precision or "double")}
    check_name(name)
    if to == "fmu":
        return {f"{name}.fmu": fmu_bytes(obj, name, precision or "double")}
    if to == "onnx":
        return {f"{name}.onnx": onnx_bytes(obj, precision or "float")}
    texts = {"txt": formula(obj) + "\n", "tex": formula(obj, "latex") + "\n"}
    if not isinstance(obj, DynamicModel):
        texts["csv"] = _sheet(obj)
    return {f"{name}_formula.{suffix}": text for suffix, text in texts.items()}


def _sheet(obj: Any) -> str:
    """A row of headings, and a row of typical inputs followed by the formulas."""
    import pandas as pd

    from neuroctl.io.writing import csv_text

    model, cells = table_model(obj, SUPPORTED), formula(obj, "spreadsheet").split("\t")
    steps = [f"h{i + 1}" for i in range(len(cells) - len(model.outputs))]
    typical = [  # A sheet would take a plain True or 01/02 for a truth value or a date.
        f"={cell_text(model.categories[i][0])}" if i in model.categories else f"{value:.10g}"
        for i, value in enumerate(model.probes(1)[0])
    ]
    headings = csv_text(pd.DataFrame(columns=[*model.inputs, *model.outputs, *steps]), mark=True)
    row = io.StringIO()
    csv.writer(row, lineterminator="\n").writerow(typical + cells)
    return headings + row.getvalue()
