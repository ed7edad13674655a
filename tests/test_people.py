import pytest

from squareon.core.geometry import Square
from squareon.core.results import Angle
from squareon.models.people import belongs_to_person
from squareon.models.pose import PosePrediction


def create_prediction(x, y, head_yaw_error):
    unused = dict.fromkeys(PosePrediction.__dataclass_fields__)
    fields = {"face": Square(x, y, 80), "angles": {"head_yaw": Angle(0, head_yaw_error)}}
    return PosePrediction(**unused | fields)


@pytest.mark.parametrize(
    ("candidate", "expected_result"),
    [
        pytest.param(create_prediction(300, 275, 12), True, id="a print on the chest"),
        pytest.param(create_prediction(300, 275, 5.5), False, id="a child in front"),
        pytest.param(create_prediction(450, 275, 12), False, id="an unclear face to one side"),
        pytest.param(create_prediction(310, 130, 5), True, id="the same head"),
    ],
)
def test_belongs_to_person_only_for_print_or_same_head(candidate, expected_result):
    assert belongs_to_person(candidate, create_prediction(295, 120, 5)) is expected_result
