import pytest

from squareon import Assessor


@pytest.fixture(scope="session")
def pose_assessor():
    return Assessor(profile="pose")


@pytest.fixture(scope="session")
def square(samples):
    """The bytes of a photo that passes."""
    return (samples / "square.jpg").read_bytes()


@pytest.fixture(scope="session")
def turned(samples):
    """The bytes of a photo that fails."""
    return (samples / "body_turned.jpg").read_bytes()
