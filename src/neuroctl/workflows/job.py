"""The outcome of a whole job, held in memory until all of it can be written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from neuroctl.io.model_file import dumps
from neuroctl.report.page import render
from neuroctl.runtime.files import PathLike
from neuroctl.runtime.results import write_results
from neuroctl.runtime.summary import Summarised, Summary


@dataclass(frozen=True)
class Job(Summarised):
    """A report called `name`, with figures by caption, and objects and texts by file name.

    A job that is not `repeatable`, such as a test on a plant, keeps its earlier files as backups.
    One that is `refused` has a report of why it has no result, and its command fails.
    """

    name: str
    result: Summary
    figures: dict[str, Figure] = field(default_factory=dict)
    objects: dict[str, Any] = field(default_factory=dict)
    texts: Mapping[str, str | bytes] = field(default_factory=dict)
    repeatable: bool = True
    refused: str = ""

    def summary(self) -> Summary:
        return self.result

    def write(
        self, folder: PathLike, command: str = "", keep: Iterable[PathLike] = ()
    ) -> list[Path]:
        """Write the report and every file, and return their paths.

        `keep` are the job's input files. Other work that is in the way moves to a backup folder.
        """
        contents: dict[str, str | bytes] = {name: dumps(obj) for name, obj in self.objects.items()}
        contents |= {**self.texts, f"{self.name}.html": render(self.result, self.figures, command)}
        job = f"{self.name}: {self.result.title}" if self.repeatable else None
        *files, report = write_results(folder, job, contents, keep)
        return [report, *files]
