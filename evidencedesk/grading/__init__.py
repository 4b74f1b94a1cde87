"""Grading a class. The audit is in `evidencedesk.auditing`, and imports from here too."""

from evidencedesk.auditing import Audit, Finding, audit

__all__ = ["Audit", "Finding", "audit"]
