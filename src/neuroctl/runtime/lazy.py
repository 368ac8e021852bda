"""Public names that load their module on first use, which keeps start-up short."""

import ast
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from neuroctl.runtime.memory import rare_collections


def lazy_exports(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return `__getattr__` and `__dir__` for the package whose `__init__.py` is `file`.

    The names are those imported in the `__init__.pyi` beside it, which editors and type checkers
    read too, so each name is listed once.
    """

    @cache
    def homes() -> dict[str, str]:
        tree = ast.parse(Path(file).with_suffix(".pyi").read_bytes())
        imports = (node for node in tree.body if isinstance(node, ast.ImportFrom))
        return {alias.name: str(node.module) for node in imports for alias in node.names}

    def find(name: str) -> Any:
        if name == "__all__":
            return sorted(homes())
        if name not in homes():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = homes()[name]
        with rare_collections():
            if home == package:
                return import_module(f"{package}.{name}")
            value = getattr(import_module(home), name)
        setattr(sys.modules[package], name, value)
        return value

    return find, lambda: sorted(homes())
