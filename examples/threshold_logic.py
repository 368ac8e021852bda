"""XOR: a perceptron cannot learn it, and one hidden layer of threshold units computes it."""

import warnings

import neuroctl as nc
from neuroctl.report.classical import plot_regions

bits, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
with warnings.catch_warnings(action="ignore", category=nc.NeuroctlWarning):
    print(nc.Perceptron().fit(bits, xor).summary().verdict)

network = nc.threshold_network(xor)
print(network.summary())
plot_regions(network, bits, xor).savefig("xor.png")

triangle, square = [(0, 0), (0.7, 0.1), (0.2, 0.8)], [(0.6, 0.6), (1, 0.6), (1, 1), (0.6, 1)]
for net in (
    nc.mcculloch_pitts([1, 1], 0.9),
    nc.polygon_network(triangle),
    nc.union_network([triangle, square]),
):
    plot_regions(net, triangle + square).savefig(f"hidden_layers_{len(net.layers) - 1}.png")
