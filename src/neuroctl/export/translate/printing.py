"""What both printers need: identifiers that clash with nothing, and lines of a readable length."""

import itertools
import re
import textwrap
from collections.abc import Hashable


class Names:
    """`reserved` is a pattern of the words to avoid. With `fold`, names ignore case."""

    def __init__(self, reserved: str, fold: bool = False) -> None:
        self._reserved, self._fold = re.compile(reserved, re.IGNORECASE if fold else 0), fold
        self._given: dict[Hashable, str] = {}
        self._taken: set[str] = set()

    def free(self, name: str) -> bool:
        return not (self._reserved.fullmatch(name) or self._key(name) in self._taken)

    def _key(self, name: str) -> str:
        return name.upper() if self._fold else name

    def of(self, thing: Hashable, *wishes: str) -> str:
        """The first wish that is free, or else the last with a number; then always the same."""
        if thing not in self._given:
            words = ["_".join(re.findall(r"[A-Za-z0-9]+", wish)) for wish in wishes]
            stem = "own_" * bool(self._reserved.fullmatch(f"{words[-1]}_2")) + words[-1]
            numbered = (f"{stem}_{n}" for n in itertools.count(2))
            self._given[thing] = next(filter(self.free, itertools.chain(words, numbered)))
            self._taken.add(self._key(self._given[thing]))
        return self._given[thing]

    def alias(self, thing: Hashable, other: Hashable) -> None:
        self._given[thing] = self._given[other]

    def inner(self) -> "Names":
        """A scope that sees all of these names, and hides none."""
        scope = Names(self._reserved.pattern, self._fold)
        scope._given, scope._taken = dict(self._given), set(self._taken)
        return scope


def wrapped(line: str, indent: str) -> list[str]:
    """A line of code, broken only at its spaces."""
    width, further = max(100, len(indent) + 60), indent + " " * 6
    lines = textwrap.TextWrapper(width, indent, further, break_long_words=False)
    lines.break_on_hyphens = False
    return lines.wrap(line)
