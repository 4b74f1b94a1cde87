from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, special

from mlgeo_synth import fit_series, gnss_series, read_station


def record(seed=0, **arguments):
    return gnss_series(seed=seed, **{"postseismic_mm": 0} | arguments)[["date", "disp_mm"]]


def days(fit):
    return [(step.date - pd.Timestamp("2015-01-01")).days for step in fit.steps]


@cache
def unit_covariance(order, n, first_day):
    """From the definition: each noise is a lower-triangular filter on independent shocks."""
    lag = np.arange(3652)
    response = np.exp(special.gammaln(lag + order) - special.gammaln(lag + 1)) / special.gamma(
        order
    )
    # Column j of that filter holds the first 3652 - j terms of the response.
    variance = np.sum(np.cumsum(response**2) / 3652 - (np.cumsum(response) / 3652) ** 2)
    last = first_day + n
    rows = linalg.toeplitz(response[:last], np.zeros(last))[first_day:]
    return rows @ rows.T / variance


def dense_covariance(n, fit, first_day):
    flicker, walk = (unit_covariance(order, n, first_day) for order in (0.5, 1))
    return fit.white_mm**2 * np.eye(n) + fit.flicker_mm**2 * flicker + fit.random_walk_mm**2 * walk


@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("seed", range(3))
def test_it_matches_dense_generalised_least_squares(seed, missing):
    series = record(seed, n_years=4, eq_day=800, coseismic_mm=12)
    kept = np.random.default_rng(seed).random(len(series)) >= missing
    kept[[0, 799, 800]] = True
    fit = fit_series(series[kept])
    used = fit.series[~fit.series["outlier"]]
    day = (used["date"] - series["date"][0]).dt.days.to_numpy()
    t = day / 365.25
    seasons = [wave(2 * np.pi * k * t) for k in (1, 2) for wave in (np.sin, np.cos)]
    design = np.column_stack([t, day >= 800, np.ones_like(t), *seasons])

    def solve(first_day):
        noise = dense_covariance(len(series), fit, first_day)[np.ix_(day, day)]
        weighted = linalg.cho_solve(linalg.cho_factor(noise), design)
        covariance = np.linalg.inv(design.T @ weighted)
        return covariance @ weighted.T @ used["disp_mm"].to_numpy(), np.sqrt(np.diag(covariance))

    # At a real station the noise was under way before the record began, so the fit may not use
    # the generator's start from rest. Its sigmas are held to the solution that does.
    (velocity, step, *_), _ = solve(first_day=2000)
    _, sigma = solve(first_day=0)

    assert days(fit) == [800]
    assert fit.velocity_mm_yr == pytest.approx(velocity, abs=0.3 * sigma[0])
    assert fit.steps[0].size_mm == pytest.approx(step, abs=0.1 * sigma[1])
    assert fit.steps[0].sigma_mm == pytest.approx(sigma[1], rel=0.05)
    # It allows for a random walk too weak to estimate, so its error bar may only be wider.
    assert 0.99 < fit.velocity_sigma_mm_yr / sigma[0] < 1.3


def test_on_noise_alone_it_is_quiet_and_its_error_bars_hold():
    fits = [fit_series(record(seed)) for seed in range(60)]
    assert sum(bool(fit.steps) for fit in fits) <= 2
    assert sum(abs(f.velocity_mm_yr - 12) <= 1.96 * f.velocity_sigma_mm_yr for f in fits) >= 53
    assert np.median([[f.white_mm, f.flicker_mm] for f in fits], axis=0) == pytest.approx(
        [1, 2], rel=0.1
    )


def test_the_detectable_step_is_found_about_half_the_time():
    size = fit_series(record()).detectable_step_mm
    found = [bool(fit_series(record(s, eq_day=1700, coseismic_mm=size)).steps) for s in range(40)]
    assert 0.3 < np.mean(found) < 0.7


def test_several_steps():
    series = record(eq_day=900, coseismic_mm=20)
    series.loc[2000:, "disp_mm"] -= 12
    series.loc[3100:, "disp_mm"] += 9
    fit = fit_series(series)
    assert days(fit) == pytest.approx([900, 2000, 3100], abs=1)
    assert [step.size_mm for step in fit.steps] == pytest.approx([20, -12, 9], abs=2.5)


def test_afterslip_stays_out_of_the_velocity():
    fit = fit_series(record(eq_day=2000, coseismic_mm=400, postseismic_mm=60))
    assert days(fit) == [2000]
    assert fit.velocity_mm_yr == pytest.approx(12, abs=1)


def test_missing_days_may_be_nan_or_absent_and_rows_in_any_order():
    series = record(eq_day=2500)
    series.loc[300:700, "disp_mm"] = np.nan
    fit = fit_series(series)
    assert fit == fit_series(series.dropna().sample(frac=1, random_state=0))
    assert days(fit) == [2500]


def test_a_step_in_a_gap_is_dated_to_the_gap():
    series = record(eq_day=1520)
    (step,) = fit_series(series.drop(range(1500, 1600))).steps
    assert (step.earliest, step.latest) == (series["date"][1500], series["date"][1600])


@pytest.mark.parametrize("day", [0, 1499, 1600, 3651])
def test_an_outlier_beside_a_gap_or_an_end_is_no_step(day):
    series = record().drop(range(1500, 1600))
    series.loc[day, "disp_mm"] += 80
    assert fit_series(series).steps == []


def test_it_sees_only_the_data():
    whole = gnss_series(eq_day=1000)
    assert fit_series(whole.assign(eq_mm=0, trend_mm=0)) == fit_series(whole[["date", "disp_mm"]])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: s[:20], "needs 60 days"),
        (lambda s: s.rename(columns={"disp_mm": "east_mm"}), "date and disp_mm"),
        (lambda s: pd.concat([s, s[:1]]), "2015-01-01 has two rows"),
        (lambda s: s.assign(date=s.index), "Every date"),
        (lambda s: s.assign(disp_mm=np.inf), "infinite"),
    ],
)
def test_bad_input_is_named(spoil, message):
    with pytest.raises(ValueError, match=message):
        fit_series(spoil(record(n_years=1)))


@cache
def fit_station(folder, name, component):
    station = read_station(folder / "stations" / name)
    return fit_series(station.rename(columns={f"{component}_mm": "disp_mm"}))


def test_published_velocities(shared_data):
    for row in pd.read_csv(shared_data / "stations" / "published_velocities.csv").itertuples():
        found = fit_station(shared_data, row.file, row.component).velocity_mm_yr
        assert found == pytest.approx(row.velocity_mm_yr, abs=1), row


@pytest.mark.parametrize(
    ("station", "component", "date", "size"),
    [
        ("P570", "east", "2019-07-06", -52),
        ("P092", "north", "2019-07-06", -17),
        ("P563", "east", "2019-07-06", -6),
        ("P248", "east", "2018-10-26", 7),
    ],
)
def test_known_steps(shared_data, station, component, date, size):
    fit = fit_station(shared_data, f"position.{station}.cwu.nam14.csv", component)
    near = [step.size_mm for step in fit.steps if abs(step.date - pd.Timestamp(date)).days <= 3]
    assert sum(near) == pytest.approx(size, abs=3)


def test_a_real_outlier_is_no_step_and_a_great_earthquake_is(shared_data):
    fit = fit_station(shared_data, "position.P142.cwu.nam14.csv", "north")
    assert not [step for step in fit.steps if step.date.year == 2014]
    step = max(fit_station(shared_data, "J550.IGS08.tenv", "east").steps, key=lambda s: s.size_mm)
    assert step.earliest <= pd.Timestamp("2011-03-12") and step.latest >= pd.Timestamp("2011-03-11")
    assert step.size_mm == pytest.approx(5000, rel=0.15)
