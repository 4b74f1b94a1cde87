"""Copying, executing and checking the lessons. Use it through `evidencedesk course`."""
