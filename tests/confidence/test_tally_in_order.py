"""A tally's table is read without a sort while it is in order, and gives the same either way."""

import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.core.calls import OUTCOMES


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("digits", [1, 12])
@pytest.mark.parametrize("n", [0, 1, 300])
def test_the_order_of_a_tallys_rows_is_irrelevant(n, digits, lower):
    rng = np.random.default_rng(n)
    confidence = np.where(rng.random(n) < 0.1, np.nan, rng.random(n).round(digits))
    calls = pd.DataFrame({"confidence": confidence, "outcome": rng.choice(OUTCOMES, n)})
    tally = cc.tally(calls, lower_is_surer=lower)
    for table in (cc.discrimination, cc.bands, cc.gate_sweep, cc.calibration):
        expected = table(calls, lower_is_surer=lower)
        for given in (tally, tally[::-1]):
            pd.testing.assert_frame_equal(table(given), expected)


def test_a_negative_count_still_stops():
    tally = cc.tally({"confidence": [0.1, 0.2], "outcome": ["correct", "wrong"]})
    with pytest.raises(cc.InputError, match="is not a count"):
        cc.bands(tally.assign(wrong=[0, -1]))
