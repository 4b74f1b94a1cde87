"""Earth signals with known truth, a reader of GNSS station files, and a reference fit."""

from importlib import import_module

_HOMES = {
    "gnss_series": "_gnss",
    "read_station": "_stations",
    "fit_series": "_fit",
    "synthetic_seismogram": "_seismic",
    "seismogram_dataset": "_seismic",
    "geochem_table": "_geochem",
    "gutenberg_richter_magnitudes": "_catalogue",
    "inject_rare_events": "_rare_events",
}


def __getattr__(name: str):  # type: ignore[no-untyped-def]
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
