import itertools
import json
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import vl_convert
from pandas.testing import assert_frame_equal
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

import confcal as cc
from confcal.tasks import diarization
from confcal.tasks.diarization import (
    mapping,
    metrics,
    overlaps,
    score,
    timeline,
    turns,
)
from confcal.tasks.diarization.scoring import PARTS
from tests.tasks.checks import drawn

examine = diarization.TASK.examine

SECONDS = ["total", *PARTS]


def table(*rows, **recordings):
    rows = [("r", *row) for row in rows]
    rows += [(name, *row) for name, own in recordings.items() for row in own]
    return pd.DataFrame(rows, columns=["recording", "speaker", "start", "end"])


def regions(**recordings):
    rows = [(name, *row) for name, own in recordings.items() for row in own]
    return pd.DataFrame(rows, columns=["recording", "start", "end"])


def values(calls):
    return metrics(calls).set_index("metric")["value"]


def random_turns(rng, names, recordings="abc", n=24, whole=True):
    """Turns that overlap, touch, repeat and have no length, where times are whole."""
    start = rng.integers(0, 40, n) if whole else rng.uniform(0, 40, n).round(4)
    length = rng.integers(0, 9, n) if whole else rng.uniform(0.1, 8, n).round(4)
    return pd.DataFrame(
        {
            "recording": np.resize(list(recordings), n),
            "speaker": rng.choice(list(names), n),
            "start": start,
            "end": start + length,
        }
    )


def random_run(seed):
    rng = np.random.default_rng(seed)
    options = {"collar": seed % 3 // 2, "skip_overlap": seed % 4 == 1}
    if seed % 5 < 2:
        options["uem"] = random_turns(rng, "u", n=15).drop(columns="speaker")
    return random_turns(rng, "ABC"), random_turns(rng, "wxyz"), options


def frames(reference, predicted, name, collar=0, skip_overlap=False, uem=None):
    """One recording as sets of whole seconds, with the best mapping found by trying them all."""

    def seconds(rows):
        return {t for row in rows.itertuples() for t in range(row.start, row.end)}

    reference, predicted = (f[f.recording == name] for f in (reference, predicted))
    true, said = ({s: seconds(p) for s, p in f.groupby("speaker")} for f in (reference, predicted))
    inside = set(range(60)) if uem is None else seconds(uem[uem.recording == name])
    scored = {t for t in inside if not skip_overlap or sum(t in s for s in true.values()) < 2}
    for _, own in reference[reference.end > reference.start].groupby("speaker"):
        for edge in {*own.start, *own.end}:
            if not ((own.start < edge) & (edge < own.end)).any():
                scored -= set(range(edge - collar, edge + collar))
    _, right = max(
        tuple(
            sum(len(true[a] & said[b] & where) for a, b in zip(true, order, strict=False) if b)
            for where in (inside, scored)
        )
        for order in itertools.permutations([*said, *[None] * len(true)], len(true))
    )
    r, h = (np.array([sum(t in s for s in d.values()) for t in scored]) for d in (true, said))
    both = np.minimum(r, h).sum()
    counts = [r.sum(), r.sum() - both, h.sum() - both, both - right]
    return SimpleNamespace(true=true, scored=scored, counts=counts)


def pyannote(reference, predicted, uem=((-5, 70),), merge=False, **options):
    sides = []
    for frame in (reference, predicted):
        sides.append(side := Annotation())
        for track, row in enumerate(frame.itertuples()):
            side[Segment(row.start, row.end), track] = row.speaker
    sides = [side.support() for side in sides] if merge else sides
    uem = Timeline([Segment(*each) for each in uem]).support()
    parts = DiarizationErrorRate(**options)(*sides, uem=uem, detailed=True)
    names = ["total", "missed detection", "false alarm", "confusion", "diarization error rate"]
    return pd.Series([parts[name] for name in names], [*SECONDS, "der"])


def test_the_worked_cases_hold(cases):
    worked = [case for case in cases.values() if case["task"] == "der"]
    assert len(worked) >= 7
    for case in worked:
        given = case["input"]
        calls = score(
            table(**given["ref"]),
            table(**given["hyp"]),
            collar=given["collar_each_side"],
            skip_overlap=given["skip_overlap"],
            uem=given["uem"] and regions(**given["uem"]),
        )
        found = {**calls[SECONDS].sum(), "der": values(calls)["der"]}
        expected = {k: np.nan if v is None else v for k, v in case["expected"].items()}
        assert found == pytest.approx(expected, abs=1e-9, nan_ok=True), case["id"]


@pytest.mark.parametrize("system", ["test_vb", "test_sc", "test_rpn", "dl_test"])
def test_the_published_ami_figures_reproduce(reference_data, system):
    folder = reference_data / "diarization-ami"
    expected = json.loads((folder / "expected.json").read_text())["systems"][f"rttm_{system}"]
    sides = [cc.read(folder / name, format="rttm") for name in ("ref_rttm_test", f"rttm_{system}")]
    found = values(score(*sides))[[*PARTS, "der"]]
    assert (100 * found).round(2).tolist() == expected["published_miss_fa_conf_der_percent"]
    assert found.tolist() == pytest.approx([expected["spyder"][name] for name in found.index])
    if with_collar := expected.get("md_eval_collar_0.25_der_percent"):
        assert round(100 * values(score(*sides, collar=0.25))["der"], 2) == with_collar


@pytest.mark.parametrize("seed", range(30))
def test_seconds_and_verdicts_agree_with_counting_frames(seed):
    reference, predicted, options = random_run(seed)
    scored = examine(reference, predicted, **options)
    for name, parts in scored.parts.groupby("part_of"):
        truth = frames(reference, predicted, name, **options)
        assert scored.calls.set_index("id").loc[name, SECONDS].tolist() == truth.counts
        for turn in parts.itertuples():
            own = set(range(int(turn.start), int(turn.end))) & truth.scored
            right = own & truth.true.get(turn.mapped_to, set())
            silent = own.difference(*truth.true.values())
            sizes = {"correct": right, "wrong": own - right - silent, "spurious": silent}
            assert turn.outcome == (max(sizes, key=lambda k: len(sizes[k])) if own else "unjudged")
            rivals = {s: len(own & t) for s, t in truth.true.items() if s != turn.mapped_to}
            if turn.outcome == "wrong":
                assert turn.truth == max(rivals, key=rivals.get)


@pytest.mark.parametrize("seed", range(20))
def test_seconds_agree_with_pyannote(seed):
    rng = np.random.default_rng(seed)
    sides = [random_turns(rng, names, "r", 14, whole=False) for names in ("ABCD", "xyz")]
    uem = [(3, 17.5), (15, 22), (30, 44)] if seed % 2 else [(0, 60)]
    options = {"collar": 0.25 * (seed % 3), "skip_overlap": seed % 4 > 1}
    ours = score(*sides, uem=regions(r=uem), **options).iloc[0]
    theirs = pyannote(*sides, uem, merge=True, **options | {"collar": 2 * options["collar"]})
    assert ours[SECONDS[:3]].tolist() == pytest.approx(theirs[SECONDS[:3]].tolist())
    if any(options.values()):
        assert ours["confusion"] >= theirs["confusion"] - 1e-9
    else:
        assert ours["confusion"] == pytest.approx(theirs["confusion"])


def test_unlike_pyannote_the_collar_is_measured_on_each_side():
    sides = table(("A", 0, 4), ("B", 4, 8)), table(("x", 0, 4.5), ("y", 4.5, 8))
    ours = values(score(*sides, collar=0.25))["der"]
    assert ours == pytest.approx(pyannote(*sides, collar=0.5)["der"])
    assert ours < pyannote(*sides, collar=0.25)["der"]


def test_unlike_pyannote_a_speakers_overlapping_turns_count_once():
    sides = table(("A", 0, 6), ("A", 4, 10)), table(("x", 0, 10))
    assert score(*sides)["total"].item() == 10
    assert pyannote(*sides)["total"] == 12


def test_unlike_pyannote_speakers_are_mapped_before_collars_are_cut():
    truth = table(("A", 0, 1), ("A", 2, 3), ("A", 4, 5), ("B", 6, 8.5))
    sides = truth, truth.assign(speaker="x")
    assert score(*sides, collar=0.25)["confusion"].item() == 2
    assert pyannote(*sides, collar=0.5)["confusion"] == 1.5


def test_unlike_pyannote_no_reference_speech_gives_no_rate():
    sides = table(("A", 10, 12)), table(("x", 0, 3))
    assert values(score(*sides, uem=regions(r=[(0, 5)]))).isna().all()
    assert pyannote(*sides, uem=[(0, 5)])["der"] == 1


def test_unlike_md_eval_false_alarms_outside_the_reference_span_count():
    assert score(table(("A", 2, 4)), table(("x", 0, 7)))["false_alarm"].item() == 5


def test_unlike_md_eval_merged_turns_have_no_inner_collar():
    truth = table(("A", 0, 6), ("A", 4, 10))
    assert score(truth, truth, collar=0.5)["total"].item() == 9


def test_unlike_spyder_touching_turns_keep_their_collar_despite_rounding():
    truth = pd.DataFrame({"speaker": "A", "start": [0.1, 0.3], "duration": [0.2, 0.7]})
    assert score(truth, truth, collar=0.05)["total"].item() == 0.7


def test_the_mapping_is_optimal_and_not_greedy():
    truth = table(("A", 0, 9), ("B", 9, 13))
    found = mapping(truth, table(("x", 0, 5), ("y", 5, 9), ("x", 9, 13), ("z", 20, 21)))
    assert found.drop(columns="recording").fillna("-").to_numpy().tolist() == [
        ["A", "y", 4, 9, 4],
        ["B", "x", 4, 4, 9],
        ["-", "z", 0, 0, 1],
    ]


@pytest.mark.parametrize("seed", range(6))
def test_row_order_changes_no_table_even_under_ties(seed):
    reference, predicted, options = random_run(seed)
    shuffled = [frame.sample(frac=1, random_state=seed) for frame in (reference, predicted)]
    one, other = examine(reference, predicted, **options), examine(*shuffled, **options)
    assert_frame_equal(one.calls, other.calls)
    assert_frame_equal(*(each.parts.reset_index(drop=True) for each in (one, other)))
    for name in one.tables:
        assert_frame_equal(one.tables[name], other.tables[name])


def test_working_in_blocks_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    sides = [random_turns(rng, map(str, range(40)), n=300) for _ in range(2)]
    whole = examine(*sides)
    monkeypatch.setattr(overlaps, "BLOCK", 1)
    assert_frame_equal(examine(*sides).calls, whole.calls)
    assert_frame_equal(examine(*sides).parts, whole.parts)


def test_two_hundred_speakers_talking_at_once_need_little_memory():
    n = np.arange(20_000)
    truth = pd.DataFrame({"speaker": n % 200, "start": n, "end": n + 150})
    said = truth.assign(start=n + 0.5)
    score(truth.head(), said.head())
    tracemalloc.start()
    scored = examine(truth, said)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scored.calls["der"].item() == pytest.approx(0.5 / 150)
    assert peak < 30e6  # A float for each segment and speaker would take 64 MB.


def test_outcomes_say_which_side_has_speech():
    truth = table(a=[("A", 0, 2)], b=[("A", 0, 2)])
    said = table(A=[("x", 0, 2)], c=[("x", 0, 2)])
    calls = score(truth, said, uem=regions(**{name: [(0, 5)] for name in "abCd"}))
    assert calls["id"].tolist() == ["a", "b", "c", "d"]
    assert calls["outcome"].tolist() == ["unjudged", "missed", "spurious", "silent"]


def test_a_recording_only_in_the_prediction_is_left_out_with_a_note():
    sides = table(a=[("A", 0, 2)]), table(a=[("x", 0, 2)], stray=[("x", 0, 2)])
    with pytest.warns(UserWarning, match="stray"):
        assert score(*sides)["id"].tolist() == ["a"]
    scored = examine(*sides)
    assert "'stray'" in scored.findings[0].examples
    assert scored.parts["outcome"].tolist() == ["correct", "unjudged"]
    assert scored.tables["mapping"]["recording"].tolist() == ["a"]


def test_a_recording_that_the_uem_omits_is_left_out_with_a_note():
    truth = table(a=[("A", 0, 2)], b=[("A", 0, 2)])
    scored = examine(truth, truth, uem=regions(a=[(0, 1)]))
    assert scored.calls["total"].tolist() == [1]
    assert "UEM" in scored.findings[0].headline


def test_columns_constant_in_a_recording_serve_for_by():
    reference, predicted, _ = random_run(0)
    reference["room"] = reference["recording"].map({"a": "hall", "b": "hall", "c": "car"})
    predicted = predicted.assign(id=7, loudness=range(24), sure=0.5, words=[[1]] * 24)
    calls = score(reference, predicted, confidence="sure")
    assert {"room", "id_input"} <= set(calls) and not {"loudness", "sure", "words"} & set(calls)
    hall = metrics(calls, by="room").query("room == 'hall'").drop(columns="room")
    alone = score(*(frame[frame.recording != "c"] for frame in (reference, predicted)))
    assert_frame_equal(hall.reset_index(drop=True), metrics(alone))
    parts = turns(reference, predicted, confidence="sure")
    assert parts["loudness"].tolist() == parts.index.tolist()
    assert parts["room"].eq("car").equals(parts["part_of"].eq("c"))
    assert parts["confidence"].eq(0.5).all()


def test_a_column_on_both_sides_is_filled_from_either():
    truth = table(a=[("A", 0, 2)]).assign(room="hall")
    said = table(c=[("x", 0, 2)]).assign(room="car")
    assert score(truth, said, uem=regions(a=[(0, 2)], c=[(0, 2)]))["room"].tolist() == [
        "hall",
        "car",
    ]


@pytest.mark.parametrize(
    "recast",
    [
        lambda f: f.astype(str).rename(columns=lambda name: f" {name.upper()}"),
        lambda f: f.assign(duration=f.end - f.start).drop(columns="end"),
        lambda f: f.convert_dtypes(dtype_backend="pyarrow").set_axis([0] * len(f)),
        lambda f: f.astype("category"),
        lambda f: f.assign(start=f.start + 1.7e9, end=f.end + 1.7e9),
        pl.from_pandas,
    ],
)
def test_any_form_of_table_scores_the_same(recast):
    sides = random_run(3)[:2]
    scored = examine(*map(recast, sides))
    assert_frame_equal(scored.calls, score(*sides))
    assert scored.parts["outcome"].tolist() == turns(*sides)["outcome"].tolist()


def test_a_table_without_recordings_is_the_other_tables_one_recording():
    truth = table(("A", 0, 2))
    assert score(truth, truth.drop(columns="recording"))[["id", "der"]].values.tolist() == [
        ["r", 0]
    ]


TWO = table(a=[("A", 0, 2)], b=[("A", 0, 2)])
CROWD = pd.DataFrame({"speaker": range(6000), "start": 0, "end": 1})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reference": TWO.assign(end=[2, -1])}, "^reference, row 1, column 'end'.*before"),
        ({"reference": TWO.assign(speaker=["A", " "])}, "^reference, row 1, column 'speaker'"),
        ({"reference": TWO.drop(columns="start")}, "^reference: no column 'start'"),
        ({"predicted": TWO.assign(start=[0, None])}, "^row 1, column 'start': a blank cell"),
        ({"predicted": TWO.assign(end=[1e300, 2])}, "^row 0, column 'end'.*is not a time"),
        ({"predicted": TWO.assign(recording="z")}, "no recording is in both"),
        ({"predicted": TWO.drop(columns="recording")}, "no column 'recording'"),
        ({"predicted": TWO.rename(columns={"recording": "File"})}, "rename it 'recording'"),
        ({"uem": regions(z=[(0, 1)])}, "^uem: lists none"),
        ({"uem": regions(a=[(0, "soon")])}, "^uem, row 0, column 'end'"),
        ({"collar": -1}, "collar="),
        ({"collar": float("nan")}, "collar="),
        ({"confidence": "sure"}, "no column 'sure'"),
        ({"reference": CROWD, "predicted": CROWD}, "pairs of speakers.*over the limit"),
        ({"reference": CROWD.assign(end=4e9), "predicted": CROWD[:1]}, "times span"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(cc.InputError, match=message):
        score(**{"reference": TWO, "predicted": TWO} | change)


def test_influence_is_the_derivative_of_each_rate():
    calls = score(*random_run(1)[:2])
    nudged = calls.copy()
    nudged.loc[0, SECONDS] *= 1 + 1e-6
    for name, estimate in diarization.estimates(calls).items():
        change = diarization.estimates(nudged)[name].value - estimate.value
        assert change / 1e-6 == pytest.approx(estimate.influence[0], rel=1e-4)


def test_the_timeline_marks_the_errors_of_the_worst_stretch():
    truth = table(fine=[("A", 0, 9)], poor=[("A", 0, 900), ("B", 900, 910)])
    said = table(fine=[("x", 0, 9)], poor=[("x", 1, 880), ("x", 890, 915)])
    bars = timeline(truth, said)
    assert set(bars["recording"]) == {"poor"}
    assert bars["end"].max() - bars["start"].min() <= 120
    assert bars[bars["kind"].isin(PARTS)][["kind", "start", "end"]].values.tolist() == [
        ["miss", 880, 890],
        ["false_alarm", 910, 915],
        ["confusion", 900, 910],
    ]
    assert set(timeline(truth, said, recording="FINE")["kind"]) == {"reference", "predicted"}


def test_a_short_recording_is_drawn_whole():
    bars = timeline(table(("A", 0, 9)), table(("x", 0, 8)), collar=0.5)
    assert (bars["start"].min(), bars["end"].max()) == (0, 9)
    assert bars.query("kind == 'miss'")[["start", "end"]].values.tolist() == [[8, 8.5]]


@pytest.mark.parametrize("recordings", [1, 300])
def test_tables_stay_small_and_say_so(recordings):
    rng = np.random.default_rng(0)
    names = [f"{'long' * 100}{n}{'name' * 100}" for n in range(300)]
    sides = [random_turns(rng, names, names[:recordings], 6000, whole=False) for _ in range(2)]
    scored = examine(*sides)
    assert sum(len(each.to_json(orient="records")) for each in scored.tables.values()) < 120_000
    assert all(len(each) for each in scored.tables.values())
    assert scored.tables["recordings"]["recording"].is_unique
    assert [note.topic for note in scored.findings] == ["note"]


@pytest.mark.parametrize(
    ("reference", "predicted", "words"),
    [
        (table(), table(), "There is no speech to score."),
        (TWO, TWO, "All scored speech has the right speaker."),
        (TWO, table(), "come to 100.0% of"),
        (table(("A", 1, 1)), table(("x", 0, 1)), "marked 1 second of speech"),
        (table(("A", 0, 400)), table(("x", 0, 300)), "6.67 minutes of speech in 1 recording: 25"),
    ],
)
def test_every_run_keeps_its_columns_gets_a_sentence_and_draws(reference, predicted, words):
    scored, usual = examine(reference, predicted), examine(*random_run(0)[:2])
    rows = {row.metric: row for row in metrics(scored.calls).itertuples()}
    assert words in " ".join(diarization.TASK.describe(rows, scored))
    assert scored.calls.dtypes.equals(usual.calls.dtypes)
    assert scored.parts.dtypes.equals(usual.parts.dtypes)
    for name, shown in scored.tables.items():
        assert shown.dtypes.equals(usual.tables[name].dtypes)
    for spec in drawn(diarization.TASK, scored.tables):
        assert "<svg" in vl_convert.vegalite_to_svg(spec)


def test_unmatched_counts_the_recordings_of_the_run_that_are_in_no_figure():
    turn = [("A", 0, 4)]
    truth, said = table(a=turn, b=turn, c=turn), table(a=turn, b=turn, x=turn, y=turn)
    assert examine(truth, said).unmatched == 2
    # The UEM scores x, and leaves b out on purpose.
    assert examine(truth, said, uem=regions(a=[(0, 4)], x=[(0, 4)])).unmatched == 1
    stereo = table(a=turn * 2).assign(channel=[1, 2])
    assert examine(truth.assign(channel=1), stereo).unmatched == 1


def test_a_lone_channel_matches_whatever_it_is_called():
    truth = table(a=[("A", 0, 4)], b=[("A", 0, 4)])
    calls = score(truth.assign(channel=["A", "B"]), truth.assign(channel=0))
    assert (calls["id"].tolist(), values(calls)["der"]) == (["a", "b"], 0)


def test_a_uem_without_channels_covers_every_channel():
    truth = table(("A", 0, 10), ("B", 5, 15)).assign(channel=["a", "b"])
    said = truth.assign(speaker="x", channel=["A", "B"])
    calls = score(truth, said, uem=regions(r=[(0, 8)]))
    assert calls[["id", "total", "der"]].to_numpy().tolist() == [
        ["r channel A", 8, 0],
        ["r channel B", 3, 0],
    ]


def test_a_uem_may_name_audio_files_where_no_recording_has_that_name():
    truth = table(**{name: [("A", 0, 9)] for name in ("a", "m", "m.1")})
    uem = regions(**{"audio/a.sph": [(0, 1)], "m": [(0, 2)], "m.1": [(0, 3)], "m.2": [(0, 9)]})
    assert score(truth, truth, uem=uem)["total"].tolist() == [1, 2, 3, 0]


def test_na_as_a_speaker_in_a_table_must_be_explained():
    truth = table(("NA", 0, 4))
    with pytest.raises(cc.InputError, match=r"reference.*na_is_label="):
        score(truth, truth)
    assert values(score(truth, truth, na_is_label=True))["der"] == 0


def test_a_turns_confidence_may_be_minus_infinity_or_named_as_missing():
    said = table(("x", 0, 2), ("x", 2, 4)).assign(confidence=[-np.inf, -1])
    np.testing.assert_array_equal(turns(said, said, missing=-1)["confidence"], [-np.inf, np.nan])


def test_a_column_named_count_is_only_a_label():
    truth = table(("A", 0, 4)).assign(count=3)
    assert cc.outcomes(examine(truth, truth).parts)["n"].sum() == 1
