import json
import resource
import signal
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from squareon import UnreadableImageError
from squareon.video import VideoWriter, read_frames

POSE = "--profile", "pose"


@pytest.fixture(scope="module")
def images():
    """A body that turns from 40° to square, and stays there."""
    with Image.open(Path(__file__).parent / "data/turning.webp") as animation:
        poses = [frame.convert("RGB") for frame in ImageSequence.Iterator(animation)]
    return poses + poses[-1:] * 15


@pytest.fixture(scope="module")
def clip(tmp_path_factory, images):
    """At 10 frames a second."""
    path = tmp_path_factory.mktemp("video") / "turning.mp4"
    with VideoWriter(path) as writer:
        for index, image in enumerate(images):
            writer.write(image, index / 10)
    return path


def encode_video(path, images, configure=lambda stream: None, codec="h264", **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 10)
        stream.codec_context.width, stream.codec_context.height = images[0].size
        configure(stream)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode(None))
    return path


def assert_shows(frame, image):
    assert frame.size == image.size
    for side in (None, 300):
        pixels = frame.pixels(side)
        assert np.abs(np.asarray(pixels, int) - image.resize(pixels.size)).mean() < 4


def test_video_writes_records_best_frame_and_annotation(clip, tmp_path, squareon, assessor):
    best, annotated = tmp_path / "best.png", tmp_path / "annotated.mp4"
    process = squareon("video", clip, "--best", best, "--annotated", annotated, *POSE)
    records = [json.loads(line) for line in process.stdout.splitlines()]
    assert process.returncode == 0
    assert [record["time_s"] for record in records] == [index / 10 for index in range(36)]
    assert records[0]["guidance"]["instruction"]["code"] == "turn_body_right"
    assert records[-1]["guidance"]["captured"]
    assert abs(assessor.assess(best).shoulders.yaw_deg) < 10
    assert len(list(read_frames(annotated))) == 36
    assert squareon("video", clip, "--best", best).returncode == 2


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_display_matrix_is_applied(degrees, is_mirrored, images, tmp_path):
    """A player rotates anticlockwise by `degrees`, and then mirrors."""
    image = images[0]
    stored = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if is_mirrored else image
    path = encode_video(
        tmp_path / "phone.mp4",
        [stored.rotate(-degrees, expand=True)],
        lambda stream: stream.set_display_rotation(degrees, hflip=is_mirrored),
    )
    assert_shows(*read_frames(path), image)


@pytest.mark.parametrize("degrees", [0, 90])
def test_pixel_aspect_ratio_is_applied(degrees, images, tmp_path):
    def configure(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(degrees)

    stored = images[0].rotate(-degrees, expand=True)
    squeezed = stored.resize((stored.width // 2, stored.height))
    assert_shows(*read_frames(encode_video(tmp_path / "a.mp4", [squeezed], configure)), images[0])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mpeg4"}),
    ],
)
def test_truncated_video_raises(name, options, images, tmp_path):
    path = encode_video(tmp_path / name, [image.reduce(4) for image in images], **options)
    assert len(list(read_frames(path))) == len(images)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(UnreadableImageError, match="truncated"):
        list(read_frames(path))


def test_audio_that_outlasts_the_video_is_no_truncation(images, tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        video, audio = container.add_stream("h264", 10), container.add_stream("pcm_s16le", 8000)
        video.codec_context.width, video.codec_context.height = images[0].size
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 40_000), np.int16), layout="mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([*video.encode(av.VideoFrame.from_image(images[0])), *video.encode(None)])
        container.mux([*audio.encode(silence), *audio.encode(None)])
    assert len(list(read_frames(tmp_path / "a.mkv"))) == 1


def test_truncated_video_exits_2_and_saves_no_picture(images, tmp_path, squareon):
    path = encode_video(tmp_path / "a.mkv", images[:20])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    process = squareon("video", path, "--best", "b.jpg", "--annotated", "c.mp4", cwd=tmp_path)
    assert process.returncode == 2
    assert "truncated" in process.stderr
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["-o", "a.mp4", "--annotated", "./a.mp4"], "two outputs name the same file"),
        (["-o", "a.csv"], "another format"),
        (["--best", "a.gif"], "must end in .jpg"),
    ],
)
def test_invalid_outputs_are_refused(options, expected_message, clip, tmp_path, squareon):
    process = squareon("video", clip, *options, cwd=tmp_path)
    assert process.returncode == 2
    assert expected_message in process.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [("--best", "a.jpg"), ("--annotated", "a.mp4")])
def test_full_disk_leaves_no_partial_output(options, images, tmp_path, squareon):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    path = encode_video(tmp_path / "short.mp4", images[:2])
    process = squareon("video", path, *options, cwd=tmp_path, preexec_fn=limit_file_size)
    assert process.returncode == 2
    assert f"cannot write {options[1]}" in process.stderr
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("source", [__file__, "missing.mp4", 99])
def test_unreadable_source_raises(source):
    with pytest.raises(UnreadableImageError):
        next(read_frames(source))
