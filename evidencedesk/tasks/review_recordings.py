"""Another path to `evidencedesk.course.recordings`, kept for programs that import it."""

from evidencedesk.course.recordings import JUDGE, REVIEWS

__all__ = ["JUDGE", "REVIEWS"]
