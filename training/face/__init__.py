"""Trains the face network: `python -m training.face DATA WORK`."""
