import numpy as np
import pandas as pd
import pytest
from scipy import linalg, signal, special

from mlgeo_synth import gnss_series

SILENT = {"white_mm": 0, "flicker_mm": 0, "random_walk_mm": 0}


def noise(seed, n_years=10, **amplitudes):
    series = gnss_series(n_years, seed=seed, **SILENT | amplitudes)
    return (
        series["disp_mm"].to_numpy()
        - series["trend_mm"].to_numpy()
        - series["seasonal_mm"].to_numpy()
    )


def test_the_parts_are_what_was_asked_for():
    series = gnss_series(4, velocity_mm_yr=-7, eq_day=500, coseismic_mm=20, **SILENT)
    assert list(series) == ["date", "disp_mm", "trend_mm", "seasonal_mm", "eq_mm"]
    assert len(series) == 1461
    assert set(series["date"].diff().dropna()) == {pd.Timedelta(days=1)}
    assert series["trend_mm"][1460] == pytest.approx(-7 * 1460 / 365.25)
    assert series["eq_mm"][[499, 500, 590]].tolist() == pytest.approx([0, 20, 20 + 10 * np.log(2)])
    assert np.allclose(series["disp_mm"], series.eval("trend_mm + seasonal_mm + eq_mm"))


def test_a_seed_fixes_the_record():
    assert gnss_series(seed=3).equals(gnss_series(seed=3))
    assert not gnss_series(seed=3).equals(gnss_series(seed=4))


@pytest.mark.parametrize(
    ("kind", "slope"), [("white_mm", 0), ("flicker_mm", -1), ("random_walk_mm", -2)]
)
def test_the_spectrum_falls_as_it_should(kind, slope):
    records = np.array([noise(seed, **{kind: 1}) for seed in range(30)])
    frequency, power = signal.welch(records, nperseg=1024)
    band = (frequency > 0.005) & (frequency < 0.1)
    fitted = np.polyfit(np.log(frequency[band]), np.log(power.mean(axis=0)[band]), 1)[0]
    assert fitted == pytest.approx(slope, abs=0.06)


@pytest.mark.parametrize("kind", SILENT)
def test_an_amplitude_is_the_scatter_of_ten_years(kind):
    variances = [noise(seed, **{kind: 2}).var() for seed in range(300)]
    assert np.sqrt(np.mean(variances)) == pytest.approx(2, rel=0.06)


def test_flicker_is_fractionally_differenced_white_noise_of_the_published_size():
    lag = np.arange(1461)
    undo = linalg.toeplitz(special.binom(0.5, lag) * (-1.0) ** lag, np.zeros(len(lag)))
    shocks = np.concatenate([undo @ noise(seed, 4, flicker_mm=2) for seed in range(20)])
    assert abs(np.corrcoef(shocks[1:], shocks[:-1])[0, 1]) < 0.02
    assert shocks.std() * 365.25**0.25 == pytest.approx(5.4, abs=0.15)


@pytest.mark.parametrize("n_years", [1, 2.5, 7])
def test_the_noise_does_not_depend_on_the_length(n_years):
    short = gnss_series(n_years, seed=9)["disp_mm"]
    assert np.allclose(short, gnss_series(30, seed=9)["disp_mm"][: len(short)])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("n_years", bad) for bad in (0, -1, 1e6, float("nan"), "ten")),
        *(("eq_day", bad) for bad in (-1, 3653, 2.5, True)),
        ("white_mm", -1),
        ("postseismic_tau_days", 0),
        ("seed", -1),
    ],
)
def test_nonsense_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        gnss_series(**{name: value})


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, -(10**400)], ids=range(4))
def test_a_number_that_is_not_finite_is_called_so(value):
    with pytest.raises(ValueError, match="velocity_mm_yr must be a finite number"):
        gnss_series(velocity_mm_yr=value)
