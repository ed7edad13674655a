"""The function from which OFIQ builds its mappings to 0-100."""

from squareon.models.runtime import sigmoid


def compute_ofiq_sigmoid(value: float, center: float, width: float) -> float:
    return sigmoid((value - center) / width)
