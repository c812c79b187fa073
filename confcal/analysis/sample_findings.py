"""What to say first where the labelled rows are no fair sample of the run."""

import numpy as np

from confcal.analysis.run import Run
from confcal.confidence import fair_sample
from confcal.confidence.tally import Tally
from confcal.confidence.tally.tables import whole
from confcal.core.calls import UNJUDGED, judge, outcome_codes
from confcal.core.text import Finding, exact, labellable, percent, plural

# In a run that is known to be unfair, it takes less to doubt the answers that a gate keeps.
DOUBT = 0.02


def sample_finding(run: Run, unit: str) -> Finding | None:
    """`unfair`, or `fair where kept` if the given gate's precision stands; None if fair."""
    tally, threshold = _labelling(run), run.settings.threshold
    overall = fair_sample.gap(tally)
    low = -np.inf if threshold is None else tally.confidence(threshold)
    kept = None
    if threshold is not None:
        kept = fair_sample.gap(tally, low, DOUBT if overall else fair_sample.LEVEL)
    if (gap := overall or kept) is None:
        return None
    say = run.scored.words.say
    units, side = plural(labellable(unit)), "under" if tally.sign > 0 else "over"
    detail = (
        f"{'' if overall else 'Among those that the gate keeps, '}{percent(gap.labelled)} of the "
        f"labelled {units} have a confidence {side} {exact(tally.confidence(gap.score))}, "
        f"against {percent(gap.unlabelled)} of the unlabelled ones. "
    )
    headline = f"The labelled {units} are no fair sample"
    if threshold is not None and not kept and run.tally.under(low).sum() < run.tally.n:
        gate = "saved gate" if run.settings.gate else f"gate at {exact(threshold)}"
        headline += f", except of those that the {gate} keeps."
        detail += (
            f"That gate's precision stands. Every other figure describes the labelled {units} "
            "only, and no gate is promised."
        )
        return Finding("sample", "fair where kept", say(headline), say(detail))
    detail += (
        f"So the figures describe the labelled {units} only, and no gate is promised. "
        "Label a random sample, and score that."
    )
    return Finding("sample", "unfair", say(f"{headline} of this run."), say(detail))


def _labelling(run: Run) -> Tally:
    """A tally whose unjudged rows are the ones that lack a label."""
    calls, task = run.scored.calls, run.task
    if run.tally.n or run.scored.parts is not None or not (task.error_size or task.item_figure):
        return run.tally
    # With no rule for what is right, every row is unjudged, though most have a truth.
    measured = next(iter(task.estimates(calls).values())).counted
    known = measured | (outcome_codes(calls) != UNJUDGED)
    if known.all():
        return run.tally
    return whole(calls.assign(outcome=judge(known, known=known)), run.cluster, run.tally.sign < 0)
