"""Store ten digit bitmaps in a Hopfield network, and restore them from noisy copies."""

import numpy as np

import neuroctl as nc

FONT = """
.###. ..#.. .###. ####. ...#. ##### ..##. ##### .###. .###.
#...# .##.. #...# ....# ..##. #.... .#... ....# #...# #...#
#..## ..#.. ....# ....# .#.#. ####. #.... ...#. #...# #...#
#.#.# ..#.. ...#. .###. #..#. ....# ####. ..#.. .###. .####
##..# ..#.. ..#.. ....# ##### ....# #...# .#... #...# ....#
#...# ..#.. .#... ....# ...#. #...# #...# .#... #...# ...#.
.###. .###. ##### ####. ...#. .###. .###. .#... .###. .##..
"""
cells = np.array([[list(part) for part in line.split()] for line in FONT.strip().splitlines()])
digits = np.kron(cells.swapaxes(0, 1) == "#", np.ones((3, 3), bool))
noisy = digits ^ (np.random.default_rng(0).uniform(size=digits.shape) < 0.2)

result = nc.Hopfield(rule="projection").fit(digits).recall(noisy)
print(result.summary())
nc.report.plot_recall(noisy, result).savefig("digits.png")
nc.report.plot_energy(result).savefig("digits_energy.png")
