"""The lessons' helpers. `evidencedesk course` copies and runs the lessons themselves."""

from evidencedesk.course._feedback import check, expect, solution
from evidencedesk.course._health import diagnose as diagnose
from evidencedesk.course._lessons import copy_lessons as copy_lessons
from evidencedesk.course._report_frame import show_report
from evidencedesk.course._running import record_again as record_again
from evidencedesk.course._running import run_lessons as run_lessons

__all__ = ["check", "expect", "show_report", "solution"]
