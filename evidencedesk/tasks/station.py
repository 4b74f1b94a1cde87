"""Another path to `evidencedesk.stations`, kept for programs that import it."""

from evidencedesk.stations import StationReport, report_station

__all__ = ["StationReport", "report_station"]
