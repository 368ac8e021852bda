"""Symmetric travelling-salesman problems in the TSPLIB format (Reinelt 1991)."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from neuroctl.io.source import Source, encoding_of
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError, choose
from neuroctl.runtime.files import PathLike, read_bytes

MOST_CITIES = 2_000
MOST_BYTES = 30_000_000

_KEYWORD = re.compile(r"([A-Za-z][A-Za-z_]{2,})\s*(?::\s*(.*))?")


@dataclass(frozen=True, eq=False)
class Cities:
    """Distances between named cities, and (x, y) points to draw them at, if known."""

    name: str
    labels: list[str]
    distances: Floats
    points: Floats | None = None
    axes: tuple[str, ...] = ("x", "y")


def arcs(latitudes: Floats, longitudes: Floats) -> Floats:
    """The angles between all pairs of points on a sphere; everything is in radians."""
    north = np.sin(np.subtract.outer(latitudes, latitudes) / 2) ** 2
    east = np.sin(np.subtract.outer(longitudes, longitudes) / 2) ** 2
    haversine = north + east * np.outer(np.cos(latitudes), np.cos(latitudes))
    return np.asarray(2 * np.arcsin(np.sqrt(haversine.clip(0, 1))))


def _degrees(points: Floats) -> Floats:
    """GEO coordinates are written as degrees.minutes."""
    return np.asarray(np.trunc(points) + (points - np.trunc(points)) * 5 / 3)


def _geo(points: Floats) -> Floats:
    # The published optima rest on this value of pi.
    return np.asarray(np.floor(6378.388 * arcs(*(_degrees(points) * 3.141592 / 180).T) + 1))


def _rounded(metric: str) -> Callable[[Floats], Floats]:
    return lambda points: np.floor(cdist(points, points, metric) + 0.5)


_RULES: dict[str, Callable[[Floats], Floats]] = {
    f"{kind}_{axes}D": _rounded(metric)
    for kind, metric in (("EUC", "euclidean"), ("MAN", "cityblock"), ("MAX", "chebyshev"))
    for axes in (2, 3)
} | {
    "CEIL_2D": lambda points: np.ceil(cdist(points, points)),
    "ATT": lambda points: np.ceil(np.sqrt(cdist(points, points, "sqeuclidean") / 10)),
    "GEO": _geo,
}

# The cells that each format lists, row by row. A triangle by columns is the other one by rows.
_FORMATS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "FULL_MATRIX": lambda row, column: row + column >= 0,
    "UPPER_ROW": np.less,
    "LOWER_COL": np.less,
    "LOWER_ROW": np.greater,
    "UPPER_COL": np.greater,
    "UPPER_DIAG_ROW": np.less_equal,
    "LOWER_DIAG_COL": np.less_equal,
    "LOWER_DIAG_ROW": np.greater_equal,
    "UPPER_DIAG_COL": np.greater_equal,
}

Section = list[tuple[int, str]]


def is_tsplib(path: PathLike) -> bool:
    """Whether the file is named, or starts, like a TSPLIB file."""
    if Path(path).suffix.lower() in (".tsp", ".atsp"):
        return True
    # A look into a pipe would use it up.
    return Path(path).is_file() and b"EDGE_WEIGHT_TYPE" in Source(path).start[:4000]


def read_tsplib(path: PathLike) -> Cities:
    """Read a file of up to 2,000 cities and 30 MB. Distances are rounded as TSPLIB rounds them."""
    content = read_bytes(path, MOST_BYTES)
    try:
        text = content.decode(encoding_of(content), "replace")
        return _cities(*_split(text), Path(path).stem)
    except InputError as error:
        raise InputError(f"Cannot read {path} as a TSPLIB file. {error}") from error


def _split(text: str) -> tuple[dict[str, str], dict[str, Section]]:
    """The header's values, and the numbered lines of each section."""
    header: dict[str, str] = {}
    sections: dict[str, Section] = {}
    section: Section | None = None
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), start=1):
        match = _KEYWORD.fullmatch(line)
        key = match[1].upper() if match else ""
        if key == "EOF":
            break
        if key.endswith("_SECTION"):
            section = sections.setdefault(key, [])
        elif match and match[2] is not None:
            header[key] = match[2]
        elif line and section is not None:
            section.append((number, line))
    return header, sections


def _cities(header: dict[str, str], sections: dict[str, Section], stem: str) -> Cities:
    kind = (header.get("TYPE") or "TSP").split()[0].upper()
    if kind != "TSP" or "FIXED_EDGES_SECTION" in sections:
        found = "It has fixed edges" if kind == "TSP" else f"Its TYPE is {kind}"
        raise InputError(f"{found}. Give a plain symmetric problem, of TYPE : TSP.")
    size = header.get("DIMENSION", "missing")
    if not re.fullmatch(r"[0-9]{1,9}", size) or not 1 <= int(size) <= MOST_CITIES:
        raise InputError(
            f"Its DIMENSION is {size[:20]}. Give the number of cities, up to {MOST_CITIES:,}, "
            "in a line such as DIMENSION : 52."
        )
    count, name = int(size), header.get("NAME") or stem
    rule_name = header.get("EDGE_WEIGHT_TYPE", "").upper()
    rule = choose("EDGE_WEIGHT_TYPE", rule_name, {**_RULES, "EXPLICIT": None})
    labels, points = [str(i + 1) for i in range(count)], None
    if rule is None:
        distances = _matrix(header, sections, count)
        for part in ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION"):
            if part in sections:
                labels, points = _nodes(sections, part, count, 2)
    else:
        labels, points = _nodes(sections, "NODE_COORD_SECTION", count, 2 + ("3D" in rule_name))
        distances = rule(points)
        points = _degrees(points)[:, ::-1] if rule is _geo else points[:, :2]
    np.fill_diagonal(distances, 0.0)
    axes = ("longitude", "latitude") if rule is _geo else ("x", "y")
    return Cities(name, labels, distances, points, axes)


def _numbers(number: int, line: str) -> Floats:
    try:
        values = np.array(line.split(), dtype=np.float64)
        if (np.abs(values) < 1e100).all():
            return values
    except ValueError:
        pass
    raise InputError(
        f"Line {number} is {line[:50]!r}. Give only finite numbers there, with a decimal point "
        "and with spaces between them."
    )


def _nodes(
    sections: dict[str, Section], part: str, count: int, axes: int
) -> tuple[list[str], Floats]:
    lines = sections.get(part, [])
    if len(lines) != count:
        raise InputError(
            f"Its DIMENSION is {count}, but {part} has {len(lines)} lines. Make them agree."
        )
    nodes: dict[float, Floats] = {}
    for number, line in lines:
        values = _numbers(number, line)
        if len(values) != 1 + axes or values[0] % 1 or values[0] in nodes:
            raise InputError(
                f"Line {number} is {line[:50]!r}. Give a city's number, which no other city has, "
                f"and then its {axes} coordinates."
            )
        nodes[values[0]] = values[1:]
    ids = sorted(nodes)
    return [f"{i:.0f}" for i in ids], np.array([nodes[i] for i in ids])


def _matrix(header: dict[str, str], sections: dict[str, Section], count: int) -> Floats:
    form = header.get("EDGE_WEIGHT_FORMAT", "").upper()
    listed = choose("EDGE_WEIGHT_FORMAT", form, _FORMATS)(*np.ogrid[:count, :count])
    lines = sections.get("EDGE_WEIGHT_SECTION", [])
    values = np.concatenate([[], *(_numbers(*line) for line in lines)])
    if len(values) != listed.sum():
        raise InputError(
            f"{form} for {count} cities takes {listed.sum()} numbers, but EDGE_WEIGHT_SECTION "
            f"has {len(values)}. Make them agree."
        )
    distances = np.zeros((count, count))
    distances[listed] = values
    return np.where(listed, distances, distances.T)
