"""Is the detector more often right when it is surer?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.chapter import Chapter, Tables
from confcal.analysis.chapters.ranking import errors, how_well
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.confidence import bands
from confcal.confidence.tally import Tally
from confcal.core.arrays import Floats
from confcal.core.calls import SPURIOUS, WRONG, weights
from confcal.core.estimates import metrics_table, ratio
from confcal.core.labels import CI, COUNT, LIMITS, Column
from confcal.core.text import Finding, counted, number, percent, plural
from confcal.tasks.section import Section

_ALL = "bands_with_spurious"


def _tables(run: Run, result: Analysis) -> Tables:
    tally = run.tally
    own = bands.bands(tally, groups=run.settings.bands, include_spurious=result.with_spurious)
    tables = {"bands": own}
    if tally.counts[SPURIOUS] and not (result.with_spurious or tally.binary):
        # A user sees the spurious answers too, and cannot tell them from the rest.
        tables[_ALL] = bands.bands(tally, groups=band_count(result), include_spurious=True)
    if run.task.error_size:
        tables["error_by_band"] = _error_by_band(run, run.task.error_size, band_count(result))
    return tables


def band_count(result: Analysis) -> int:
    """How many bands to cut other tables into: as many as the notebook made, if it did."""
    return len(result["bands"]) if "bands" in result.edited else result.settings.bands


def _counted(run: Run, table: pd.DataFrame) -> tuple[Tally, Floats]:
    """The answers that a bands table counts, and the lowest score of each band."""
    tally = run.tally.two_sided(table["n"].sum() == run.tally.n)
    return tally, tally.confidence(table["low" if tally.sign > 0 else "high"].to_numpy(dtype=float))


def _fits(run: Run, table: pd.DataFrame) -> bool:
    """Whether these are bands of the whole run with its clusters, which the finding tests."""
    tally, lows = _counted(run, table)
    whole = pd.DataFrame(bands.band_rows(tally, lows, lows))
    figures = ["n", "correct", "ci_low", "ci_high"]
    return table["n"].sum() == tally.n and np.allclose(
        table[figures], whole[figures], equal_nan=True
    )


def _error_by_band(run: Run, column: str, most: int) -> pd.DataFrame:
    """The mean error in each band of confidence, which needs no rule for what is close enough."""
    calls = run.calls.dropna(subset=[column, "confidence"])
    sign = run.tally.sign
    scores = sign * calls["confidence"].to_numpy()
    # A lone item's band would show its error. Blanking it is not enough: the rest give it away.
    for groups in range(most, -1, -1):
        lows, highs = bands.limits_of(calls, sign, groups)
        places = lows.searchsorted(scores, "right")
        if run.settings.mistakes or 1 not in np.bincount(places, weights(calls)):
            break
    calls = calls.assign(band=places)[places > 0]

    def mean_error(part: pd.DataFrame) -> dict[str, Any]:
        return {"mae": ratio(part, part[column], scale="positive")}

    table = metrics_table(calls, mean_error, by="band", cluster=run.cluster)
    low, high = np.sort([sign * lows, sign * highs], axis=0)
    table = table.assign(low=low, high=high).rename(columns={"value": "mae"})
    table = table[["band", "low", "high", "n", "mae", "ci_low", "ci_high"]]
    return table.assign(overall=mean_error(calls)["mae"].value)


def _shape(run: Run, result: Analysis) -> Iterator[Finding]:
    table, words = result.get(_ALL, result["bands"]), result.words
    if table.empty:
        return
    answers = plural(words.answer)
    # The task's accuracy is of the items that have a true answer, so this needs another name.
    what = f"the share of right {answers}" if run.tally.counts[SPURIOUS] else "accuracy"
    subject = what[0].upper() + what[1:]
    found = bands.shape(*_counted(run, table))

    def change(pair: tuple[int, int]) -> str:
        names = {0: "the least sure band", len(table) - 1: "the surest band"}
        ends = [
            f"{percent(table['accuracy'][i])} in "
            + names.get(i, f"the band from {number(table['low'][i], 3)}")
            for i in pair
        ]
        return f"from {ends[0]} to {ends[1]}"

    least, most = percent(table["accuracy"].min()), percent(table["accuracy"].max())
    across = f"Across {counted(len(table), 'band')} it " + (
        f"is {least}" if least == most else f"runs between {least} and {most}"
    )
    if found.rise and found.fall:
        headline = f"{subject} both rises and falls as the detector gets surer."
        detail = f"It rises {change(found.rise)}, and falls {change(found.fall)}."
    elif pair := found.rise or found.fall:
        headline = f"{subject} {found.verdict} as the detector gets surer."
        # The two ends tell it more fairly than the widest gap, unless they hide it.
        overall = table["accuracy"].iloc[-1] - table["accuracy"].iloc[0]
        pair = (0, len(table) - 1) if overall * (1 if found.rise else -1) > 0 else pair
        detail = f"It goes {change(pair)}. Any step the other way could be chance."
    elif len(table) == 1:
        headline = f"There is no trend in {what} to judge."
        detail = f"The answers form a single band, and {least} of them are right."
    elif found.verdict == "flat":
        headline = f"{subject} is flat, however sure the detector is."
        detail = f"{across}, and no two differ by more than {100 * bands.FLAT:.0f} points."
    else:
        headline = f"The bands do not show whether {what} rises with confidence."
        # The ranking pools what the bands test pair by pair, so it may show what they cannot.
        ranks = how_well(result["discrimination_with_spurious"].iloc[0])
        why = "but each is too uncertain on its own" if ranks else "which chance could explain"
        detail = f"{across}." if least == most else f"{across}, {why}."
    if run.tally.counts[WRONG:].all():
        detail += f" This counts the {plural(words.spurious)} too."
    yield Finding("shape", found.verdict, words.say(headline), words.say(detail))


def whom(result: Analysis, *, pooled: bool | None = None) -> dict[str, str]:
    """Terms that say whether bands count the spurious answers; by default, as the run does."""
    if errors(result, pooled=True) == "wrong":
        return {}
    if result.with_spurious if pooled is None else pooled:
        return dict.fromkeys(("accuracy", "answers right"), "share right, spurious included")
    return dict.fromkeys(("accuracy", "answers right"), "share right, spurious left out")


def _whom_bands(result: Analysis) -> dict[str, str]:
    """A notebook may have made the bands either way."""
    every = result["discrimination_with_spurious"].iloc[0]
    return whom(result, pooled=result["bands"]["n"].sum() == every.n_correct + every.n_wrong)


_BAND = {"band": Column("Band"), **LIMITS, "n": COUNT}
COLUMNS: dict[str, Column] = {
    **_BAND,
    "correct": Column("Right"),
    "accuracy": Column("Accuracy", "percent", CI),
}
_BANDS = Section(
    "Accuracy, in each band of confidence",
    "bands",
    "Equal confidences share a band, so the bands may differ in size. Bars are 95% intervals, and "
    "a dip within them may be chance. The dashed line is all the bands together.",
    chart="bands",
    columns=COLUMNS,
    terminal="Bands",
    terms=_whom_bands,
)
BANDS = Chapter(
    "Is it more often right when it is surer?",
    topics=("shape",),
    otherwise="This needs answers that are judged and have a confidence.",
    tables=_tables,
    findings=_shape,
    editable=("bands",),
    fits=_fits,
    sections=(
        replace(
            _BANDS,
            table=_ALL,
            terminal="Bands with spurious answers",
            terms=lambda result: whom(result, pooled=True),
        ),
        _BANDS,
        Section(
            "Error in each band of confidence",
            "error_by_band",
            "A useful confidence makes the error fall from left to right. The dashed line is the "
            "error over all the bands.",
            chart="error_by_band",
            columns={**_BAND, "mae": Column("MAE", "number", CI)},
            terminal="Error by band",
        ),
    ),
)
