"""Cluster, map and classify Fisher's irises with the three competitive networks."""

from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

import neuroctl as nc

iris = load_iris(as_frame=True)
X, species = iris.data, iris.target_names[iris.target]

print(nc.Competitive(3).fit(X).summary(), end="\n\n")

som = nc.SOM((6, 9), topology="hexagonal").fit(X)
print(som.summary(), end="\n\n")
nc.report.plot_map(som, X, species).savefig("iris_map.png")
nc.report.plot_planes(som).savefig("iris_planes.png")

print(f"LVQ, five-fold accuracy: {cross_val_score(nc.LVQ(), X, species).mean():.3f}")
nc.report.plot_prototypes(nc.LVQ().fit(X, species), X).savefig("iris_lvq.png")
