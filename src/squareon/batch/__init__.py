"""Runs over many files, in parallel and resumably. Start with `check_inputs`."""
