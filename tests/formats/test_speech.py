import json
import shutil
import subprocess

import numpy as np
import pytest
from pyannote.database.util import load_rttm

from confcal.core.errors import InputError
from confcal.formats import read, read_run
from confcal.tasks import transcription

RTTM = """;; made by hand
SPKR-INFO m.1 1 <NA> <NA> <NA> unknown ann <NA>
SPEAKER m.1 1 0.1 0.2 <NA> <NA> ann 0.9 <NA>

SPEAKER\t007 1  3 1.5 <NA> <NA> NA <NA>
"""
STM = """rec a ann 1 2 <O,F> one;tag { a\\;b / @ } (two)
rec a ann 3 4
rec a ann 5 6 IGNORE_TIME_SEGMENT_IN_SCORING
rec a ann 7 8 last
rec b bob 0 1 unheard
"""
CTM = """REC A 9 1 late 0.1
REC A 0 0.5 early -2.5
REC A * * <ALT_BEGIN>
REC A 1.2 0.2 it 0.3
REC A * * <ALT>
REC A 1.2 0.2 @
REC A * * <ALT_END>
REC A 1.9 0.4 gap 0.5
REC A 5.2 0.2 dropped 0.6
other A 0 1 stray 0.7
"""


def test_rttm_gives_speaker_turns_by_line(write, cells):
    turns = read_run(write("a.rttm", RTTM)).frame
    assert list(turns.index) == [3, 5]
    assert cells(turns) == [
        ["m.1", "ann", 0.1, 0.3, 0.9, "1", "SPEAKER"],
        ["007", "NA", 3, 4.5, None, "1", "SPEAKER"],
    ]
    assert list(read(write("none.rttm", ""))) == list(turns)


def test_rttm_agrees_with_pyannote(reference_data):
    path = reference_data / "diarization-ami" / "ref_rttm_test"
    turns = read(path, format="rttm")
    ours = (turns["end"] - turns["start"]).groupby([turns["recording"], turns["speaker"]]).sum()
    for recording, annotation in load_rttm(path).items():
        for speaker, seconds in annotation.chart():
            assert ours[recording, speaker] == pytest.approx(seconds)


def test_uem_keeps_dots_in_ids(write, cells):
    assert cells(read(write("a.uem", "m.1 1 0 9.5\n"))) == [["m.1", 0, 9.5, "1"]]


def test_ctm_words_fall_into_stm_segments_by_midpoint(write, cells):
    run = read(write("a.ctm", CTM), reference=write("a.stm", STM))
    assert cells(run[["prediction", "truth", "speaker", "alternatives", "unmatched"]]) == [
        ["stray", None, None, False, True],
        ["early { it / @ }", "one { a;b / @ } { (two) }", "ann", True, False],
        ["gap", "", "ann", False, False],
        ["late", "last", "ann", False, False],
        [None, "unheard", "bob", False, False],
    ]
    assert run["confidence"][:4].tolist() == [[0.7], [-2.5, 0.3], [0.5], [0.1]]


def test_ctm_joins_other_references_by_recording(write, cells):
    ctm = write("a.ctm", "U1 1 2 1 b\nU1 1 0 1 a\n")
    run = read(ctm, reference=write("a.trn", "(uh) a (u1)\n"), format="ctm")
    assert cells(run[["id", "prediction", "truth"]]) == [["u1", "a b", "{ (uh) } a"]]


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite, from the sctk package")
def test_words_are_placed_where_sclite_places_them(write):
    starts = np.sort(np.random.default_rng(0).choice(440, 80, replace=False)) / 10 + 0.02
    ctm = write("a.ctm", "".join(f"r a {t:.2f} 0.04 w{i}\n" for i, t in enumerate(starts)))
    stm = write("a.stm", "".join(f"r a s {4 * i + 1} {4 * i + 3} x\n" for i in range(10)))
    command = ["sctk", "sclite", "-r", stm, "stm", "-h", ctm, "ctm", "-o", "pra", "stdout"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout.lower()
    lines = [line[4:] for line in report.splitlines() if line.startswith("hyp:")]
    theirs = [" ".join(line.replace("*", "").split()) for line in lines]
    assert list(read(ctm, reference=stm)["prediction"]) == theirs


def test_nists_sample_has_a_confidence_for_every_word(reference_data):
    folder = reference_data / "asr-sctk"
    run = read(folder / "lvc_hypc.ctm", reference=folder / "lvc_ref.stm")
    words = [
        [w for w in text.split() if w not in ("{", "/", "}", "@")] for text in run["prediction"]
    ]
    assert len(run) == 61
    assert list(map(len, words)) == list(map(len, run["confidence"]))


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("a.rttm", "SPEAKER m 1 0 -1 <NA> <NA> a <NA>", "negative duration"),
        ("a.rttm", "SPEAKER m 1 x 1 <NA> <NA> a <NA>", "'x' as its onset"),
        ("a.rttm", "SPEAKER m 1 <NA> 1 <NA> <NA> a <NA>", "no onset"),
        ("a.rttm", "SPEAKR m 1 0 1 <NA> <NA> a <NA>", "RTTM type"),
        ("a.rttm", "SPEAKER m 1 0 1 a", "6 fields"),
        ("a.uem", "m 1 5 2", "ends before"),
        ("a.stm", "m 1 s 5 nan x", "'nan' as its end"),
        ("a.ctm", "m 1 0 1 two words", "'words' as its confidence"),
        ("a.ctm", "m 1 * * <ALT_BEGIN>", "no <ALT_END>"),
        ("a.ctm", "m 1 * * <ALT>", "out of place"),
        ("a.trn", "no id", "end with an id"),
        ("a.trn", "{ a / b (u)", "does not close"),
        ("a.trn", "{ a / b } } (u)", "not opened"),
        ("a.rttm", "SPEAKER m 1 0 1 <NA> <NA> Ann Lee <NA> <NA>", "no space in a name"),
    ],
)
def test_a_malformed_line_is_named(write, name, line, cause):
    with pytest.raises(InputError, match=f"{name}, line 3: .*{cause}"):
        read(write(name, f";; comment\n\n{line}\n"))


def test_turns_are_not_joined(write):
    with pytest.raises(InputError, match="task='diarization'"):
        read(write("a.rttm", RTTM), reference=write("b.rttm", RTTM))


def test_whispers_pieces_become_words_with_their_lowest_probability(samples):
    run = read(samples / "whisper_words")
    whole = json.loads((samples / "whisper_words" / "harbour.json").read_text())
    pieces = {w["word"]: w["probability"] for each in whole["segments"] for w in each["words"]}
    assert list(run["id"]) == ["harbour", "kettle"]
    assert run["prediction"][0] == whole["text"].strip()
    words = dict(zip(run["prediction"][0].split(), run["confidence"][0], strict=True))
    expected = pieces["-worn"], pieces[" 3"], pieces[" outside."]
    assert (words["well-worn"], words["3.5"], words["outside."]) == expected


def test_whisper_without_words_gives_its_log_probability(samples, write, cells):
    path = samples / "whisper_plain" / "kettle.json"
    whole = json.loads(path.read_text())
    run = read(path, reference=write("truth.txt", "Two\nlines\n"), format="whisper")
    assert cells(run[["prediction", "confidence", "truth"]]) == [
        [whole["text"].strip(), whole["segments"][0]["avg_logprob"], "Two\nlines"]
    ]


def test_whispers_windows_are_weighted_by_their_tokens(write):
    segments = [{"text": " a", "avg_logprob": -1, "tokens": [1]}]
    segments += [{"text": " b", "avg_logprob": -0.2, "tokens": [1, 2, 3]}]
    run = read(write("a.json", json.dumps({"segments": segments})), format="whisper")
    assert run["confidence"][0] == pytest.approx(-0.4)


def test_whisperx_words_have_no_spaces_and_may_have_no_score(write):
    first = {"text": "Pay 20", "words": [{"word": "Pay", "score": 0.5}, {"word": "20"}]}
    whole = {"segments": [first, {"text": "now", "words": [{"word": "now", "score": 1}]}]}
    run = read(write("a.json", json.dumps(whole | {"word_segments": []})))
    assert run["prediction"][0] == "Pay 20 now"
    np.testing.assert_array_equal(np.array(run["confidence"][0], float), [0.5, np.nan, 1])


def pieces(word, confidence, *pairs):
    return [{word: text, confidence: value} for text, value in pairs]


HI = (" Hi", 0.9), (" there.", 0.8)
FASTER = {"id": 1, "seek": 0, "text": " Hi there.", "avg_logprob": -0.3, "no_speech_prob": 0.1}
TOKENS = ("[_BEG_]", 0.1), (" Hi", 0.9), (" th", 0.8), ("ere", 0.85), (".", 0.2), ("[_TT_9]", 0.1)
STAMPED = pieces("text", "confidence", ("Hi", 0.9), ("[*]", 0), ("there", 0.8))
WHISPERS = {
    "whisper.cpp": (
        {"systeminfo": "", "transcription": [{"text": " Hi th"}, {"text": "ere."}]},
        None,
    ),
    "whisper.cpp, full": (
        {
            "systeminfo": "",
            "transcription": [{"text": " Hi there.", "tokens": pieces("text", "p", *TOKENS)}],
        },
        [0.9, 0.8],
    ),
    "whisper-timestamped": (
        {"text": " Hi there.", "segments": [FASTER | {"words": STAMPED}]},
        [0.9, 0.8],
    ),
    "faster-whisper": ([FASTER | {"words": None}], -0.3),
    "faster-whisper, words": ([FASTER | {"words": pieces("word", "probability", *HI)}], [0.9, 0.8]),
    "trimmed": (
        {"text": "Hi there.", "segments": [FASTER | {"text": "Hi"}, FASTER | {"text": "there."}]},
        -0.3,
    ),
    "WhisperX, unaligned": (
        {"segments": [FASTER | {"words": []}], "word_segments": []},
        [np.nan] * 2,
    ),
    "API": ({"text": "Hi there."}, None),
    "API, words": (
        {"task": "transcribe", "text": "Hi there.", "segments": None, "words": [{"word": "Hi"}]},
        None,
    ),
    "API, logprobs": (
        {"text": "Hi there.", "logprobs": pieces("token", "logprob", ("Hi", -1), (" there.", -2))},
        [-1, -2],
    ),
}


@pytest.mark.parametrize("tool", WHISPERS)
def test_every_whispers_json_is_recognised_and_read(write, tool):
    whole, confidence = WHISPERS[tool]
    run = read(write("a.json", json.dumps(whole)))
    assert (list(run["id"]), list(run["prediction"])) == (["a"], ["Hi there."])
    if confidence is None:
        assert "confidence" not in run
    else:
        np.testing.assert_array_equal(np.array(run["confidence"][0], float), confidence)


def test_chinese_segments_gain_no_space(write):
    segments = [{"text": text, "words": pieces("word", "score", (text, 0.5))} for text in "你好"]
    run = read(write("a.json", json.dumps({"segments": segments, "word_segments": []})))
    assert run["prediction"][0] == "你好"


def test_segments_with_a_field_of_the_users_stay_a_table(write):
    rows = [FASTER | {"id": id, "truth": "Hi"} for id in (1, 2)]
    assert list(read(write("a.json", json.dumps(rows)))["truth"]) == ["Hi", "Hi"]


@pytest.mark.parametrize(
    ("format", "line"), [("trn", "{text} (u{n})"), ("kaldi", "u{n} {text}"), ("lines", "{text}")]
)
def test_in_a_speech_format_an_empty_text_is_silence_and_na_a_word(write, format, line):
    def side(name, *texts):
        return write(name, "".join(line.format(text=t, n=n) + "\n" for n, t in enumerate(texts)))

    run = read(side("run", "uh", "NA"), reference=side("truth", "", "NA"), format=format)
    assert list(transcription.score(run)["outcome"]) == ["spurious", "correct"]


@pytest.mark.parametrize("mark", ["IGNORE_TIME_SEGMENT_IN_SCORING", "ignoretimesegmentinscoring"])
def test_both_spellings_of_the_ignore_mark_discard_a_segment(write, mark):
    stm = write("a.stm", f"f A s 0 2 hello\nf A s 2 4 {mark}\n")
    run = read(write("a.ctm", "f A 0 1 hello -inf\nf A 2 1 one -1\n"), reference=stm)
    assert (list(run["prediction"]), list(run["confidence"][0])) == (["hello"], [-np.inf])


@pytest.mark.parametrize(
    ("speakers", "refused"),
    [
        (["Speaker 1", "Speaker 2"], True),
        (["Speaker 0", "Speaker 1"], True),
        (["Host <NA>", "Guest 1", "Caller 2"], True),
        (["Speaker 1.0", "Speaker 2.0"], False),
        (["ann 1", "bo 0"], False),
        (["speech 87", "speech 92"], False),
        (["spk1 3", "spk2 5"], False),
    ],
)
def test_a_numbered_name_with_a_space_is_not_taken_for_a_confidence(write, speakers, refused):
    path = write("a.rttm", "".join(f"SPEAKER m 1 0 1 <NA> <NA> {each} <NA>\n" for each in speakers))
    if refused:
        with pytest.raises(InputError, match="space in its speaker's name"):
            read(path)
    else:
        assert list(read(path)["speaker"]) == [each.split()[0] for each in speakers]


def test_word_and_item_confidences_are_not_mixed(samples, write):
    write("out/a.json", (samples / "whisper_words" / "kettle.json").read_bytes())
    folder = write("out/b.json", (samples / "whisper_plain" / "kettle.json").read_bytes()).parent
    with pytest.raises(InputError, match=r"b\.json.*word_timestamps"):
        read(folder)


def test_tesseracts_tsv_gives_the_words_of_its_own_text_output(samples):
    folder = samples / "tesseract"
    run = read(folder, reference=folder / "*.txt", format="tesseract")
    assert list(run["id"]) == ["blank", "receipt"]
    assert list(run["prediction"]) == list(run["truth"].str.replace("\n\n", "\n"))
    assert list(map(len, run["confidence"])) == [0, 17]
    assert read(folder / "receipt.tsv")["confidence"][0][2] == 92.157494


def turn(recording, speaker, start=0):
    return f"SPEAKER {recording} 1 {start} 5 <NA> <NA> {speaker} <NA> <NA>\n"


def test_recordings_with_no_name_take_their_files(write):
    write("out/a.rttm", turn("waveform", "s"))
    path = write("out/b.rttm", turn("waveform", "s"))
    assert list(read(path.parent)["recording"]) == ["a", "b"]
    assert list(read(path)["recording"]) == ["waveform"]


def test_files_share_a_recording_only_with_a_speaker_each(write):
    write("out/a.rttm", turn("audio", "s"))
    assert len(read(write("out/b.rttm", turn("audio", "t")).parent)) == 2
    with pytest.raises(InputError, match=r"b\.rttm: names its recording 'audio', as a\.rttm"):
        read(write("out/b.rttm", turn("audio", "s", 9)).parent)


def test_a_lone_channel_matches_whatever_it_is_called(write, cells):
    words, segment = write("h.ctm", "f 1 0 1 hello\n"), "f A s 0 2 hello\n"
    joined = read(words, reference=write("r.stm", segment))
    assert cells(joined[["prediction", "truth"]]) == [["hello", "hello"]]
    with pytest.raises(InputError, match="channels of 'f' '1', but the reference calls them"):
        read(words, reference=write("r.stm", segment + "f B t 0 2 hi\n"))


def test_hugging_faces_whisper_json_is_one_item(write, cells):
    chunks = '[{"text": " the", "timestamp": [0, 1]}, {"text": " door", "timestamp": [1, 2]}]'
    path = write("a.json", f'{{"text": " the door", "chunks": {chunks}}}')
    assert cells(read(path)) == [["a", "the door"]]


def test_ctm_files_share_a_recording_only_at_different_times(write):
    write("out/a.ctm", "f 1 0 1 one\nf 1 2 1 two\n")
    assert list(read(write("out/b.ctm", "f 1 3 1 three\n").parent)["prediction"]) == [
        "one two three"
    ]
    with pytest.raises(InputError, match=r"b\.ctm: names its recording 'f', as a\.ctm"):
        read(write("out/b.ctm", "f 1 1 1 three\n").parent)
