"""Whatever a file holds, reading it gives a table or our own one-line error."""

import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from confcal.core.errors import InputError
from confcal.formats import read
from confcal.formats.tesseract import HEADER as TESSERACT

fuzzing = settings(
    derandomize=True,
    deadline=None,
    max_examples=int(os.environ.get("CONFCAL_FUZZ_EXAMPLES", 30)),
    suppress_health_check=list(HealthCheck),
)
TABLE = 'id,truth,prediction,confidence\nu,a,"b,c",0.5\nv,NA,,1\n'
VALID = {
    "csv": TABLE,
    "tsv": TABLE.replace(",", "\t"),
    "jsonl": '{"id": "u", "truth": "a"}\n{"id": "v", "confidence": [0.5]}\n',
    "rttm": "SPEAKER u 1 0.5 2 <NA> <NA> a 0.5 <NA>\n" * 2,
    "uem": "u 1 0 5\n",
    "ctm": "u 1 * * <ALT_BEGIN>\nu 1 0 1 a 0.5\nu 1 * * <ALT>\nu 1 * * <ALT_END>\nu 1 2 1 b\n",
    "stm": "u 1 s 0 5 <O> a { b / @ }\nu 1 s 5 6\n",
    "trn": "a { b / @ } (c) (u)\n(v)\n",
    "kaldi": "u a b\nv\n",
    "lines": "a\nb\n",
    "tesseract": TESSERACT.replace(" ", "\t") + "\n5" + "\t1" * 9 + "\t96.5\ta\n",
}
PIECES = [*' \t\n\r",;|{}/()@*-.\\é\ufeff\u2028', "", "1e999", "1e308", "nan", "sep=", "id", "<NA>"]
edits = st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), st.sampled_from(PIECES)))
keys = st.sampled_from(["id", "truth", "segments", "text", "words", "word", "probability", "0"])
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(" a", max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


def damaged(text, changes):
    for at, length, piece in changes[:4]:
        at = len(text) * at // 99
        text = text[:at] + piece + text[at + (length if length > 90 else length % 3) :]
    return text


def assert_table_or_error(path, **options):
    try:
        assert read(path, **options).index.is_unique
    except InputError as error:
        assert error.file is not None
        assert "\n" not in str(error)


@pytest.mark.parametrize("format", VALID)
@fuzzing
@given(changes=edits, other=st.sampled_from(["csv", "stm", "trn", "lines", "ctm"]))
def test_a_damaged_file_alone_or_in_a_join(write, format, changes, other):
    path, whole = write("one", damaged(VALID[format], changes)), write("other", VALID[other])
    assert_table_or_error(path, format=format)
    assert_table_or_error(path, format=format, reference=whole, reference_format=other)
    assert_table_or_error(whole, format=other, reference=path, reference_format=format)


@fuzzing
@given(documents, documents)
def test_any_json(write, one, other):
    assert_table_or_error(write("a.json", json.dumps(one)))
    records = [{"id": "u", "truth": one, "more": other}, {"id": other, "more": one}]
    path = write("a.json", json.dumps(records))
    assert_table_or_error(path, reference=path)
    words = [{"word": " a", "probability": one}, other]
    for segment in ({"text": " a", "words": words}, {"text": one, "avg_logprob": other}):
        assert_table_or_error(
            write("a.json", json.dumps({"segments": [segment]})), format="whisper"
        )
