"""`squareon video`."""

import io
import itertools
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from squareon.assessor import Assessor
from squareon.batch.formats import Format, is_compressed
from squareon.cli.options import add_assessment_options, require_extra
from squareon.cli.output import Overwrite
from squareon.core.errors import OutputError, SquareonError
from squareon.core.results import Verdict
from squareon.core.serialization import encode_json
from squareon.drawing import draw_overlay
from squareon.io.outputs import (
    lock_output_file,
    validate_distinct_outputs,
    validate_output_path,
    write_bytes_atomically,
)
from squareon.live import LiveAssessor
from squareon.tracking import Tracker, rank_frame

IMAGE_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}


@add_assessment_options
def video(
    assessor: Assessor,
    source: Annotated[str, typer.Argument(help="A video file, or a camera's number such as 0.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the JSON lines to this file.")
    ] = None,
    best: Annotated[
        Path | None, typer.Option(help="Save the best frame as this .jpg or .png.")
    ] = None,
    annotated: Annotated[
        Path | None, typer.Option(help="Save an annotated video as this .mp4 or .mkv.")
    ] = None,
    until_captured: Annotated[
        bool, typer.Option("--until-captured", help="Stop once a pass is held for a second.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Check each frame of a video or a camera. Exits 0 if the best frame passes, and 1 if not."""
    with require_extra("video"):
        from squareon.video import CONTAINER_FORMATS, VideoWriter, read_frames

    validate_distinct_outputs(output, best, annotated)
    Format.from_output_path(output, Format.JSONL)  # refuses the suffix of another format
    if output and is_compressed(output):
        raise OutputError(f"the output {output} must not end in .gz: frames are written one by one")
    for path, suffixes in ((output, None), (best, IMAGE_FORMATS), (annotated, CONTAINER_FORMATS)):
        validate_output_path(path, overwrite=overwrite, inputs=[source], suffixes=suffixes)
    is_camera = source.isdecimal() and not Path(source).exists()
    frames = read_frames(int(source) if is_camera else source)
    if (first_frame := next(frames, None)) is None:
        raise SquareonError(f"{source} has no frames")

    live_assessor, best_candidate = LiveAssessor(assessor, Tracker()), None
    with ExitStack() as stack, suppress(KeyboardInterrupt):  # Ctrl-C ends a camera's run
        stack.enter_context(lock_output_file(output))
        file = stack.enter_context(output.open("wb")) if output else sys.stdout.buffer
        video_writer = annotated and stack.enter_context(VideoWriter(annotated))
        for index, frame in enumerate(itertools.chain([first_frame], frames)):
            report, guidance = live_assessor.update(frame, frame.time_s, file=source)
            rank = rank_frame(report)
            if best_candidate is None or (
                rank < best_candidate[0] and live_assessor.verify_frame()
            ):
                best_candidate = rank, index, frame, report
            record = report.to_dict() | {"frame": index, "time_s": round(frame.time_s, 3)}
            file.write(encode_json(record | {"guidance": guidance.to_dict()}).encode() + b"\n")
            file.flush()
            if video_writer:
                video_writer.write(draw_overlay(frame, guidance.report), frame.time_s)
            if until_captured and guidance.captured:
                break
    if best_candidate is None:
        raise typer.Abort

    _, index, frame, report = best_candidate
    if best:
        # Through memory, because Pillow ignores a short write to a file.
        frame.pixels().save(image := io.BytesIO(), IMAGE_FORMATS[best.suffix.lower()], quality=95)
        write_bytes_atomically(best, image.getvalue())
    print(f"Best frame: {index}, at {frame.time_s:.2f} s: {report.verdict}.", file=sys.stderr)
    raise typer.Exit(int(report.verdict is not Verdict.PASS))
