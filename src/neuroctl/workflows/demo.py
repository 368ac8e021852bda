"""The whole job on a simulated plant."""

import copy
from collections.abc import Sequence
from dataclasses import replace

from neuroctl import plants
from neuroctl.control import closed_loop
from neuroctl.control.channels import Channels
from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.dynamics import Log
from neuroctl.export import c_files
from neuroctl.runtime.errors import choose
from neuroctl.runtime.summary import Summary
from neuroctl.workflows.comparison import (
    compare,
    design_kinds,
    loop_figures,
    loop_notes,
    margin_table,
    opening,
    outcome,
    robustness,
)
from neuroctl.workflows.identify import identify_job
from neuroctl.workflows.job import Job


def experiment(entry: plants.BuiltIn, samples: int | None = None, random_state: int = 0) -> Log:
    """The noisy log of an open-loop test on a built-in plant."""
    plant, (u, y) = entry(), entry.experiment(samples, random_state)
    return Log(u, y, plant.dt, input_names=plant.inputs, output_names=plant.outputs)


def demo_job(name: str = "ph-tank", kind: str | Sequence[str] = ("predictive", "pid")) -> Job:
    """Excite a built-in plant, identify it from the noisy log, and control the plant itself.

    The name "midges" gives the classification example instead.
    """
    entry = choose("demo", name.replace("_", "-"), {**plants.BUILT_IN, "midges": None})
    if entry is None:
        from neuroctl.workflows.midges import midges_job

        return midges_job()
    identified = identify_job(experiment(entry), experiment(entry, entry.samples // 3, 2))
    model, reference = identified.objects["model.json"], entry.reference()
    controllers, refusals = design_kinds(model, kind, limits=entry.limits)
    plant = entry.trial(random_state=4)
    results = {k: closed_loop(plant, copy.copy(c), reference) for k, c in controllers.items()}
    changed, warnings = robustness(
        lambda gain, delay: entry(gain=gain, delay=delay),
        controllers,
        reference,
        PlantAnalysis(model, Channels.of(model, entry.limits)),
    )
    controller = next(iter(controllers.values()))
    verdict = opening(model, controller, outcome(results, warnings))
    verdict += " The scores are from the simulated plant itself, with noise and a load step,"
    verdict += " which counts in the last settling time."
    tables = [replace(t, title=f"Model: {t.title.lower()}") for t in identified.result.tables]
    notes = [f"The model, on a second experiment. {identified.result.verdict}"]
    notes.append(
        "controller.c is the controller in C. To check it: "
        "cc -std=c99 controller.c controller_test.c -lm && ./a.out"
    )
    summary = Summary(
        f"Demo: {entry.title}, from a noisy log to a controller",
        verdict,
        notes + list(warnings.values()) + loop_notes(results) + refusals,
        [compare(results), changed, margin_table(controllers), *tables],
        identified.result.facts | controller.summary().facts,
    )
    figures = loop_figures(results, entry.dwell, True) | identified.figures
    objects = identified.objects | {"controller.json": controller}
    return Job(
        "demo", summary, figures, objects, c_files(controller, name="controller", precision="float")
    )
