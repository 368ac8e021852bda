import json

import numpy as np
import pytest
from saveable import STORED, results

import neuroctl as nc
from neuroctl.io.migrations import VERSION
from neuroctl.network.tiles import TileNetwork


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


@pytest.mark.parametrize("name", ["bp-auto", "adaline", "lvq", "narx"])
def test_a_word_in_place_of_an_object_is_refused(name, tmp_path):
    document = json.loads((STORED / f"v{VERSION}" / f"{name}.json").read_text(encoding="utf-8"))
    for holder, key in list(fields(document["object"])):
        kept = holder[key]
        if isinstance(kept, dict) and ("class" in kept or key.endswith("_")):
            holder[key], path = "word", tmp_path / "a.json"
            path.write_text(json.dumps(document))
            holder[key] = kept
            with pytest.raises(nc.InputError, match="damaged"):
                nc.load(path)


def test_what_kernels_index_by_cannot_be_edited():
    net = nc.Network.from_layers([([[1.0, 2.0]], [0.5], "linear")])
    net.layout.blocks[:] = 10**9
    assert (net.layout.blocks.max(), net([[1, 1]]).item()) == (3, 3.5)
    tiles = TileNetwork.blank([0, 0], [1, 1], 4, 3, [0.0])
    tiles.grids.seen[:] = 10**9
    assert tiles.grids.seen.max() == 1
    with pytest.raises(ValueError, match="read-only"):
        tiles.seen[0] = 10**9
