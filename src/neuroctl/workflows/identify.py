"""From a log to a validated model and its report."""

from neuroctl.dynamics import Log
from neuroctl.dynamics.log import checked
from neuroctl.dynamics.signals import check_sample_time
from neuroctl.identification.identify import identify
from neuroctl.report import dynamics as plots
from neuroctl.runtime.summary import Summary
from neuroctl.workflows.job import Job


def identify_job(
    log: Log,
    test: Log | None = None,
    random_state: int = 0,
    steps: int = 10,
    seconds: float | None = None,
    effort: float = 1.0,
) -> Job:
    """Identify a model, and validate it on `test`, or else on the log itself."""
    if test:
        check_sample_time(log.dt, checked(test).dt, "test log")
    model = identify(log, seconds=seconds, effort=effort, random_state=random_state)
    validation = model.validate(test or log, steps)
    scores, structure = validation.summary(), model.summary()
    notes = [structure.verdict, *log.notes, *structure.notes, *scores.notes]
    if test:
        notes += [f"Test log: {note}" for note in test.notes if note not in log.notes]
    else:
        notes.insert(0, "Scores on the training log flatter a model. Give --test for fair ones.")
    summary = Summary(
        f"Model of {', '.join(log.output_names)}",
        f"On the {'test' if test else 'training'} log. {scores.verdict}",
        list(dict.fromkeys(notes)),
        scores.tables + structure.tables,
        structure.facts | scores.facts,
    )
    figures = {"Free run": plots.plot_validation(validation, test or log)}
    if log.input_names:
        figures["Step responses across the range"] = plots.plot_steps(model)
        figures["Steady state"] = plots.plot_steady_state(model)
    if validation.correlations:
        figures["Correlation of the one-step errors"] = plots.plot_correlations(validation)
    return Job("identify", summary, figures, {"model.json": model})
