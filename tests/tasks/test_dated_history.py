import numpy as np
import pandas as pd
import pytest

import confcal as cc

DAYS = pd.Series(pd.date_range("2023-12-20", periods=30))
PAST = np.random.default_rng(0).normal(size=30).cumsum()
RUN = pd.DataFrame({"series": ["a", "b"], "truth": 1.0, "prediction": 2.0})


def scales(history):
    return cc.regression.score(RUN, history=history)["naive_error"].tolist()


def panel(**dates):
    sides = [{"series": "a", "truth": PAST}, {"series": "b", "truth": 2 * PAST}]
    return pd.concat([pd.DataFrame(side | dates) for side in sides], ignore_index=True)


@pytest.mark.parametrize(
    "dates",
    [
        {"when": DAYS},
        {"when": DAYS.dt.date},
        {"when": DAYS.dt.strftime("%Y-%m-%dT%H:%M:%S+01:00"), "saved": "2024-05-01"},
        {"when": DAYS.dt.strftime("%d.%m.%Y")},
        {"when": DAYS.dt.strftime("%m/%d/%y")},
        {"when": DAYS.dt.strftime("%d %b %Y")},
        {"when": pd.period_range("2001Q1", periods=30, freq="Q").astype(str)},
        {"ds": np.arange(30).astype(str)},
        {"date": DAYS, "saved": DAYS[::-1].array},
    ],
)
def test_a_dated_history_is_put_in_order(dates):
    step = np.abs(np.diff(PAST)).mean()
    assert scales(panel(**dates).sample(frac=1, random_state=0)) == pytest.approx([step, 2 * step])


def test_the_dates_may_be_the_index(tmp_path):
    history = panel(when=DAYS).set_index("when").rename_axis(None).sample(frac=1, random_state=0)
    history.to_parquet(path := tmp_path / "history.parquet")
    assert scales(history) == scales(cc.read(path)) == scales(panel())


def test_a_history_in_order_may_repeat_its_dates_or_have_none():
    assert scales(panel(date=DAYS.dt.strftime("%Y-%m"))) == scales(panel(month=DAYS.dt.month))


def test_two_dates_that_disagree_need_a_telling_name():
    with pytest.raises(cc.InputError, match="in a column named date"):
        scales(panel(saved=DAYS, when=DAYS[::-1].array))


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/02/2024", "03/01/2024", "02/01/2024"], "several ways"),
        (["2024-01-02", "2024-01-01", "2024-01-02"], "dates two rows"),
        (["2024-01-02", "2024-01-01", None], "is no date"),
    ],
)
def test_a_history_with_no_one_order_is_refused(dates, message):
    with pytest.raises(cc.InputError, match=message):
        scales(pd.DataFrame({"series": "a", "date": dates, "truth": [1, 5, 2]}))
