"""Calling an agent and scoring what comes back."""
