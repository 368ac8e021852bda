import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import neuroctl as nc
from neuroctl.cli.output import run_job
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.files import check_folder, write_files
from neuroctl.runtime.kernel_cache import KernelCache
from neuroctl.runtime.summary import Summary
from neuroctl.workflows.job import Job

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and devices")


def start(body, **options):
    """Run `body` as a command of its own, in a new process."""
    code = (
        "import os, signal, sys\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from neuroctl.cli import app, main\nsys.argv = ['neuroctl', 'trial']\n"
        f"@app.command()\ndef trial():\n    {'; '.join(body)}\nmain()"
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-c", code], **options)


def never():
    pytest.fail("The job started.")


@posix
def test_ctrl_c_ends_a_command_even_inside_compiled_code():
    endless = "hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)"
    with start(["import hashlib", "print('busy', flush=True)", endless]) as process:
        try:
            assert process.stdout.readline() == "busy\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20) == ("", "")
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT


@posix
def test_ctrl_c_while_writing_leaves_whole_files_only(tmp_path):
    body = [
        "from pathlib import Path",
        "from neuroctl.runtime.files import write_files",
        "os.fsync = lambda _: signal.raise_signal(signal.SIGINT)",
        "write_files({Path('a'): 'one', Path('b'): 'two'})",
        "print('went on')",
    ]
    assert start(body, cwd=tmp_path).communicate() == ("", "")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "one", "b": "two"}


@posix
@pytest.mark.parametrize("writing", ["_print('x')", "app(['--help'])", "app(['--version'])"])
def test_a_full_disk_under_standard_output_gets_one_message(writing):
    with open("/dev/full", "w") as full:
        process = start(["from neuroctl.cli.output import _print", writing], stdout=full)
    error = process.communicate()[1]
    assert (process.returncode, error.count("\n")) == (2, 1)
    assert "No space left" in error


def test_a_folder_that_cannot_be_made_is_refused_before_the_job(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Choose another folder"):
        run_job(never, tmp_path / "file" / "out", False)


@pytest.mark.parametrize(
    ("code", "remedy"), [(errno.ENOSPC, "Free some"), (errno.EACCES, "Choose")]
)
def test_a_full_or_locked_folder_is_refused_before_the_job(tmp_path, monkeypatch, code, remedy):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(Path, "open", fail)
    with pytest.raises(InputError, match=f"{os.strerror(code)}. {remedy}"):
        run_job(never, tmp_path, False)


def test_an_input_is_never_overwritten_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text("mine")
    job = Job("trial", Summary("Trial"), texts={"rows.csv": "results"})
    with pytest.raises(InputError, match="overwrite the input"):
        run_job(lambda: job, Path("."), False, [None, tmp_path / "rows.csv"])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"rows.csv": "mine"}


def test_a_folder_in_the_way_leaves_the_earlier_files_alone(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "b").mkdir()
    with pytest.raises(InputError, match="is a folder"):
        write_files({tmp_path / "a": "new", tmp_path / "b": "new"})
    assert (tmp_path / "a").read_text() == "old"


@posix
def test_a_private_file_stays_private_when_replaced(tmp_path):
    (tmp_path / "a").touch(0o600)
    write_files({tmp_path / "a": "new"})
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_the_version_is_printed(cli):
    assert cli("--version").out == f"neuroctl {nc.__version__}\n"


def test_a_required_option_is_required(cli):
    done = cli("control", "model.json", "--out", "o")
    assert (done.status, "--limits" in done.err) == (2, True)


def test_a_folder_is_probed_without_tempfile(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile._mkstemp_inner", never)  # It can hang on Windows.
    monkeypatch.setattr("tempfile.TemporaryFile", never)
    check_folder(tmp_path / "out")
    KernelCache(never)
    assert not list(tmp_path.iterdir())
