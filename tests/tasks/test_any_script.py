"""A transcription report shows each error, whatever the script and however long the text."""

import pandas as pd
import pytest

import confcal as cc


def analysed(truth, prediction, **more):
    options = more.pop("options", {})
    run = pd.DataFrame({"truth": truth, "prediction": prediction, **more})
    return cc.analyse(run, task="transcription", **options)


def test_text_with_no_spaces_is_headlined_and_aligned_by_character():
    truths = [f"{n}号请把门打开" for n in range(10)] + ["今天天气很好我们去公园"]
    predictions = [text[:-1] + "凯" for text in truths[:10]] + ["明天天汽很好他们去公园"]
    result = analysed(truths, predictions)
    # 10 + 3 of 70 + 11 characters.
    assert "There are 16.0 errors for every 100 characters." in set(result["findings"].headline)
    assert result["substitutions"].iloc[0].tolist() == ["开", "凯", 10]
    worst = result["alignment"].query("id == '10'")
    assert worst.index[0] == 0
    assert worst.query("op != 'correct'").truth.tolist() == ["今", "气", "我"]


def test_marks_stay_on_their_letters_and_latin_words_stay_whole():
    result = analysed(["ที่นี่ iPhone好用"], ["ที่นี iPad好用"], confidence=[[0.2, 0.9]])
    assert result["alignment"].truth.tolist() == ["ที่", "นี่", "iPhone", "好", "用"]
    assert result["alignment"].confidence.tolist() == [0.2, 0.2, 0.9, 0.9, 0.9]


def test_a_little_chinese_leaves_an_english_run_headlined_in_words():
    result = analysed(["open the red door", "谢谢"], ["open the bed door", "谢谢"])
    assert "There are 20.0 errors for every 100 words." in set(result["findings"].headline)


@pytest.mark.parametrize("filler", ["д", "x", "한"])
@pytest.mark.parametrize(("before", "after"), [(0, 400), (9, 9), (200, 200), (400, 0)])
def test_shortening_keeps_the_error(filler, before, after):
    truth, prediction = ([filler * before + middle + filler * after] for middle in "ие")
    result = analysed(truth, prediction, confidence=0.5)
    for name in ("substitutions", "alignment", "mistakes"):
        [[true, predicted]] = result[name][["truth", "prediction"]].to_numpy()
        assert "и" in true and "е" in predicted and len(true) <= 160


def test_two_pairs_that_are_cut_alike_stay_two():
    stems = [first + "x" * 50 for first in "ab"]
    result = analysed([x + "1" for x in stems], [x + "2" for x in stems])
    assert len(result["substitutions"].drop_duplicates()) == 2


def test_two_ids_with_one_file_name_stay_apart():
    ids = ["/data/spk1/utt1.wav", "/data/spk2/utt1.wav", "/data/spk3/utt2.wav"]
    result = analysed(["a"] * 3, ["b"] * 3, id=ids, confidence=0.5)
    for name in ("alignment", "mistakes"):
        assert sorted(result[name].id) == ["spk1/utt1.wav", "spk2/utt1.wav", "utt2.wav"]


def test_an_option_that_was_given_is_not_advised():
    result = analysed(["A B C"], ["a b d"], options={"ignore_case": True})
    assert not result["findings"].text.str.contains("--ignore-case").any()
