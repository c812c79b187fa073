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


MONTHS = pd.Series(pd.date_range("2020-04-01", periods=30, freq="MS"))


@pytest.mark.parametrize(
    "dates",
    [
        {"ds": MONTHS.dt.strftime("%YM%m")},
        {"when": DAYS.dt.strftime("2024-W") + pd.Series(range(1, 31)).astype(str)},
        {"ds": [f"d_{n}" for n in range(30)]},
        {"time_idx": range(30)},
    ],
)
def test_periods_and_counts_of_steps_put_a_history_in_order(dates):
    assert scales(panel(**dates).sample(frac=1, random_state=0)) == scales(panel())


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        ({"ds": MONTHS.dt.strftime("%b-%y")}, "several ways"),
        ({"t": np.arange(30) ** 2}, "may count time"),
        ({"position": range(30)}, "may count time"),
    ],
)
def test_an_unsure_order_stops_only_a_shuffled_history(dates, message):
    assert scales(panel(**dates)) == scales(panel())
    with pytest.raises(cc.InputError, match=message):
        scales(panel(**dates).sample(frac=1, random_state=0))


def test_dates_that_cannot_be_read_show_no_order():
    with pytest.raises(cc.InputError, match=r"column 'ds'.*cannot be read as dates"):
        scales(panel(ds=MONTHS.dt.strftime("%y年%m月")))


def test_other_numbers_are_no_dates():
    noise = np.random.default_rng(1).integers(10**6, size=30)
    assert scales(panel(price=noise, day=DAYS.dt.day, hour=noise % 24)) == scales(panel())


@pytest.mark.parametrize("in_order", [True, False])
def test_repeated_rows_are_named_as_the_cause(in_order):
    twice = pd.concat([panel(ds=DAYS)] * 2)
    with pytest.raises(cc.InputError, match="remove the repeated rows"):
        scales(twice.sort_values("ds") if in_order else twice)


@pytest.mark.parametrize(
    ("dates", "last"), [({"ds": DAYS}, 25), ({"time_idx": range(30)}, 25), ({}, 30)]
)
def test_a_history_is_cut_where_the_run_starts(dates, last):
    history = panel(**dates)
    run = history[np.isin(history.index % 30, range(20, last))].assign(prediction=0.0)
    scored = cc.regression.TASK.examine(run.astype("str"), history=history)
    step = np.abs(np.diff(PAST[:20])).mean()
    assert scored.calls["naive_error"].unique().tolist() == pytest.approx([step, 2 * step])
    assert any("up to where the run starts" in each.headline for each in scored.findings)


def test_a_count_of_steps_may_start_again_in_the_run():
    calls = cc.regression.score(RUN.assign(time_idx=0), history=panel(time_idx=range(30)))
    assert calls["naive_error"].tolist() == scales(panel())
