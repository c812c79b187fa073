"""A damaged release never passes a check that it would fail with its losses put back as errors.

The oracle repairs the damaged table by hand, and scores that as a run with nothing missing. All
runs here are simulated.
"""

import numpy as np
import pandas as pd
import pytest

import confcal as cc

N, THRESHOLD = 400, 0.5
GATED = ["gate_precision", "gate_correct_kept", "auroc"]
WORDS = [f"w{n}" for n in range(50)]
KEYS = ["C major", "D minor", "E major", "G minor"]


def sentences(rng):
    return [" ".join(rng.choice(WORDS, rng.integers(5, 15))) for _ in range(N)]


# Each task's options, its checked figures, its truths, and an answer that is wrong for each.
TASKS = {
    "judged": ({}, ["accuracy", *GATED], None, None),
    "key": (
        {"blank_truth": "none"},
        ["accuracy", "mirex_score", *GATED],
        lambda rng: rng.choice(KEYS, N),
        lambda truth: "F# major",
    ),
    "tempo": (
        {"blank_truth": "unknown"},
        ["accuracy", "accuracy2", "aoe1", *GATED],
        lambda rng: rng.integers(70, 170, N).astype(float),
        lambda truth: truth * 1.4,
    ),
    "classification": (
        {},
        ["accuracy", "macro_f1", "micro_precision", *GATED],
        lambda rng: rng.choice(["ant", "bee", "cat"], N),
        lambda truth: truth.map({"ant": "bee", "bee": "cat", "cat": "ant"}),
    ),
    "transcription": (
        {"blank_truth": "unknown"},
        ["wer", *GATED],
        sentences,
        lambda truth: truth.str.replace("w", "v"),
    ),
    "translation": (
        {"min_bleu": 50, "blank_truth": "unknown"},
        ["bleu", *GATED],
        sentences,
        lambda truth: truth.str.replace("w", "v"),
    ),
    "regression": (
        {"tolerance": 1},
        ["mae", "accuracy", *GATED],
        lambda rng: rng.normal(100, 10, N).round(3),
        lambda truth: truth + 50,
    ),
}


def sound_run(task, rng):
    *_, truths, wrong = TASKS[task]
    confidence = rng.beta(4, 1.5, N).round(4)
    right = rng.random(N) < 0.6 + 0.4 * confidence
    run = pd.DataFrame({"id": [f"item{n}" for n in range(N)], "confidence": confidence})
    if truths is None:
        return run.assign(correct=pd.array(right, "boolean"))
    run["truth"] = truths(rng)
    return run.assign(prediction=run.truth.where(right, wrong(run.truth)))


def damages(run, rng):
    """Damaged copies. Half of them lose the errors first, which flatters a run the most."""
    right = run.correct.to_numpy(bool) if "correct" in run else run.truth == run.prediction

    def some():
        order = np.argsort(rng.random(N) + right * rng.integers(2))
        return np.isin(np.arange(N), order[: int(N * rng.choice([0.02, 0.05, 0.2, 0.6]))])

    for column in run:
        yield f"blank {column}", run.assign(**{column: run[column].mask(some())})
    yield "truncated", run[~some()]
    side = "correct" if "correct" in run else "prediction"
    yield "shuffled", run.assign(**{side: run[side].array.take(rng.permutation(N))})
    yield "repeated", pd.concat([run, run[some()]])
    yield "rescaled", run.assign(confidence=run.confidence * rng.choice([0.01, 0.7, 100]))


def repaired(task, run, damaged):
    """Every item of the sound run: wrong if its answer is lost, hidden with no confidence."""
    left = damaged[~damaged.index.duplicated()].reindex(run.index)
    lost = left.drop(columns=["id", "confidence"]).isna().any(axis=1)
    confidence = left.confidence.fillna(-1).where(~lost, run.confidence)
    if task == "judged":
        return run.assign(correct=left.correct.mask(lost, False), confidence=confidence)
    prediction = left.prediction.mask(lost, TASKS[task][3](run.truth))
    return run.assign(prediction=prediction, confidence=confidence)


def verdicts(old, new, figures, **options):
    """Checks with bars from tight to loose, around these figures of the sound run."""
    change, tables = cc.analyse_change(old, new, **options), []
    for share in (0.03, 0.08, 0.2, 0.5):
        checks = {}
        for metric, value in figures.items():
            about = change.glossary[metric]
            margin = share * (about.most or value)
            bar = {"min": value - margin} if about.better == "higher" else {"max": value + margin}
            checks[metric] = bar | {"max_drop": margin}
        tables.append(cc.check(change, {"checks": checks}))
    return pd.concat(tables), change.glossary


def assert_none_passes_wrongly(checks, glossary, sound, true, damage):
    for check in checks[checks.status == "pass"].itertuples():
        way = 1 if glossary[check.metric].better == "higher" else -1
        bar = sound[check.metric] - way * check.bar if check.rule == "max_drop" else check.bar
        assert way * (true[check.metric] - bar) >= 0, (damage, check)


def figures_of(path, metrics, **options):
    return cc.analyse(path, **options).figures().set_index("metric").value[metrics]


@pytest.mark.parametrize("ids", [True, False], ids=["with ids", "without"])
@pytest.mark.parametrize("task", TASKS)
def test_damage_never_earns_a_pass(task, ids, tmp_path):
    rng = np.random.default_rng([ids, *task.encode()])
    options, metrics, *_ = TASKS[task]
    options = options | {"task": task, "threshold": THRESHOLD}

    def saved(name, frame):
        frame.drop(columns=[] if ids else "id").to_csv(tmp_path / name, index=False)
        return tmp_path / name

    run = sound_run(task, rng)
    old = saved("old.csv", run)
    sound = figures_of(old, metrics, **options)
    undamaged = verdicts(old, old, sound, **options)[0]
    assert set(undamaged.metric[undamaged.status == "pass"]) == set(metrics)
    seen = []
    for damage, damaged in damages(run, rng):
        try:
            checks, glossary = verdicts(old, saved("new.csv", damaged), sound, **options)
        except cc.InputError:
            assert damage in ("repeated", "blank id")
            continue
        true = figures_of(saved("repaired.csv", repaired(task, run, damaged)), metrics, **options)
        assert_none_passes_wrongly(checks, glossary, sound, true, damage)
        seen += checks.status[checks.partial].tolist()
    # Partial evidence both blocks checks, and lets through those with room to spare.
    assert {"inconclusive", "pass"} <= set(seen)


@pytest.mark.parametrize("seed", range(3))
def test_damaged_speaker_turns_never_earn_a_pass(seed, tmp_path):
    rng = np.random.default_rng(seed)
    truth = pd.DataFrame({"recording": np.repeat([f"m{n}" for n in range(40)], 10)})
    truth = truth.assign(speaker=rng.choice(["a", "b"], N), start=np.arange(N) % 10 * 5.0)
    truth["end"] = truth.start + 4
    said = truth.assign(end=truth.end - rng.random(N) * 0.4, confidence=rng.random(N))
    options = {"task": "diarization", "reference": tmp_path / "truth.csv"}

    def saved(name, frame):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    whole = options | {"reference": saved("whole.csv", truth)}
    old = whole | {"run": saved("old.csv", said)}
    sound = figures_of(old, ["der"])
    lost = truth.recording.isin(rng.choice(truth.recording.unique(), rng.integers(1, 20)))
    renamed = said.assign(recording=said.recording.mask(lost, "x" + said.recording))
    true = figures_of(whole | {"run": saved("repaired.csv", said[~lost])}, ["der"])
    for damage, reference, run in [
        ("truncated reference", truth[~lost], said),
        ("both truncated", truth[~lost], said[~lost]),
        ("renamed", truth, renamed),
    ]:
        saved("truth.csv", reference)
        checks, glossary = verdicts(old, options | {"run": saved("new.csv", run)}, sound)
        assert checks.partial.all()
        assert_none_passes_wrongly(checks, glossary, sound, true, damage)
