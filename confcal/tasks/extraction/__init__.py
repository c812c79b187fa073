"""Short answers and document fields, as language models and form readers give them.

This task uses only confcal's public names, as a user's own would.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import confcal as cc
from confcal.tasks.extraction.spelling import may_match, spelled

__all__ = ["TASK", "estimates", "metrics", "score"]

METRICS = {
    "accuracy": cc.Metric(
        "Accuracy", "percent", "higher", "How often a true answer is given.", average="share"
    ),
    "spurious_rate": cc.Metric(
        "Spurious rate",
        "percent",
        "lower",
        "How often an answer is given where none is true.",
        average="share",
    ),
    "all_right": cc.Metric(
        "Documents all right",
        "percent",
        "higher",
        "How often a document has no wrong, missed or spurious field.",
        average="share",
    ),
}
# What would make a wrong answer right, by whether case and punctuation are then set aside.
_EXCUSES = {
    "--ignore-case": (True, False),
    "--strip-punctuation": (False, True),
    "--ignore-case --strip-punctuation": (True, True),
}
_MOST_ERRORS = 5


def score(
    frame: Any,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    confidence: str | None = None,
    correct: str | None = None,
    has_truth: str | None = None,
    id: str | Sequence[str] | None = None,
    count: str | None = None,
    document: str | None = None,
    ignore_case: bool = False,
    strip_punctuation: bool = False,
    logprob: bool = False,
    blank_truth: str | None = None,
    missing: str | float | Sequence[str | float] | None = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """Did each question or field get its answer? Numbers are compared by value.

    A list of truths means any of them, and `correct` names a judge's verdicts to use instead.
    `missing` names an abstention. `blank_truth` says whether a blank truth means that there is
    no answer ("none") or that nobody knows it ("unknown").

    >>> run = {"truth": [["NYC", "New York"], "1200.5", "-5", ""]}
    >>> run["prediction"] = ["New York", "1,200.50", "5", "unanswerable"]
    >>> score(run, missing="unanswerable", blank_truth="none")["outcome"].tolist()
    ['correct', 'correct', 'wrong', 'silent']
    """
    return TASK.calls(
        frame,
        truth=truth,
        prediction=prediction,
        confidence=confidence,
        correct=correct,
        has_truth=has_truth,
        id=id,
        count=count,
        document=document,
        ignore_case=ignore_case,
        strip_punctuation=strip_punctuation,
        logprob=logprob,
        blank_truth=blank_truth,
        missing=missing,
        na_is_label=na_is_label,
    )


def _judged(
    table: pd.DataFrame,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    correct: str | None = None,
    document: str | None = None,
    ignore_case: bool = False,
    strip_punctuation: bool = False,
) -> pd.DataFrame:
    """The table with `correct` and, for a wrong answer, the options that it is `right_with`."""
    if document is not None:
        table = table.assign(of_document=table[document])
    if correct is not None:
        return table.assign(correct=table[correct])
    spell = cache(spelled)

    def equal(truths: list[str], answer: str, case: bool, marks: bool) -> bool:
        how = {"ignore_case": case or ignore_case, "strip_punctuation": marks or strip_punctuation}
        return spell(answer, **how) in [spell(each, **how) for each in truths]

    def needs(truths: list[str], answer: str) -> str | None:
        if equal(truths, answer, False, False):
            return ""
        if not equal(truths, answer, True, True):
            return None
        return next(name for name, how in _EXCUSES.items() if equal(truths, answer, *how))

    # Most answers are a truth to the letter, or nothing like one. Only the rest are respelled.
    truths = table[truth].reset_index(drop=True)
    answers = table[prediction].fillna("").reset_index(drop=True)
    each = truths.explode().dropna().astype("str")
    given = answers[each.index]
    found = pd.Series(None, truths.index, object)
    found[each.index[each == given]] = ""
    unlike = found[each.index].isna()
    rows = each.index[unlike][may_match(each[unlike], given[unlike])].unique()
    found[rows] = list(map(needs, truths[rows].tolist(), answers[rows].tolist()))
    found = found.astype("str").set_axis(table.index)
    return table.assign(correct=found == "", right_with=found.mask(found == ""))


def _errors(calls: pd.DataFrame) -> pd.Series:
    """On each document's first row, its erring fields; null elsewhere, or if one is unjudged."""
    if "count" in calls:
        raise cc.InputError("--document needs a row for each field; leave out --count")
    documents, outcome = pd.factorize(calls["of_document"])[0], calls["outcome"]
    erring = outcome.isin(["wrong", "spurious", "missed"]).to_numpy()
    # Keeping such a document only where another field is wrong would understate the share.
    sums = np.bincount(documents, np.where(outcome == "unjudged", np.nan, erring))
    return pd.Series(sums[documents], dtype=float).mask(pd.Index(documents).duplicated())


def estimates(calls: pd.DataFrame) -> dict[str, Any]:
    """Accuracy where there is an answer, the spurious rate elsewhere, and documents all right."""

    def share(hit: str, *others: str) -> Any:
        counted = calls["outcome"].isin([hit, *others])
        return cc.ratio(calls, calls["outcome"] == hit, scale="share", counted=counted)

    found = {
        "accuracy": share("correct", "wrong", "missed"),
        "spurious_rate": share("spurious", "silent"),
    }
    if "of_document" in calls:
        errors = _errors(calls)
        found["all_right"] = cc.ratio(calls, errors == 0, scale="share", counted=errors.notna())
    return found


def _documents(calls: pd.DataFrame) -> pd.DataFrame:
    """Documents by how many of their fields err; the last row holds those not wholly judged."""
    if "of_document" not in calls or calls.empty:
        return pd.DataFrame({"errors": pd.array([], dtype="str"), "n": np.arange(0)})
    errors = _errors(calls).dropna().clip(upper=_MOST_ERRORS).astype(int)
    names = [*map(str, range(_MOST_ERRORS)), f"{_MOST_ERRORS} or more"]
    n = dict(zip(names, np.bincount(errors), strict=False))
    if unjudged := calls["of_document"].nunique() - len(errors):
        n["not known"] = unjudged
    return pd.DataFrame({"errors": list(n), "n": list(n.values())})


def _whole_documents(table: pd.DataFrame) -> cc.Finding:
    n = dict(zip(table["errors"], table["n"], strict=True))
    unjudged = n.pop("not known", 0)
    headline = f"Documents with every field right: {n.get('0', 0):,} of {sum(n.values()):,}."
    detail = f"That leaves out {unjudged:,} with a field that is not judged." if unjudged else ""
    return cc.Finding("documents", "measured", headline, detail)


def _near_misses(calls: pd.DataFrame) -> pd.DataFrame:
    """Wrong answers by the options that would make them right."""
    rows = calls.reindex(columns=["right_with", "count"]).fillna({"count": 1})
    n = rows[calls["outcome"] == "wrong"].groupby("right_with")["count"].sum()
    return pd.DataFrame({"right_with": n.index.astype("str"), "n": n.to_numpy(dtype=int)})


def _only_spelling(table: pd.DataFrame) -> cc.Finding:
    options = sorted({option for each in table["right_with"] for option in each.split()})
    headline = f"Wrong answers that differ only in case or punctuation: {table['n'].sum():,}."
    detail = f"With {' and '.join(options)} they would count as right."
    return cc.Finding("near_misses", "present", headline, detail)


def _rule(options: Mapping[str, Any], _: object) -> str:
    if "correct" in options:
        return "the judge's verdict says so"
    aside = {"ignore_case": "case", "strip_punctuation": "punctuation"}
    dropped = " and ".join(word for name, word in aside.items() if name in options)
    rule = "it equals a true answer, with numbers compared by value"
    return f"{rule}, whatever its {dropped}" if dropped else rule


TASK = cc.Task(
    "extraction",
    _judged,
    METRICS,
    any_of=True,
    kept=("right_with",),
    estimator=estimates,
    rule=_rule,
    how_to_judge="Give the true answers, or a judge's verdicts with --correct.",
    tables={"documents": _documents, "near_misses": _near_misses},
    sections=(
        cc.Section(
            "How many fields of a document need correcting?",
            "documents",
            "A field needs correcting if it is wrong, missed or spurious.",
            columns={"errors": cc.Column("Fields to correct"), "n": cc.Column("Documents")},
            finding=_whole_documents,
        ),
        cc.Section(
            "Which wrong answers are only spelled differently?",
            "near_misses",
            columns={"right_with": cc.Column("Right with"), "n": cc.Column("Answers")},
            finding=_only_spelling,
        ),
    ),
)
metrics = TASK.measure
