"""Testing an eval set, and grading a class's."""

from evidencedesk.grading._audit import Audit, Finding, audit

__all__ = ["Audit", "Finding", "audit"]
