"""Cells that have two readings give the right figure or stop, in every interface."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import confcal as cc
from confcal.analysis.analyse import analysed
from confcal.analysis.loading import loaded
from confcal.analysis.strays import stray_finding

ANSWERS = {
    "key": ["Am", "C"],
    "tempo": [120, 90],
    "regression": [1.5, 4.0],
    "classification": ["cat", "dog"],
    "translation": ["the tea is hot", "we love warm bread"],
}


def pairs(truth, prediction, **more):
    return pd.DataFrame({"truth": truth, "prediction": prediction, **more})


def outcomes(calls):
    return calls["outcome"].tolist()


def figure(tables, name):
    return tables["metrics"].set_index("metric")["value"][name]


@pytest.mark.parametrize("marker", ["NA", " N/A ", "NaN", "NULL", "\\N", "#REF!", "#DIV/0!"])
@pytest.mark.parametrize("task", ["classification", "translation"])
@pytest.mark.parametrize("side", ["truth", "prediction"])
def test_a_marker_stops_until_it_is_settled(task, side, marker):
    run = pairs(ANSWERS[task], ANSWERS[task])
    run.loc[1, side] = marker
    score = getattr(cc, task).score
    for options in ({}, {"ignore_case": True}, {"missing": "other"}):
        with pytest.raises(cc.InputError, match=f"row 1, column '{side}'.*missing=.*na_is_label="):
            score(run, **options)
    assert score(run, na_is_label=True)[side].notna().all()
    more = {"blank_truth": "unknown"} if task == "translation" else {}
    assert score(run, missing=marker, **more)[side].isna().tolist() == [False, True]


def test_words_that_only_resemble_a_marker_are_labels():
    labels = ["None", "Na", "na", "NAME"]
    assert set(outcomes(cc.classification.score(pairs(labels, labels)))) == {"correct"}


@pytest.mark.parametrize("task", ANSWERS)
@pytest.mark.parametrize("table", [pd.DataFrame, pl.from_pandas])
def test_every_task_reads_missing_cells_as_it_reads_blanks(task, table):
    one, other = map(str, ANSWERS[task])
    run = pairs([one, "?", other, one], [one, one, "-1.0", other], confidence=[0.9, 0.8, 0.7, -1])
    blank = pairs(
        [one, None, other, one], [one, one, None, other], confidence=[0.9, 0.8, 0.7, None]
    )
    module, before = getattr(cc, task), run.copy()
    more = {"blank_truth": "unknown"} if "blank_truth" in module.TASK.options else {}
    found = module.score(table(run), missing=["?", -1], **more)
    pd.testing.assert_frame_equal(found, module.score(blank, **more))
    pd.testing.assert_frame_equal(run, before)


@pytest.mark.parametrize("cell", [-1, -1.0, np.float32(-1), "-1.00", "-1,0", "-1.0e+00", " -1"])
def test_a_missing_number_matches_however_it_is_written(cell):
    calls = cc.calls(pd.DataFrame({"correct": [True], "confidence": [cell]}), missing="-1")
    assert calls["confidence"].isna().all()


def test_a_missing_confidence_of_zero_leaves_the_wrong_answers_wrong():
    run = pd.DataFrame({"correct": [0, 1, -1], "confidence": [0.4, 0, 0.5]})
    calls = cc.calls(run, missing=[0, -1])
    assert outcomes(calls) == ["wrong", "correct", "unjudged"]
    assert calls["confidence"].isna().tolist() == [False, True, False]


def test_a_missing_value_in_the_history_is_no_step():
    past = pd.DataFrame({"truth": [1, 3, -999, 5, 7]})
    calls = cc.regression.score(pairs([1], [2]), history=past, missing=-999)
    assert calls["naive_error"].tolist() == [2]


def test_dask_partitions_are_settled_too():
    run = pd.DataFrame({"correct": False, "prediction": ["a", "b", "NA", "c"], "confidence": 0.5})
    parts = dd.from_pandas(run, npartitions=2)
    with pytest.raises(cc.InputError, match="na_is_label="):
        cc.outcomes(cc.calls(parts))
    assert cc.outcomes(cc.calls(parts, missing="NA"))["n"].tolist() == [0, 3, 0, 1, 0, 0]


@pytest.mark.parametrize("most_rows", [1, 100])
def test_na_against_na_is_no_right_answer_in_a_file_or_a_scan(tmp_path, most_rows):
    path = tmp_path / "run.parquet"
    pairs(["a", "b", "NA", "NA"], ["a", "a", "NA", "NA"], confidence=0.5).to_parquet(path)

    def accuracy(**options):
        settings = cc.RunSettings(path, task="classification", **options)
        return figure(analysed(loaded(settings, most_rows=most_rows)), "accuracy")

    with pytest.raises(cc.InputError, match="row 3, column 'truth'"):
        accuracy()
    assert (accuracy(missing="NA"), accuracy(na_is_label=True)) == (0.5, 0.75)


def test_the_command_takes_a_negative_number_as_missing(scored):
    pairs([0, 1, -1], [0, 0, 1]).to_csv("run.csv", index=False)
    assert (
        figure(scored("run.csv", "--task", "classification", "--missing", "-1"), "accuracy") == 0.5
    )


def test_an_answer_in_a_list_of_one_is_that_answer(scored, tmp_path):
    rows = [{"truth": "A", "prediction": ["A"]}, {"truth": "B", "prediction": ["C"]}]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert figure(scored("run.jsonl", "--task", "classification"), "accuracy") == 0.5


def test_a_column_is_not_scored_against_itself():
    with pytest.raises(cc.InputError, match="both the truth and the prediction"):
        cc.classification.score(pd.DataFrame({"label": ["a"]}), truth="label", prediction="label")


class TestBlankReference:
    said = ("the tea is very hot", "we love warm bread")

    @pytest.mark.parametrize("blank", [None, "", " "])
    def test_a_table_must_say_what_it_means(self, blank):
        run = pairs([self.said[0], blank], self.said)
        with pytest.raises(cc.InputError, match=r"row 1.*blank_truth="):
            cc.translation.score(run)
        calls = cc.translation.score(run, blank_truth="unknown", min_bleu=50)
        assert outcomes(calls) == ["correct", "unjudged"]
        assert cc.translation.metrics(calls)["value"][0] == pytest.approx(100)
        assert "warm" not in set(cc.translation.ngrams(run, blank_truth="unknown")["ngram"])

    def test_a_verdict_needs_no_reference(self):
        run = pairs([self.said[0], None], self.said, correct=[True, False])
        assert outcomes(cc.translation.score(run, blank_truth="unknown")) == ["correct", "wrong"]

    def test_an_empty_line_has_nothing_to_translate(self, scored, tmp_path):
        (tmp_path / "run.txt").write_text(f"{self.said[1]}\nNA\n{self.said[0]}\n")
        (tmp_path / "ref.txt").write_text(f"\nNA\n{self.said[0]}\n")
        tables = scored("run.txt", "--reference", "ref.txt", "--task", "translation")
        assert figure(tables, "precision_1") == pytest.approx(60)


class TestBareTonics:
    @pytest.mark.parametrize(
        ("tonics", "modes"),
        [("key", "scale"), ("tonal.key_key", "tonal.key_scale"), ("guess", "guess_mode")],
    )
    def test_take_their_mode_from_the_column_named_after_them(self, tonics, modes):
        run = {
            "truth": ["Am", "C", "Em"],
            tonics: ["A", "C", None],
            modes: ["minor", "major", None],
        }
        calls = cc.key.score(pd.DataFrame(run), prediction=tonics)
        assert outcomes(calls) == ["correct", "correct", "missed"]

    def test_each_side_has_its_own_modes(self):
        run = {"true_key": ["A", "E"], "true_scale": "minor", "key": ["A", "E"]}
        run = pd.DataFrame(run).assign(scale=["major", "minor"])
        assert outcomes(cc.key.score(run, truth="true_key", prediction="key")) == [
            "wrong",
            "correct",
        ]

    @pytest.mark.parametrize("side", ["truth", "prediction"])
    @pytest.mark.parametrize("modes", [["minor", "major"], [0, 1]])
    def test_stop_beside_modes_that_could_be_either_sides(self, side, modes):
        run = pairs(["Am", "C"], ["Am", "C"], mode=modes).assign(**{side: ["A", "C"]})
        with pytest.raises(cc.InputError, match=f"column '{side}'.*bare tonics.*'mode'"):
            cc.key.score(run)

    def test_stop_where_a_tonic_has_no_mode(self):
        with pytest.raises(cc.InputError, match="row 1, column 'truth_mode'"):
            cc.key.score(pairs(["A", "C"], ["Am", "C"], truth_mode=["minor", None]))

    @pytest.mark.parametrize(
        ("keys", "modes"),
        [
            (["Am", "C"], "minor"),
            (["a", "C"], "minor"),
            (["A", "C"], "fast"),
            (["A", "C"], "major"),
        ],
    )
    def test_a_mode_column_that_changes_nothing_is_a_slice(self, keys, modes):
        assert set(outcomes(cc.key.score(pairs(keys, keys, mode=modes)))) == {"correct"}


class TestCountColumn:
    run = pairs(["cat", "cat"], ["cat", "dog"], count=[990, 10])

    @pytest.mark.parametrize("name", ["run.csv", "run.parquet"])
    def test_stops_until_it_is_named_or_dismissed(self, confcal, scored, name):
        self.run.to_csv("run.csv", index=False)
        self.run.to_parquet("run.parquet")
        command = [name, "--task", "classification"]
        status, _, err = confcal("score", *command)
        assert status and "--count count" in err
        for more, accuracy in (("count", 0.99), ("", 0.5)):
            assert figure(scored(*command, "--count", more), "accuracy") == accuracy
        assert figure(scored(*command, "--by", "count"), "accuracy") == 0.5

    @pytest.mark.parametrize("cells", [[1, 1], [0.5, 2], ["few", "many"]])
    def test_passes_where_it_could_change_nothing(self, cells):
        assert len(cc.classification.score(self.run.assign(count=cells))) == 2

    def test_may_be_the_truth(self):
        run = pd.DataFrame({"count": [3, 5], "prediction": [4, 5]})
        assert cc.regression.score(run, truth="count")["error"].tolist() == [1, 0]


class TestCase:
    @pytest.mark.parametrize(("stray", "usual"), [("Cat", ["cat", "dog"]), ("a", ["A", "B"])])
    def test_a_few_answers_in_another_case_stop(self, stray, usual):
        run = pairs(usual * 5, [stray, *(usual * 5)[1:]])
        with pytest.raises(cc.InputError, match="ignore_case="):
            cc.classification.score(run)
        assert set(outcomes(cc.classification.score(run, ignore_case=True))) == {"correct"}

    @pytest.mark.parametrize(
        ("truth", "said"),
        [(["a", "b", "A"], ["a", "b", "a"]), (["CM7", "Cm7", "DM7"], ["CM7", "Cm7", "Dm7"])],
    )
    def test_classes_that_case_tells_apart_are_scored(self, truth, said):
        calls = cc.classification.score(pairs(truth, said))
        assert outcomes(calls) == ["correct", "correct", "wrong"]


class TestInfiniteConfidence:
    @staticmethod
    def run(sign, least, n=300):
        rng = np.random.default_rng(0)
        chance = rng.random(n).round(2) + 0.01
        scores = np.where(chance < 0.15, least, np.log(chance))
        run = {"confidence": sign * scores, "correct": rng.random(n) < chance}
        return pd.DataFrame({"id": range(n), **run, "site": np.arange(n) % 2})

    @pytest.mark.parametrize("sign", [1, -1])
    def test_every_table_is_that_of_a_very_low_one(self, tmp_path, sign):
        results = []
        for least in (-np.inf, -50.5):
            self.run(sign, least).to_csv(tmp_path / "run.csv", index=False)
            options = {"min_precision": 0.3, "cost_bad": 1, "cost_lost": 1, "by": "site"}
            results.append(cc.analyse(tmp_path / "run.csv", lower_is_surer=sign < 0, **options))
        endless, low = results
        for name in set(low) - {"distribution", "findings"}:
            expected = low[name].replace(-50.5 * sign, -np.inf * sign)
            pd.testing.assert_frame_equal(endless[name], expected, obj=name)
        assert endless["distribution"]["n"].sum() == 300
        assert "Infinity" not in endless.to_json()

    def test_a_long_run_ranks_it_last(self):
        finite = self.run(1, -50.5, 300_000)
        found = cc.discrimination(cc.calls(self.run(1, -np.inf, 300_000)))["auroc"][0]
        assert found == pytest.approx(roc_auc_score(finite["correct"], finite["confidence"]))

    @pytest.mark.parametrize("sign", [1, -1])
    def test_the_surest_cannot_be_infinite(self, sign):
        calls = cc.calls(self.run(-sign, -np.inf))
        with pytest.raises(cc.InputError, match=r"row \d+.*not finite.*lower_is_surer="):
            cc.bands(calls, lower_is_surer=sign < 0)

    @pytest.mark.parametrize("sign", [1, -1])
    def test_charts_are_strict_json_and_lose_no_bin(self, sign):
        calls, how = cc.calls(self.run(sign, -np.inf)), {"lower_is_surer": sign < 0}
        for name in ("bands", "roc", "risk_coverage", "gate_sweep", "distribution"):
            more = {"threshold": -sign * np.inf} if name == "gate_sweep" else {}
            spec = getattr(cc.charts, name)(getattr(cc, name)(calls, **how), **more).to_dict()
            assert "Infinity" in json.dumps(spec, allow_nan=False)
        [bars] = spec["datasets"].values()
        assert sum(bar["n"] for bar in bars if bar["low"] < bar["high"]) == 300

    @pytest.mark.parametrize("method", ["logistic", "isotonic"])
    @pytest.mark.parametrize("sign", [1, -1])
    def test_a_map_gives_it_the_least_probability(self, tmp_path, method, sign):
        calls = cc.calls(self.run(sign, -np.inf))
        cc.recalibrate(calls, method=method, lower_is_surer=sign < 0).save(tmp_path / "map.json")
        mapped = cc.Recalibration.load(tmp_path / "map.json").apply(calls["confidence"])
        assert mapped.min() == mapped[np.isinf(calls["confidence"])].max() < 0.2

    def test_a_class_score_may_be_one(self):
        run = pd.DataFrame({"truth": ["a", "b"], "p_a": [0, -np.inf], "p_b": ["-inf", "-0,1"]})
        assert set(outcomes(cc.classification.score(run, class_scores="p_"))) == {"correct"}


def judged(confidences, right):
    return pd.DataFrame({"confidence": confidences, "correct": right})


@pytest.mark.parametrize("over", [1.0000000000000002, 1.0000001])
def test_a_probability_a_rounding_error_past_one_is_one(over):
    calls = cc.calls(judged([over, 0.95, 0.85, 0.65, 0.25], [1, 1, 0, 1, 0]))
    assert calls["confidence"][0] == 1
    assert cc.calibration(calls)["value"][0] == pytest.approx(0.30)


@pytest.mark.parametrize("scores", [[-1e-9, -2e-9, 0.0], [1.0, 1.0000001, 7.0]])
def test_scores_that_are_no_probabilities_keep_every_digit(scores):
    assert cc.calls(judged(scores, True))["confidence"].tolist() == scores


def test_the_few_values_that_switch_calibration_off_are_named(tmp_path):
    def finding(scores):
        judged(scores, True).to_csv(tmp_path / "run.csv", index=False)
        return stray_finding(loaded(cc.RunSettings(tmp_path / "run.csv")))

    found = finding([0.2, 1.3, 0.5, 0.7, -1, 0.9])
    assert "2 confidences" in found.headline and "-1.0, 1.3" in found.detail
    assert found.examples == "See rows 3, 6."
    assert finding([0.2, 0.5]) is finding([0.2, 30, 80]) is None


def test_a_map_between_very_close_confidences_gives_probabilities():
    calls = cc.calls(judged([0, 5e-324, 1e-320, 1e-310, 0.5], [0, 1, 0, 1, 1]))
    assert cc.recalibrate(calls, method="isotonic").apply(1e-315) == pytest.approx(0.5, abs=1e-4)
