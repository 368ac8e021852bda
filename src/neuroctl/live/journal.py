"""The log of a session, a row at a time."""

import csv
import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


class Journal:
    """Each row goes to the operating system at once, so a kill loses at most the last."""

    def __init__(self, path: Path, columns: Iterable[str]) -> None:
        self._file, self._size = path.open("xb", buffering=0), 0
        self._text = io.StringIO()
        self._writer = csv.writer(self._text, lineterminator="\n")
        self._text.write("\ufeff")  # By which Excel knows UTF-8.
        self.add(columns)

    def add(self, cells: Iterable[float | str]) -> None:
        self._writer.writerow(
            cell if isinstance(cell, str) else f"{cell:.10g}" if cell == cell else ""
            for cell in cells
        )
        row = rest = self._text.getvalue().encode()
        self._text.seek(0)
        self._text.truncate()
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            with suppress(OSError):  # Half a number would read as another.
                self._file.truncate(self._size)
            raise
        self._size += len(row)

    def close(self) -> None:
        self._file.close()
