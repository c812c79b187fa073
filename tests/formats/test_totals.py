import numpy as np
import pandas as pd
import pytest

from confcal import InputError
from confcal.formats import read

ITEMS = [(f"i{n}", 100 + 7 * n, 101.5 + 5 * n) for n in range(6)]


def summed(label, rows, by=1):
    return (label, *(round(sum(row[i] for row in rows) / by, 2) for i in (1, 2)))


def table(rows):
    return pd.DataFrame(rows, columns=["id", "truth", "prediction"])


@pytest.fixture(params=["csv", "xlsx", "parquet"])
def saved(request, tmp_path):
    def save(frame):
        path = tmp_path / f"run.{request.param}"
        getattr(frame, f"to_{request.param.replace('xlsx', 'excel')}")(path, index=False)
        return path

    return save


@pytest.mark.parametrize("place", [0, 3, 6])
@pytest.mark.parametrize(("label", "by"), [("Total", 1), (None, 1), ("Summe:", 1), ("Average", 6)])
def test_a_summary_row_stops_the_run_wherever_it_is(saved, place, label, by):
    rows = [*ITEMS[:place], summed(label, ITEMS, by), *ITEMS[place:]]
    path = saved(table(rows))
    row = place + (1 if path.suffix == ".parquet" else 2)
    with pytest.raises(InputError, match=f"row {row}: looks like a summary"):
        read(path)


@pytest.mark.parametrize("labels", [("north total", "south total"), (None, None)])
def test_subtotals_stop_the_run(saved, labels):
    north, south = ITEMS[:3], ITEMS[3:]
    with pytest.raises(InputError, match="looks like a summary"):
        read(saved(table([*north, summed(labels[0], north), *south, summed(labels[1], south)])))


def test_a_sum_is_found_where_no_column_names_the_rows(saved):
    with pytest.raises(InputError, match="looks like a summary"):
        read(saved(table([*ITEMS, summed(None, ITEMS)]).drop(columns="id")))


@pytest.mark.parametrize(
    "rows",
    [
        [*ITEMS, summed("i6", ITEMS)],
        [*ITEMS[:3], ("total", 3, 4), *ITEMS[3:]],
        [*ITEMS, (None, 3, 4)],
        [("a", 1, 1), ("b", 2, 2), (None, 3, 3)],
        [("a", 1, 2), ("b", -3, -4), ("c", 2, 2), (None, 0, 0)],
    ],
)
def test_an_item_that_only_resembles_a_sum_is_read(saved, rows):
    assert len(read(saved(table(rows)))) == len(rows)


def test_small_counts_that_add_up_by_chance_are_read(write):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.choice([1, 6], (5000, 1)), (5000, 2))
    frame = pd.DataFrame(counts, columns=["truth", "prediction"])
    assert len(read(write("run.csv", frame.to_csv(index=False)))) == 5000
    frame.insert(0, "field", rng.choice(np.array(["total", "tax", "mean", None]), 5000))
    assert len(read(write("run.csv", frame.to_csv(index=False)))) == 5000


@pytest.mark.parametrize("how", ["mean", "sum", "median"])
def test_a_pivot_tables_margin_stops_the_run(saved, how):
    sales = table([*ITEMS, ("i0", 3, 4)])
    pivot = sales.pivot_table(index="id", aggfunc=how, margins=True)
    with pytest.raises(InputError, match=r"looks like a summary \('All'\)"):
        read(saved(pivot.reset_index()))


def test_a_row_of_means_named_all_is_found_among_the_items(saved):
    with pytest.raises(InputError, match="looks like a summary"):
        read(saved(table([summed("All", ITEMS, 6), *ITEMS])))
