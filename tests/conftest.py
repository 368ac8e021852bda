import sys
from types import SimpleNamespace

import pytest

from neuroctl.cli import main


@pytest.fixture
def own_kinds():
    """Forget the kinds of controller that a test registers."""
    from neuroctl.control.design.kinds import KINDS

    before = dict(KINDS)
    yield
    for kind in KINDS.keys() - before:
        del KINDS[kind]


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run a command in `tmp_path`; the result has `status`, `out` and `err`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["neuroctl", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return run
