"""The quality flags that historians store beside their values."""

import re

import numpy as np
import pandas as pd

from neuroctl.io.options import quoted, some
from neuroctl.runtime.arrays import Bools

QUALITY = re.compile(
    r"(?P<signal>.*?)[ _.:]*(opc ?)?(q?status(code)?|qualit(y|ät)( ?code|detail)?|(data)?integrity"
    r"|(?P<valid>valid(ity)?|(is ?)?good)|(?P<doubt>questionable)|质量(戳|码)?)(\.\d+)?",
    re.IGNORECASE,
)
_GOOD = re.compile(r"good|ok$|valid|normal|gut|好|良好|正常|192(\.0)?$", re.IGNORECASE)
_BAD = re.compile(
    r".*(bad|uncertain|doubt|suspect|question|invalid|err|fail|fault|stale|timeout|shut|no ?data"
    r"|not ?(good|ok|conn)|disconn|offline|out ?of|schlecht|坏|无效|故障)",
    re.IGNORECASE,
)


def shows_quality(column: pd.Series) -> bool:
    """Whether it is a historian's flag beyond doubt, and not, say, the quality of a product."""
    flags = [str(flag).strip() for flag in column.dropna().unique()[:13]]
    if len(flags) > 12 or not (named := QUALITY.fullmatch(str(column.name))):
        return False
    return bool(named["valid"] or named["doubt"] or any(map(_GOOD.match, flags)))


def bad_rows(column: pd.Series, notes: list[str]) -> Bools:
    """Where the flag says that the value cannot be trusted. A blank says nothing."""
    codes, found = pd.factorize(column)
    flags = pd.Series([str(flag).strip() for flag in found.tolist()], dtype=object)
    numbers = pd.to_numeric(flags.str.lower().replace({"true": "1", "false": "0"}), errors="coerce")
    named = QUALITY.fullmatch(str(column.name))
    if named and named["valid"]:
        wrong = numbers == 0
    elif named and named["doubt"]:
        wrong = numbers == 1
    elif numbers.isin([128, 192]).any():  # OPC's codes.
        wrong = ~numbers.between(128, 255)
    else:  # Some systems write 0 for good and others 1, but all write it most often.
        counts = np.bincount(codes + 1, minlength=len(flags) + 1)[1:]
        wrong = numbers != (numbers.iloc[counts.argmax()] if len(flags) else 0)
    wrong = np.where(numbers.isna(), [bool(_BAD.match(flag)) for flag in flags], wrong).astype(bool)
    bad = np.append(wrong, False)[codes]
    if bad.any():
        shown = some([quoted(flag.removesuffix(".0")) for flag in flags[wrong]])
        notes.append(f"Counted {bad.sum()} value(s) as missing, where {column.name} is {shown}.")
    return np.asarray(bad)
