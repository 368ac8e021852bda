import json

import numpy as np
import pytest
from saveable import STORED, results

import neuroctl as nc
from neuroctl.io.migrations import VERSION


def fields(value):
    """Each field of each object in a model file, as its holder and its name."""
    if isinstance(value, dict) and "state" in value:
        for name, inner in value["state"].items():
            yield value["state"], name
            yield from fields(inner)
    elif isinstance(value, list) and value:
        yield from fields(value[0])


def shortened(array):
    rows, *rest = array["shape"]
    values = array["values"][: len(array["values"]) // rows * (rows - 1)]
    return array | {"shape": [rows - 1, *rest], "values": values}


@pytest.mark.parametrize(
    "name", ["bp-classifier", "perceptron", "pnn", "lvq", "rbf", "cmac", "som", "hopfield", "narx"]
)
def test_a_file_edited_by_hand_works_or_is_refused(name, tmp_path):
    document = json.loads((STORED / f"v{VERSION}" / f"{name}.json").read_text(encoding="utf-8"))
    rng, refused = np.random.default_rng(0), 0
    for holder, key in list(fields(document["object"])):
        kept = holder[key]
        is_array = isinstance(kept, dict) and kept.get("values") and kept["shape"]
        holder[key] = shortened(kept) if is_array else [None, -1][rng.integers(2)]
        (tmp_path / "a.json").write_text(json.dumps(document))
        holder[key] = kept
        try:
            results(name, nc.load(tmp_path / "a.json"))
        except nc.InputError:
            refused += 1
    assert refused > 2
