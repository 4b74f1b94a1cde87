"""The record: tasks, steps, trials and runs, and how they are stored."""
