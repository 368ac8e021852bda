import warnings

import numpy as np
import pytest

from neuroctl.runtime.errors import InputError, NeuroctlWarning
from neuroctl.runtime.results import set_aside, write_results

pytestmark = pytest.mark.filterwarnings("error")


def files(folder, pattern="[!.]*"):
    return {path.name: path.read_text() for path in folder.glob(pattern) if path.is_file()}


def backups(folder):
    return files(folder, "backup/*/*")


@pytest.fixture
def job(tmp_path):
    """A folder after identify, control and export."""
    write_results(tmp_path, "identify", {"model.json": "m", "identify.html": "i"})
    controlled = {"controller.json": "c", "control.html": "h"}
    write_results(tmp_path, "control", controlled, [tmp_path / "model.json"])
    write_results(tmp_path, "export", {"net.c": "n"}, [tmp_path / "controller.json"])
    return tmp_path


def test_a_job_replaces_its_own_output_and_the_same_model_keeps_its_controller(job):
    write_results(job, "identify", {"model.json": "m", "identify.html": "later"})
    assert (len(files(job)), files(job)["identify.html"], backups(job)) == (5, "later", {})


def test_a_new_model_sets_aside_all_that_was_made_from_the_old(job):
    with pytest.warns(NeuroctlWarning, match="control.html, controller.json, net.c to the backup"):
        write_results(job, "identify", {"model.json": "new", "identify.html": "new"})
    assert backups(job) == {"controller.json": "c", "control.html": "h", "net.c": "n"}
    assert set(files(job)) == {"model.json", "identify.html"}


@pytest.mark.parametrize(("name", "inputs"), [("fit", []), ("identify", ["other.csv"])])
def test_another_jobs_model_is_kept_with_all_that_belongs_to_it(job, name, inputs):
    earlier = files(job)
    with pytest.warns(NeuroctlWarning):
        write_results(job, name, {"model.json": "new"}, inputs)
    assert (files(job), backups(job)) == ({"model.json": "new"}, earlier)


def test_a_file_edited_by_hand_is_kept(job):
    (job / "net.c").write_text("mine")
    with pytest.warns(NeuroctlWarning, match="net.c"):
        write_results(job, "export", {"net.c": "n"}, [job / "controller.json"])
    assert backups(job) == {"net.c": "mine"}


@pytest.mark.parametrize("record", ["", "[1]", '{"model.json": 3}', '{"../x": ["", "", [[]]]}'])
def test_without_a_sound_record_every_file_is_the_users(job, record):
    (job / ".neuroctl.json").write_text(record)
    with pytest.warns(NeuroctlWarning):
        write_results(job, "identify", {"model.json": "new"})
    assert backups(job) == {"model.json": "m", "controller.json": "c"}


def test_nothing_moves_unless_all_can_be_written(job):
    earlier = files(job)
    (job / "backup").write_text("a file")
    with pytest.raises(InputError, match="Cannot write"):
        write_results(job, "fit", {"model.json": "new"})
    assert files(job) == earlier | {"backup": "a file"}


def test_a_plants_log_is_never_replaced(tmp_path):
    write_results(tmp_path, None, {"log.csv": "one"})
    with pytest.warns(NeuroctlWarning):
        write_results(tmp_path, None, {"log.csv": "two"})
    with pytest.warns(NeuroctlWarning):
        set_aside(tmp_path, ["log.csv", "absent.csv"])
    assert sorted(path.read_text() for path in tmp_path.rglob("log.csv")) == ["one", "two"]


@pytest.mark.parametrize("seed", range(5))
def test_no_order_of_jobs_and_edits_loses_anothers_file(tmp_path, seed):
    rng, latest = np.random.default_rng(seed), {}
    for step in map(str, range(30)):
        who, name = rng.choice(["a", "b", "user"]), rng.choice(["model.json", "x.json", "x.c"])
        if who == "user" and not (tmp_path / name).exists():
            (tmp_path / name).write_text(step)
            latest[step] = step
        elif who != "user":
            with warnings.catch_warnings(action="ignore"):
                write_results(tmp_path, who, {name: step})
            latest[who, name] = step
    assert set(latest.values()) <= {p.read_text() for p in tmp_path.rglob("*") if p.is_file()}
