import json

import pytest

from mlgeo_synth import gnss_series

STEPS = """\
TEST  17SEP28  2   300.0   50.0  6.4 constructed
TEST  20JUN23  1  Antenna_Type_Changed
ELSE  22MAR19  1  Antenna_Type_Changed
"""


@pytest.fixture
def station(tmp_path, monkeypatch):
    """Synthetic, with steps on 2017-09-27, 2020-06-23 and 2022-03-19."""
    monkeypatch.chdir(tmp_path)
    series = gnss_series(eq_day=1000, postseismic_mm=0)
    east = series["disp_mm"] - 15 * (series.index >= 2000) + 20 * (series.index >= 2634)
    series.assign(east_mm=east)[["date", "east_mm"]].to_csv("test.csv", index=False)
    (tmp_path / "steps.txt").write_text(STEPS)
    return tmp_path / "test.csv"


def test_it_prints_and_draws(cli, station):
    result = cli("station", station)
    assert result.code == 0
    assert "2017-09-27" in result.out
    assert station.with_name("test.csv.fit.png").read_bytes().startswith(b"\x89PNG")


def test_each_step_is_matched_with_this_stations_events(cli, station):
    result = cli("station", station, "--steps", "steps.txt", "--json", "--no-plot")
    east = json.loads(result.out)["components"]["east"]
    assert east["velocity_mm_yr"] == pytest.approx(12, abs=1)
    kinds = [[event["kind"] for event in step["matches"]] for step in east["steps"]]
    assert kinds == [["earthquake"], ["equipment"], []]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv"),
        (["test.csv", "--unit", "feet"], "m, cm or mm"),
        (["test.csv", "--steps", "test.csv"], "found no row"),
        (["test.csv", "--plot", "test.csv"], "ends in .png"),
    ],
)
def test_bad_input_is_named(cli, station, arguments, message):
    result = cli("station", *arguments)
    assert result.code == 2
    assert message in result.err


def test_a_real_antenna_change(cli, shared_data):
    folder = shared_data / "stations"
    file = folder / "position.P248.cwu.nam14.csv"
    lines = cli("station", file, "--steps", folder / "steps.txt", "--no-plot").out.splitlines()
    assert any(line.startswith("east") and "equipment 2018-10-26" in line for line in lines)
