"""Evaluate agents with numbers that do not flatter."""
