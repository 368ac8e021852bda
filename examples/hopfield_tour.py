"""Tour ten cities with the network of 1985, and fifty with the annealed one."""

import numpy as np
from scipy.spatial.distance import cdist

import neuroctl as nc

points = np.random.default_rng(0).uniform(size=(50, 2))
distances = cdist(points, points)

original = nc.solve_tsp(distances[:10, :10], method="hopfield-tank", restarts=10)
print(original.summary(), end="\n\n")

tour = nc.solve_tsp(distances, polish=True)
print(tour.summary())
nc.report.plot_tour(tour, points).savefig("tour.png")
