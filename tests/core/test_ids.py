import numpy as np
import pandas as pd
import pytest

from confcal.core import columns
from confcal.core.errors import InputError
from confcal.core.ids import id_labels, item_ids


@pytest.mark.parametrize(
    "ids", [["3", "3.0"], ["a", " a"], [3, "3"], [0.0, -0.0], ["caf\u00e9", "cafe\u0301"]]
)
def test_ids_repeat_where_their_labels_do(ids):
    with pytest.raises(InputError, match=r"row 1.*earlier row"):
        item_ids(pd.DataFrame({"id": ids}))


@pytest.mark.parametrize("ids", [["007", "7"], ["1.1", "1.10"], ["", " ", None], [np.nan, np.nan]])
def test_other_spellings_and_blanks_are_no_repeats(ids):
    assert len(item_ids(pd.DataFrame({"id": ids}))) == len(ids)


def test_a_key_is_the_same_only_where_every_cell_is():
    cells = ["a", "·", "a · a", "a ·", "· a", None]
    keys = pd.MultiIndex.from_product([cells, cells], names=["x", "y"]).to_frame(index=False)
    ids = item_ids(keys, ["x", "y"])
    assert (ids.nunique(), ids.isna().sum()) == (35, 1)
    with pytest.raises(InputError, match="earlier row"):
        item_ids(pd.concat([keys, keys[:1]]), ["x", "y"])


def test_only_an_id_that_was_named_must_be_there():
    frame = pd.DataFrame({"x": [1]})
    assert item_ids(frame) is None
    assert item_ids(frame, ()) is None
    with pytest.raises(InputError, match="no column 'id'"):
        item_ids(frame, "id")


@pytest.mark.parametrize("form", ["%.18e", "%e"])
def test_numbers_as_numpy_saves_them_are_the_same_labels_flags_and_ids(form):
    plain = pd.Series(["0", "1", "12", "-3", "0.5"])
    saved = pd.Series([form % float(each) for each in plain])
    assert list(columns.labels(saved)) == id_labels(saved).to_pylist() == plain.tolist()
    assert columns.flags(saved[:2]).tolist() == [0, 1]


def test_names_that_only_look_like_exponents_stay_apart():
    names = ["1e5", "100000", "12E3", "12000", "1e+05", "1.2e+04", "1.200000E+04"]
    assert list(columns.labels(pd.Series(names))) == names
