"""Runs that other tools recorded, read into a `Run`."""
