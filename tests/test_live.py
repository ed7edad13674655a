from unittest import mock

import pytest
from PIL import Image

from squareon import Assessor, Limits, Reason, Tracker, Verdict
from squareon.io.images import Photo
from squareon.live import SEARCH_INTERVAL_SECONDS, LiveAssessor
from squareon.models import people

FRAME_SECONDS = 1 / 16


@pytest.fixture
def create_frame(samples):
    def create(*names):
        """The samples side by side, in a frame that has room for two."""
        frame = Image.new("RGB", (800, 500), "grey")
        for index, name in enumerate(names):
            with Image.open(samples / f"{name}.jpg") as image:
                frame.paste(image, (400 * index, 0))
        return Photo(frame)

    return create


def process_frames(frames, **options):
    live_assessor = LiveAssessor(Assessor(profile="pose", **options), Tracker())
    return [live_assessor.update(frame, n * FRAME_SECONDS) for n, frame in enumerate(frames)]


def test_frames_between_searches_skip_detector_and_match_photo(create_frame):
    frame = create_frame("body_turned")
    with mock.patch.object(people, "detect_heads", wraps=people.detect_heads) as detect_heads:
        results = process_frames([frame] * 11)
    assert detect_heads.call_count == 3
    expected = Assessor(profile="pose").assess(frame)
    for report, _ in results:
        assert report == expected


def test_second_person_is_reported_within_search_interval(create_frame):
    frames = [create_frame("body_turned"), *[create_frame("body_turned", "square")] * 8]
    for index, (report, _) in enumerate(process_frames(frames)):
        if index * FRAME_SECONDS >= SEARCH_INTERVAL_SECONDS:
            assert report.findings == (Reason.SEVERAL_PEOPLE,)


def test_departure_is_reported_at_once(create_frame):
    _, (report, _) = process_frames([create_frame("square"), create_frame()])
    assert report.findings == (Reason.NO_PERSON,)


@pytest.mark.parametrize(("names", "expected_result"), [((), True), (("passport",), False)])
def test_better_frame_is_best_only_without_second_person(create_frame, names, expected_result):
    frames = create_frame("body_turned"), create_frame("square", *names)
    _, (report, guidance) = process_frames(frames, limits=Limits(shoulder_yaw=80, head_yaw=80))
    assert report.verdict is Verdict.PASS
    assert guidance.is_best is expected_result


def test_paper_method_measures_every_frame_as_photo(create_frame):
    frame, assessor = create_frame("square"), Assessor(method="paper")
    live_assessor = LiveAssessor(assessor, Tracker())
    for time_s in (0, FRAME_SECONDS):
        assert live_assessor.update(frame, time_s)[0] == assessor.assess(frame)
