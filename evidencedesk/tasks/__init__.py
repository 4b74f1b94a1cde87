"""Ready-made tasks. Each module has `make_task(seed)`, `task` and agents to try on it."""
