"""Trains the bundled model: `python -m training DATA WORK`."""
