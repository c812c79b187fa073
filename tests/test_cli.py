import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import confcal as cc

RUN = "id,truth,prediction,confidence,genre\na,Am,Am,0.9,dub\nb,C,G,0.4,dub\nc,none,D,0.2,folk\n"
KEY = ("--task", "key")


def metrics(tables):
    return tables["metrics"].set_index("metric").value


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def test_help_imports_no_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "confcal", "report", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--min-precision" in done.stdout and "Price the gate" in done.stdout
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert imported & {"cyclopts", "pandas", "numpy"} == {"cyclopts"}


@pytest.mark.parametrize(
    ("text", "options", "parts"),
    [
        (RUN, (*KEY, "--truth", "truht"), ["run.csv", "did you mean 'truth'", "'id', 'truth'"]),
        (RUN, (*KEY, "--by", "pack"), ["run.csv", "no column 'pack'", "'genre'"]),
        (RUN, (), ["--correct", "--task", "'prediction'"]),
        (RUN.replace("0.4", "high"), KEY, ["run.csv, row 3, column 'confidence'", "'high'"]),
        ("My run\n\n" + RUN.replace("C,G", "H,G"), KEY, ["row 5, column 'truth'", "'H'"]),
        (RUN.replace("none", ""), KEY, ["row 4", "--blank-truth"]),
        (RUN.replace("b,C", "a,C"), KEY, ["row 3, column 'id'"]),
        (RUN.replace("folk", ""), (*KEY, "--cluster", "genre"), ["row 4, column 'genre'"]),
        (RUN, (*KEY, "--collar", "1"), ["--collar does not apply to the key task"]),
        (RUN, ("--task", "keys"), ["did you mean 'key'"]),
        (RUN, (*KEY, "--min-precision", "90"), ["such as 0.9"]),
        (RUN, (*KEY, "--threshold", "nan"), ["finite"]),
        (RUN, (*KEY, "--bands", "0"), ["--bands"]),
        (RUN, (*KEY, "--cost-bad", "1"), ["--cost-lost"]),
        (RUN, (*KEY, "--name", "../x"), ["no slashes"]),
        (RUN, (*KEY, "--treshold", "1"), ["--treshold"]),
        (RUN, ("--task", "diarization"), ["--reference"]),
        (None, KEY, ["run.csv"]),
    ],
)
def test_bad_input_exits_2_with_one_line(confcal, text, options, parts):
    if text is not None:
        Path("run.csv").write_text(text)
    status, out, err = confcal("score", "run.csv", *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert all(part in err for part in parts), err


def test_a_report_gives_the_same_line_for_bad_input(confcal):
    Path("run.csv").write_text(RUN.replace("0.4", "high"))
    assert confcal("report", "run.csv", *KEY) == confcal("score", "run.csv", *KEY)
    assert not Path("reports").exists()


def test_the_terminal_shows_users_text_as_text(confcal):
    Path("run.csv").write_text(RUN.replace("folk", "[red]x[/]\x1b[2J"))
    status, out, _ = confcal("score", "run.csv", *KEY, "--by", "GENRE ", "--threshold", "-0.5")
    assert status == 0 and "[red]x[/]" in out and "\x1b" not in out
    assert "\n50% of tracks get the right key." in out


def test_columns_named_like_ours_stay_the_users(scored):
    Path("run.csv").write_text("correct,count,outcome,n,cluster\nyes,5,x,1,a\nno,7,y,1,a\n")
    assert scored("run.csv", "--count", "")["outcomes"].n.sum() == 2
    assert scored("run.csv", "--count", "count")["outcomes"].n.sum() == 12
    slices = scored("run.csv", "--count", "", "--by", "outcome", "--by", "n")["slice_metrics"]
    assert set(slices.iloc[:, 0]) == {"x", "y"}


def test_recalibrate_saves_a_map_that_interpolation_applies(confcal):
    status, out, _ = confcal(
        "recalibrate", cc.examples.path("classification"), "--task", "classification"
    )
    saved = json.loads(Path(out.splitlines()[-1]).read_text())
    run = cc.example("classification")
    mapped = np.interp(run.confidence, saved["confidence"], saved["probability"])
    # Each end of the map may allow for one more call than it saw.
    accuracy = (run.truth == run.prediction).mean()
    assert status == 0 and mapped.mean() == pytest.approx(accuracy, abs=1 / len(run))


def test_compare_prints_json_and_takes_a_summary_for_the_old_run(confcal):
    Path("run.csv").write_text(RUN)
    Path("old.json").write_text(confcal("score", "run.csv", *KEY, "--json")[1])
    for old, paired in (("run.csv", True), ("old.json", False)):
        row = json.loads(confcal("compare", old, "run.csv", *KEY, "--json")[1])["tables"][
            "comparison"
        ][0]
        assert (row["difference"], row["p_value"], row["paired"]) == (0, 1, paired)


def test_published_ami_ders(scored, reference_data):
    folder = reference_data / "diarization-ami"
    for system, figures in expected(folder)["systems"].items():
        options = [
            "--task",
            "diarization",
            "--reference",
            folder / "ref_rttm_test",
            "--format",
            "rttm",
        ]
        found = metrics(scored(folder / system, *options))[
            ["miss", "false_alarm", "confusion", "der"]
        ]
        assert (100 * found).round(2).tolist() == figures["published_miss_fa_conf_der_percent"]


@pytest.mark.parametrize(("name", "references"), [("A", "A"), ("B", "B"), ("all", "AB")])
def test_published_wmt22_bleu(scored, reference_data, name, references):
    folder = reference_data / "translation-wmt22-de-en"
    options = ["--task", "translation", "--format", "lines"]
    for each in references:
        options += ["--reference", folder / f"generaltest2022.de-en.ref.{each}.en"]
    for system, figures in expected(folder)["systems"].items():
        found = metrics(scored(folder / f"generaltest2022.de-en.hyp.{system}.en", *options))
        assert found["bleu"] == pytest.approx(figures[f"bleu-{name}"]["published"], abs=1e-9)


def test_published_m4_mase(scored, reference_data):
    folder = reference_data / "forecast-m4-hourly"

    def melted(name, value):
        wide = pd.read_csv(folder / name, index_col=0, skipinitialspace=True).rename_axis("id")
        return wide.stack().dropna().rename(value).reset_index(level=0).reset_index(drop=True)

    melted("Hourly-train.csv", "truth").to_csv("history.csv", index=False)
    truths = melted("Hourly-test.csv", "truth").sort_values("id", kind="stable")
    for method, figures in expected(folder)["methods"].items():
        answers = melted(f"submission-{method}.csv", "prediction").sort_values("id", kind="stable")
        truths.assign(prediction=answers.prediction.to_numpy()).to_csv("run.csv", index=False)
        options = ["--history", "history.csv", "--series", "id", "--season", "24"]
        found = metrics(scored("run.csv", "--task", "regression", *options))
        assert round(found["mase"], 3) == figures["published_mase"]


def test_published_classifier_accuracies_and_ece(scored, reference_data):
    folder = reference_data / "classifier-top1"
    for name, figures in expected(folder)["files"].items():
        columns = ["--truth", "true_label", "--prediction", "pred_label"]
        tables = scored(folder / name, "--task", "classification", *columns)
        assert metrics(tables)["accuracy"] == pytest.approx(figures["accuracy"])
        assert round(100 * tables["calibration"].value[0], 2) == figures["published_ece_percent"]


def test_published_nist_wer_and_nce(scored, reference_data):
    folder, options = reference_data / "asr-sctk", ["--task", "transcription", "--ignore-case"]
    lvc = metrics(scored(folder / "lvc_hypc.ctm", "--reference", folder / "lvc_ref.stm", *options))
    assert lvc["wer"] == pytest.approx(937 / 1779, abs=0.005)
    assert lvc["nce"] == pytest.approx(0.205, abs=0.03)
    news = [folder / "csrnab.hyp", "--reference", folder / "csrnab.ref", "--format", "trn"]
    assert metrics(scored(*news, *options))["wer"] == pytest.approx(169 / 1406, abs=0.005)


def test_published_tempo_counts(scored, reference_data):
    folder = reference_data / "tempo-aes42"
    for name, figures in expected(folder)["estimators"].items():
        columns = ["--truth", "GROUNDTRUTH", "--prediction", name]
        outcomes = scored(folder / "AES42_Tempo_2011.xlsx", "--task", "tempo", *columns)["outcomes"]
        assert outcomes.n[0] == figures["published_good"]


def test_a_threshold_that_no_logarithm_could_reach_is_refused(confcal):
    Path("run.csv").write_text("confidence,correct\n-0.1,yes\n-2,no\n")
    status, _, err = confcal("score", "run.csv", "--logprob", "--threshold", "0.9")
    assert status == 2 and "a logarithm too" in err


@pytest.mark.parametrize(("power", "said"), [(1, True), (4, False)])
def test_a_map_that_does_not_help_is_said_not_to(confcal, power, said):
    rng = np.random.default_rng(0)
    confidence = rng.random(2000)
    rows = zip(confidence, rng.random(2000) < confidence**power, strict=True)
    Path("run.csv").write_text("confidence,correct\n" + "".join(f"{x},{y}\n" for x, y in rows))
    assert ("does no worse than this map" in confcal("recalibrate", "run.csv")[1]) == said
