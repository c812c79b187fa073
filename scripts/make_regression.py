# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy==2.4.6", "scikit-learn==1.9.1"]
# ///
"""Forecast simulated daily series one day ahead with a random forest."""

import numpy as np
from example_files import EXAMPLES, write_csv
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestRegressor

SEED = 1
SERIES = 20
SEASON = 7
LAGS = 2 * SEASON
HISTORY_DAYS = 26 * SEASON
FORECAST_DAYS = 8 * SEASON


def simulate(rng: np.random.Generator) -> NDArray[np.float64]:
    """Return a series near 100 with a weekly shape, a drifting level, and calm and rough spells."""
    days = HISTORY_DAYS + FORECAST_DAYS
    week = rng.normal(0, rng.uniform(4, 10), SEASON)
    level = rng.uniform(90, 110) + np.cumsum(rng.normal(0, 0.3, days))
    # Spells outlast the lags, which gives the forest some way to know when it is unsure.
    rough = np.cumsum(rng.random(days) < 0.02) % 2 == 1
    noise = rng.normal(0, rng.uniform(1, 3.5) * np.where(rough, 3, 1))
    return (level + np.resize(week, days) + noise).round(2)


def main() -> None:
    """Write regression.csv and regression-history.csv."""
    rng = np.random.default_rng(SEED)
    values = np.array([simulate(rng) for _ in range(SERIES)])
    names = [f"shop-{number + 1:02d}" for number in range(SERIES)]

    windows = sliding_window_view(values, LAGS + 1, axis=1)
    # Trees cannot extrapolate, so they model departures from the recent mean.
    recent = windows[..., :-1].mean(axis=-1, keepdims=True)
    centred = windows - recent
    train = centred[:, :-FORECAST_DAYS].reshape(-1, LAGS + 1)
    forest = RandomForestRegressor(100, min_samples_leaf=3, max_features=0.5, random_state=SEED)
    forest.fit(train[:, :-1], train[:, -1])

    rows = []
    for series, name in enumerate(names):
        lags = centred[series, -FORECAST_DAYS:, :-1]
        votes = np.array([tree.predict(lags) for tree in forest.estimators_])
        forecasts = votes.mean(axis=0) + recent[series, -FORECAST_DAYS:, 0]
        for ahead, (forecast, spread) in enumerate(zip(forecasts, votes.std(axis=0), strict=True)):
            day = HISTORY_DAYS + ahead
            rows.append(
                {
                    "id": f"{name}-day-{day + 1}",
                    "series": name,
                    "truth": values[series, day],
                    "prediction": round(forecast, 2),
                    "confidence": round(spread, 4),
                }
            )
    history = [
        {"series": name, "truth": value}
        for name, series in zip(names, values, strict=True)
        for value in series[:HISTORY_DAYS]
    ]
    write_csv(EXAMPLES / "regression.csv", rows)
    write_csv(EXAMPLES / "regression-history.csv", history)


if __name__ == "__main__":
    main()
