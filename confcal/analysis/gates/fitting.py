"""`cc.fit_gate` and `cc.signals`: from a run to its best gate, or to why it has none."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from confcal import __version__, tasks
from confcal.analysis.draft import WHOLE, log
from confcal.analysis.gates import made_up, wording
from confcal.analysis.gates.saved import Gate, fingerprint, margins
from confcal.analysis.gates.study import RISK, Fitted, Study
from confcal.analysis.loading import AnyRun, given, loaded
from confcal.analysis.result import Analysis, findings_table, inputs, records, versions
from confcal.analysis.run import Run
from confcal.analysis.settings import RunOptions, RunSettings
from confcal.confidence.combining import Judged, Lookup, looked_up
from confcal.confidence.gate_sweep import price_gate, with_rounded
from confcal.core import columns, grouping
from confcal.core.arrays import Floats
from confcal.core.calls import direction, usual_cluster
from confcal.core.errors import InputError, flag, quoted
from confcal.core.memory import recall

MOST_LEVELS = 5000
# Sums differ in their last digit from one language to another, so no threshold sits on one.
_CLEARANCE = 1e-6
_UNUSED = ("threshold", "gate", "cost_bad", "by", "system")


class Outcome(NamedTuple):
    """The gate, if one can be promised, and the findings and tables on it."""

    gate: Gate | None
    result: Analysis


def signals(run: AnyRun, /, **options: Unpack[RunOptions]) -> pd.DataFrame:
    """Does any `signal` rank right answers above errors better than the confidence does?

    Takes what `load` takes or gives. There is a row for the confidence, each signal, the answer if
    it is a category, and all `combined`, out of fold. `z` and `p_value` are of the paired test
    against the confidence. `correct_kept` is at the gate that is promised a target, if one is set.

    >>> run = {"correct": [1, 1, 0, 0], "confidence": [9, 5, 7, 1], "entropy": [1, 2, 2, 4]}
    >>> signals(run, signal="entropy")[["signal", "direction", "auroc"]].head(2)
           signal direction  auroc
    0  confidence    higher  0.750
    1     entropy     lower  0.875
    """
    whole = _whole(run, options)
    if whole.settings.each:
        raise InputError("--each is for fitting a gate; leave it out")
    return Study(whole).table


def fit_gate(run: AnyRun, /, **options: Unpack[RunOptions]) -> Gate:
    """The best gate that is promised a target, such as `min_precision`, with 95% confidence.

    Takes what `load` takes or gives. The gate uses the answer and each `signal` only where that is
    shown to rank better. With `each`, every level has its own threshold, and the promise is of all
    at once. Where nothing can be promised, an `InputError` says why.
    """
    gate, result = fitted(run, **options)
    for each in (each for each in result.findings if each.verdict == "suspect"):
        log.warning("%s %s", each.headline, each.detail)
    if gate is None:
        why = next(each for each in result.findings if each.topic == "gate")
        raise InputError(f"{why.headline} {why.detail}")
    return gate


def fitted(run: AnyRun, /, **options: Unpack[RunOptions]) -> Outcome:
    """`fit_gate`, with all that there is to say."""
    study = Study(_whole(run, options, fitting=True))
    plain: list[Lookup] = [{"column": study.reading["confidence"], "x": [], "y": [], "blank": None}]
    tries = [(study.combined.lookups, study.combined.held_out)] if study.helps else []
    fits = []
    log.info("Choosing the gate")
    for lookups, scores in [*tries, (plain, study.confidence)]:
        fits.append(_fit(study, lookups, scores))
        if fits[-1].promised:
            break
    fit = fits[-1] if fits[-1].promised else fits[0]
    whole, settings = study.run, study.run.settings
    about = {"task": whole.task.name, **tasks.outline(settings.task), "cluster": whole.cluster}
    about |= {"words": whole.scored.words._asdict(), "inputs": inputs(settings, whole.in_memory)}
    tables = {"gate": fit.row, "signals": study.table}
    tables |= {"gate_levels": fit.levels} if study.each else {}
    result = Analysis(tables, settings, about | {"versions": versions()}, task=whole.task)
    result["findings"] = findings_table([*wording.on_the_fit(study, fit, result)], settings)
    return Outcome(_gate(study, fit, result) if fit.promised else None, result)


def _whole(run: AnyRun, options: Mapping[str, Any], *, fitting: bool = False) -> Run:
    """The run in memory, with every column that these options name."""
    if isinstance(run, pd.DataFrame) and "outcome" in run and recall(run, "task"):
        remembered = {"cluster": usual_cluster(run), "lower_is_surer": direction(run) < 0}
        options = {"correct": "outcome", **remembered, **options}
    if isinstance(run, Run) and run.draft:
        settings, tables = RunSettings.of(run.settings, options), run.draft.inputs.tables
    else:
        settings, tables, _ = given(run, options)
    # A run that was loaded for a report may well have slices and a threshold.
    for name in _UNUSED if fitting else ():
        if name in settings.plain() and (name in options or not isinstance(run, Run | Mapping)):
            remedy = "use --each for a threshold in each level" if name == "by" else "leave it out"
            raise InputError(f"{flag(name)} has no part in fitting a gate; {remedy}")
    if fitting and not (settings.min_precision or settings.min_recall or settings.max_fpr):
        raise InputError("a gate needs a target; give --min-precision, --min-recall or --max-fpr")
    if settings.each and settings.mix is not None:
        raise InputError("levels differ in their mix, so --each cannot be priced for a given one")
    return loaded(
        replace(settings, by=(), gate=None, threshold=None, cost_bad=None, cost_lost=None),
        tables,
        most_rows=WHOLE,
    )


def _fit(study: Study, lookups: list[Lookup], held_out: Floats) -> Fitted:
    """The threshold, or each level's, for these lookups; `held_out` are their honest scores."""
    shipped = held_out
    if len(lookups) > 1:
        shipped = np.sum([looked_up(x, study.signals[x["column"]]) for x in lookups], axis=0)
    if not study.each:
        row = _chosen(study, study.judged, held_out, shipped, RISK)
        return Fitted(lookups, shipped, row, pd.DataFrame(), row["status"].iloc[0] == "chosen")
    name, values = study.each
    if name == study.reading.get("prediction") and "min_recall" in study.targets:
        problem = f"--each {quoted(name)} cannot promise recall, which is of each true class"
        raise InputError(f"{problem}; give only --min-precision, or leave out --each")
    labels, groups = grouping.groups(
        pd.DataFrame({"level": grouping.tidy(pd.Series(values))}), "level"
    )
    if len(groups) > MOST_LEVELS:
        raise InputError(f"--each {quoted(name)} has over the limit of {MOST_LEVELS:,} levels")
    counts = study.judged.weights * study.judged.known
    sizes = np.array([counts[own].sum() for own in groups], dtype=int)
    # The levels share the risk, but for those too small to pass even with all of it.
    floor = max(1 - x if target == "max_fpr" else x for target, x in study.targets.items())
    rows, risk = [], RISK / max(1, int(np.sum(floor**sizes <= RISK)))
    for number, own in enumerate(groups, 1):
        log.info("Choosing the gate of level %s of %s", number, len(groups))
        judged, scores = study.judged.take(own), held_out[own]
        again = scores if shipped is held_out else shipped[own]
        rows.append(_chosen(study, judged, scores, again, risk))
    levels = grouping.stack(labels.assign(n=sizes), rows, pd.DataFrame)
    figures = levels.columns.difference(["level", "n"])
    levels.loc[levels["level"].isna(), figures] = np.nan
    levels["status"] = levels["status"].fillna("blank")
    shown = levels["status"] == "chosen"
    # To hide a level would lose all its answers, which no target for recall allows.
    promised = shown.all() if "min_recall" in study.targets else shown.any()
    each = {"thresholds": dict(levels.loc[shown, ["level", "rounded"]].to_numpy())}
    gaps, kept = (margins(x, values, each, study.sign < 0) for x in (held_out, shipped))
    row = price_gate(study.tally(study.judged, gaps), threshold=0.0)
    row = row.assign(status="chosen", rounded=np.nan, **levels.filter(like="target").max())
    return Fitted(lookups, kept, row if promised else row.head(0), levels, bool(promised))


def _chosen(
    study: Study, judged: Judged, held_out: Floats, shipped: Floats, risk: float
) -> pd.DataFrame:
    """`choose_gate`'s row, with the threshold to ship as `rounded`."""
    tally = study.tally(judged, held_out)
    row = study.choose(tally, risk)
    if shipped is held_out or row["status"].iloc[0] != "chosen":
        return with_rounded(row, tally)
    # Scores that tie in the shipped model are scattered among the folds' models, where a threshold
    # could take the better part of a tie. So the gate must pass on the shipped scores too.
    again = study.choose(study.tally(judged, shipped), risk)
    if again["status"].iloc[0] != "chosen":
        return with_rounded(again, tally)
    safer = min if list(study.targets) == ["min_recall"] else max
    score = safer(study.sign * each["threshold"].iloc[0] for each in (row, again))
    threshold = round(study.sign * (score - _CLEARANCE), 7)
    priced = price_gate(tally, threshold=threshold, no_truth_share=study.run.settings.mix)
    return with_rounded(row, tally).assign(**priced, rounded=threshold)


def _gate(study: Study, fit: Fitted, result: Analysis) -> Gate:
    answer, spellings = study.answer, _spellings(study) if study.answer else {}

    def spelled(column: str, table: dict[str, float]) -> dict[str, float]:
        """A table of answers also holds each as the run spells it, for a port to look up."""
        known = {raw: table[x] for raw, x in spellings.items() if column == answer and x in table}
        return table | known

    lookups = [
        x | {"levels": spelled(x["column"], x["levels"])} if "levels" in x else x
        for x in fit.lookups
    ]
    [row], each, tally = records(fit.row), None, study.run.tally
    if study.each:
        shown = fit.levels[fit.levels["status"] == "chosen"]
        thresholds = dict(zip(shown["level"], shown["rounded"].tolist(), strict=True))
        each = {"column": study.each[0], "thresholds": spelled(study.each[0], thresholds)}
    clusters = np.count_nonzero(tally.cluster_counts().any(axis=0)) if tally.clustered else None
    promise = {
        "text": " ".join(f"{x.headline} {x.detail}" for x in result.findings if x.topic == "gate"),
        **study.targets,
        "risk": RISK,
        "no_truth_share": study.run.settings.mix,
        "answers": tally.n,
        "clusters": clusters and int(clusters),
        **{name: row[name] for name in ("precision", "coverage", "correct_kept")},
        "fitted_on": fingerprint(tally),
        "confcal": __version__,
    }
    threshold = None if each else float(fit.row["rounded"].iloc[0])
    gate = Gate(study.reading, study.sign < 0, lookups, threshold, each, promise, [])
    return replace(gate, tests=made_up.rows(gate))


def _spellings(study: Study) -> dict[str, str]:
    """Each way in which the run writes an answer, and the task's name for it."""
    assert study.run.draft is not None and study.answers is not None
    frame = study.run.draft.frames[-1]
    names = [study.reading["prediction"], *filter(None, [study.reading.get("modes")])]
    if study.run.scored.parts is not None or not columns.places(frame, names[0]):
        return {}
    written = [columns.labels(columns.find(frame, name)) for name in names]
    pairs = pd.DataFrame(dict(enumerate([study.answers, *written]))).drop_duplicates().dropna()
    return dict(sorted((" ".join(raw), name) for name, *raw in pairs.to_numpy()))
