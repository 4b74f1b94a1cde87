"""Rates, intervals and tests. The case, never the trial, is the unit."""
