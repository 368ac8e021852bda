"""Three neural PIDs find their gains again while a plant loses two thirds of its own."""

import matplotlib.pyplot as plt
import numpy as np

import neuroctl as nc

textbook = nc.plants.neuron_pid_plant
model = nc.NARX(output_lags=2, input_lags=2, hidden=0).fit(nc.Log(*textbook.experiment(500)))
ageing = textbook(gain=lambda k: 3 ** -min(k / 1000, 1), noise=textbook.noise)
square = np.tile(np.repeat([0.2, -0.2], 100), 15)

figure, axes = plt.subplots(layout="constrained")
for kind in ("pid", "neuron-pid", "bp-pid", "rbf-pid"):
    controller = nc.design(model, kind, limits=textbook.limits)
    u, y = ageing.reset()
    controller.reset(u, y)
    errors, gains = [], []
    for r in square:
        y = ageing.step(controller.step(r, y))
        errors.append(abs(r - y))
        gains.append(controller.gains[0])
    print(f"{kind}: mean error {np.mean(errors[-1000:]):.4f}, kp, ki, kd {gains[-1].round(3)}")
    axes.plot(np.array(gains)[:, 1], label=kind)
axes.set(xlabel="sample", ylabel="ki")
axes.legend()
figure.savefig("gains.png")
