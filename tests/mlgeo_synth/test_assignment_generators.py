import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from mlgeo_synth import (
    geochem_table,
    gutenberg_richter_magnitudes,
    inject_rare_events,
    seismogram_dataset,
    synthetic_seismogram,
)

OXIDES = ["SIO2", "AL2O3", "FEO", "MGO", "CAO", "NA2O", "K2O"]


def in_a_quiet_year(**arguments):
    return inject_rare_events(arguments.pop("background", np.zeros(365)), **arguments)


@pytest.mark.parametrize(
    "values",
    [
        lambda seed: synthetic_seismogram(seed=seed)[1],
        lambda seed: seismogram_dataset(3, 3, seed=seed)[0],
        lambda seed: geochem_table(50, seed=seed)[OXIDES],
        lambda seed: gutenberg_richter_magnitudes(50, seed=seed),
        lambda seed: inject_rare_events(np.zeros(3000), seed=seed),
    ],
)
def test_the_seed_decides_everything(values):
    assert np.array_equal(values(1), values(1))
    assert not np.array_equal(values(1), values(2))


@pytest.mark.parametrize("distance_km", [10, 50, 140])
def test_s_trails_p_by_a_second_every_eight_kilometres(distance_km):
    t, trace, meta = synthetic_seismogram(distance_km=distance_km, snr=1e12)
    size = np.abs(trace) / meta["peak_amplitude"]
    assert (meta["t_s"] - meta["t_p"]) * 8.4 == pytest.approx(distance_km)
    assert 0 < t[np.argmax(size > 1e-6)] - meta["t_p"] <= 0.01
    assert 0 < t[size.argmax()] - meta["t_s"] < 0.3
    assert size.max() == pytest.approx(1)


def test_amplitude_follows_richters_definition():
    def peak(magnitude, distance_km):
        trace = synthetic_seismogram(magnitude=magnitude, distance_km=distance_km, snr=1e12)[1]
        return np.abs(trace).max()

    assert peak(3, 100) == pytest.approx(1)
    assert peak(4, 100) == pytest.approx(10)
    assert peak(3, 17) == pytest.approx(10, rel=0.05)


def test_p_rings_at_f0():
    t, trace, meta = synthetic_seismogram(distance_km=100, f0=8, snr=1e12)
    hertz, power = signal.periodogram(trace[t < meta["t_s"]], fs=100)
    assert hertz[power.argmax()] == pytest.approx(8, abs=0.2)


@pytest.mark.parametrize("colour", [0, 1, 2])
def test_noise_has_the_level_and_colour_asked_for(colour):
    records = [synthetic_seismogram(100, snr=4, noise_color=colour, seed=s) for s in range(80)]
    before_p = np.array([trace[:1500] / meta["peak_amplitude"] for _, trace, meta in records])
    assert np.sqrt(np.mean(before_p**2)) == pytest.approx(1 / 4, rel=0.05)
    hertz, power = signal.welch(before_p, fs=100, nperseg=500)
    band = (hertz > 1) & (hertz < 40)
    slope = np.polyfit(np.log(hertz[band]), np.log(power.mean(axis=0)[band]), 1)[0]
    assert slope == pytest.approx(-colour, abs=0.05)


def test_a_dataset_differs_by_its_events_and_not_by_its_background():
    traces, labels, metas = seismogram_dataset(200, 150)
    assert traces.shape == (350, 3000)
    assert labels.sum() == 200
    assert 0 < labels[:50].sum() < 50
    assert [meta["t_p"] is not None for meta in metas] == list(labels == 1)
    background = traces[:, :400].std(axis=1)
    assert stats.ks_2samp(background[labels == 1], background[labels == 0]).pvalue > 0.01
    crest = np.abs(traces).max(axis=1) / background
    assert np.median(crest[labels == 1]) > 2 * np.median(crest[labels == 0])


def test_a_short_slow_dataset_still_holds_both_phases():
    _, _, metas = seismogram_dataset(50, 0, fs=20, duration_s=5)
    assert all(0 < meta["t_p"] < meta["t_s"] < 5 for meta in metas)


def test_rocks_follow_a_differentiation_trend():
    table = geochem_table()
    assert list(table) == [*OXIDES, "density_g_cm3", "mag_susc_si", "label"]
    assert (table.drop(columns="label") > 0).all(axis=None)
    assert table[OXIDES].sum(axis=1).between(93, 100).all()
    with_silica = table.drop(columns="label").corr(method="spearman")["SIO2"]
    assert (with_silica[["FEO", "MGO", "CAO", "density_g_cm3", "mag_susc_si"]] < -0.7).all()
    assert with_silica["K2O"] > 0.7
    means = table.groupby("label").mean()
    assert 45 < means.SIO2.basalt < 52 < 57 < means.SIO2.andesite < 63 < 69 < means.SIO2.granite
    assert means.density_g_cm3.granite == pytest.approx(2.67, abs=0.05)
    assert means.density_g_cm3.basalt == pytest.approx(2.95, abs=0.05)


def test_rock_classes_are_imbalanced_and_overlap():
    table = geochem_table()
    assert table.label.value_counts(normalize=True).to_dict() == pytest.approx(
        {"granite": 0.55, "basalt": 0.30, "andesite": 0.15}, abs=0.02
    )
    features, labels = table[OXIDES].to_numpy(), table.label.to_numpy()
    assert (
        0.9 < QuadraticDiscriminantAnalysis().fit(features, labels).score(features, labels) < 0.98
    )


def test_label_noise_changes_that_share_of_labels_and_nothing_else():
    clean, noisy = geochem_table(), geochem_table(label_noise=0.2)
    assert (clean.label != noisy.label).mean() == pytest.approx(0.2, abs=0.015)
    assert clean.drop(columns="label").equals(noisy.drop(columns="label"))


@pytest.mark.parametrize(("b", "m_min", "m_max"), [(1, 1, 8), (0.6, -1, 1), (1.8, 2, 2.5)])
def test_magnitudes_follow_the_truncated_law(b, m_min, m_max):
    magnitudes = gutenberg_richter_magnitudes(20_000, b, m_min, m_max)
    beta = b * np.log(10)
    law = stats.truncexpon(beta * (m_max - m_min), loc=m_min, scale=1 / beta)
    assert stats.kstest(magnitudes, law.cdf).pvalue > 0.01
    assert m_min <= magnitudes.min() < magnitudes.max() < m_max


@pytest.mark.parametrize("samples_per_day", [1, 24])
def test_event_counts_are_poisson_at_any_sampling_rate(samples_per_day):
    two_years = np.zeros(730 * samples_per_day)
    counts = [
        inject_rare_events(two_years, samples_per_day=samples_per_day, seed=seed).event_id.max() + 1
        for seed in range(500)
    ]
    assert np.mean(counts) == pytest.approx(6, abs=0.35)
    assert np.var(counts) == pytest.approx(6, abs=1.2)


@pytest.mark.parametrize("shape", ["spike", "step", "ramp", "pulse"])
def test_labels_mark_exactly_what_was_added(shape):
    background = np.random.default_rng(0).normal(size=5000)
    kept = background.copy()
    frame = inject_rare_events(background, rate_per_year=30, shape=shape)
    assert np.array_equal(background, kept)
    added = frame.value - background
    assert ((added != 0) == frame.event).all()
    assert ((frame.event_id == -1) == (frame.event == 0)).all()
    events = frame.assign(added=added).query("event == 1").groupby("event_id")
    assert np.allclose(events.added.max(), events.amplitude.first())
    assert events.amplitude.first().between(5, 20).all()
    assert set(events.size()) == {1, 2, 3, 4, 5}
    assert (np.diff(frame.event, prepend=0) == 1).sum() == events.ngroups


def test_a_series_keeps_its_dates_and_gaps():
    series = pd.Series(0.0, index=pd.date_range("2020-01-01", periods=400))
    series.iloc[7] = np.nan
    frame = inject_rare_events(series, rate_per_year=0)
    assert frame.value.equals(series)


def test_a_record_too_short_for_its_draw_keeps_the_events_that_fit():
    for seed in range(200):
        frame = inject_rare_events(np.zeros(5), rate_per_year=45, seed=seed)
        assert (np.diff(frame.event, prepend=0) == 1).sum() == frame.event_id.max() + 1


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (synthetic_seismogram, "duration_s", 0),
        (synthetic_seismogram, "duration_s", 1e9),
        (synthetic_seismogram, "fs", 0.1),
        (synthetic_seismogram, "f0", 50),
        (synthetic_seismogram, "snr", -1),
        (synthetic_seismogram, "magnitude", 400),
        (synthetic_seismogram, "magnitude", "2"),
        (synthetic_seismogram, "distance_km", 500),
        (synthetic_seismogram, "noise_color", float("nan")),
        (synthetic_seismogram, "seed", None),
        (seismogram_dataset, "n_events", -1),
        (seismogram_dataset, "n_noise", 10**9),
        (geochem_table, "n", 2.5),
        (geochem_table, "label_noise", 10),
        (gutenberg_richter_magnitudes, "b", 0),
        (gutenberg_richter_magnitudes, "m_max", 1),
        (gutenberg_richter_magnitudes, "n", True),
        (in_a_quiet_year, "background", []),
        (in_a_quiet_year, "background", [[1, 2], [3, 4]]),
        (in_a_quiet_year, "background", ["high"]),
        (in_a_quiet_year, "rate_per_year", 300),
        (in_a_quiet_year, "duration_days", 3),
        (in_a_quiet_year, "duration_days", (0, 3)),
        (in_a_quiet_year, "duration_days", (1, 400)),
        (in_a_quiet_year, "amplitude", (20, 5)),
        (in_a_quiet_year, "shape", "wiggle"),
    ],
)
def test_nonsense_is_refused_by_name(make, name, value):
    with pytest.raises(ValueError, match=name):
        make(**{name: value})
