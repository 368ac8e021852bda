"""What learning gains on the robot arm, the time of a step, and the actor-critic's trials."""

from functools import partial
from pathlib import Path

import numpy as np

import neuroctl as nc
from benchmarks.common import best_time
from neuroctl.control.learners import ActorCritic, FeedbackErrorController, RBFAdaptiveController
from neuroctl.runtime.summary import Table

SEEDS = 50


def replay(controller: nc.Controller, samples: list[list[float]]) -> None:
    for r, y in samples:
        controller.step(r, y)


def run(data: Path | None) -> list[Table]:
    arm, ranges = nc.plants.robot_arm(noise=0.002), [(-1.2, 1.2), (-2, 2), (-5, 5)]
    path, rows = np.sin(arm.dt * np.arange(4000)), []
    feedback_error = partial(FeedbackErrorController, 25, 160, ranges)
    for name, make in {
        "RBF adaptive": partial(RBFAdaptiveController, 1, ranges[:2], 5),
        "feedback error, CMAC": feedback_error,
        "feedback error, RBF": partial(feedback_error, basis="rbf"),
    }.items():
        pair = [make(arm.dt, (-15, 15), learning=learning) for learning in (0, None)]
        results = [nc.closed_loop(arm, controller, path) for controller in pair]
        errors = [float(np.sqrt(np.mean((result.y - path)[-500:] ** 2))) for result in results]
        samples = np.column_stack([path, results[1].y]).tolist()
        rows.append([name, *errors, 1e6 * best_time(partial(replay, pair[1], samples)) / len(path)])
    policies = [ActorCritic.train(random_state=seed) for seed in range(SEEDS)]
    trials = [len(policy.trials) for policy in policies]
    return [
        Table(
            "Robot arm following sin t with noise 0.002: RMS error after 175 s",
            ["controller", "learning off", "learning on", "microseconds a step"],
            rows,
        ),
        Table(
            f"Actor-critic, {SEEDS} seeds",
            ["balanced for 100,000 steps", "median trials", "most trials"],
            [[sum(policy.balanced for policy in policies), float(np.median(trials)), max(trials)]],
        ),
    ]
