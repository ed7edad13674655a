import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from squareon import Assessor

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="session")
def assessor():
    return Assessor()


@pytest.fixture
def small_chunks(monkeypatch):
    """Splits a results file every few records, and sends all but the first chunks to workers."""
    monkeypatch.setattr("squareon.batch.chunks.CHUNK_BYTES", 4000)
    monkeypatch.setattr("squareon.batch.pool.POOL_START_SECONDS", -1)


@pytest.fixture(scope="session")
def squareon():
    """Runs the real command, and returns the completed process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "squareon", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    return run
