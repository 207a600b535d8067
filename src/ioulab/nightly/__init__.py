"""Unattended runs: refresh, its gates and baselines, schedules, and pruning."""
