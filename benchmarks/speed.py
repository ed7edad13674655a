"""squareon and the peer, alternately on one core and the same files. Linux only.

Every time includes reading and decoding, and is the best of `--rounds` rounds.
"""

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import timers
from benchmarks.harness import create_peer_parser, measure_command, run_peer
from benchmarks.inputs import HEIC_OPTIONS, InputWriter
from benchmarks.serving import start_server
from benchmarks.timers import Timing

CROP_PROFILE = "uk-passport"


class Case(NamedTuple):
    """`target` is the ratio to the peer that the project aims for."""

    name: str
    timer: Callable[[], Timing]
    target: float | None = None


class Comparison(NamedTuple):
    """Cases on the same input. `peer_timer` returns the peer's seconds for one photo."""

    input_name: str
    peer_timer: Callable[[], float] | None
    cases: list[Case]


class Row(NamedTuple):
    name: str
    peer_seconds: float | None
    timing: Timing
    target: float | None


def measure_peer(options: Namespace, mode: str, paths: list[Path]) -> float:
    result = run_peer(options, mode, paths)
    return result["seconds"] / len(result["scores"])


def create_cases(timer: Callable[..., Timing], prefix: str = "", **targets: float) -> list[Case]:
    """A case for `pose`, for the default profile, and for any other profile in `targets`."""
    return [
        Case(f"{prefix}`{profile}`", partial(timer, profile=profile), target)
        for profile, target in ({"pose": None, "portrait": None} | targets).items()
    ]


def compare_photos(
    options: Namespace, name: str, paths: list[Path], *other_cases: Case, **targets: float
) -> Comparison:
    cases = [*create_cases(partial(timers.time_assess, paths), **targets), *other_cases]
    return Comparison(name, partial(measure_peer, options, "photos", paths), cases)


def generate_comparisons(options: Namespace, inputs: InputWriter, url: str) -> Iterator[Comparison]:
    """Writes each input just before it is timed."""
    compare = partial(compare_photos, options)
    portraits = inputs.write_portraits(".jpg", quality=90)
    for name, paths in ("480 px JPEG", portraits), ("540 px JPEG", inputs.list_studio_photos()):
        other_cases = (
            *create_cases(partial(timers.time_http_assess, url, paths), "HTTP, ", pose=6),
            Case("`--method paper`", partial(timers.time_assess, paths, method="paper"), 1.5),
            Case("`check`, `pose`", partial(timers.time_check_command, paths, "pose")),
        )
        yield compare(name, paths, *other_cases, pose=8, portrait=5, icao=2.5)
    yield compare("200×250 JPEG", inputs.write_portraits(".jpg", (200, 250), quality=90))
    phone_photos = inputs.write_phone_photos(".jpg", 8, quality=92)
    yield compare("12 MP JPEG", phone_photos, pose=4)
    yield compare("48 MP JPEG", inputs.write_phone_photos(".jpg", 2, (6048, 8064), quality=92))
    yield compare("480 px PNG", inputs.write_portraits(".png"), pose=3)
    chip_photos = inputs.write_portraits(".jp2", (413, 531), quality_layers=[20])
    yield compare("413×531 JPEG 2000", chip_photos, pose=4)
    yield compare("12 MP HEIC", inputs.write_phone_photos(".heic", 2, **HEIC_OPTIONS), pose=2)
    yield compare("Nobody: a wall", inputs.write_backgrounds(), pose=3)
    yield compare("Nobody: pets and objects", inputs.write_pets_and_objects(), pose=3)

    frames = inputs.write_camera_frames()
    yield Comparison(
        "Live stream, 640×480",
        partial(measure_peer, options, "video", [frames[0].with_stem("%d")]),
        create_cases(partial(timers.time_stream, url, frames), pose=5),
    )
    clip = inputs.write_clip()
    yield Comparison(
        "1080p video",
        partial(measure_peer, options, "video", [clip]),
        create_cases(partial(timers.time_video_command, clip), pose=3),
    )
    yield Comparison(
        "Cold start",
        partial(timers.measure_seconds, partial(run_peer, options, "photos", portraits[:1])),
        create_cases(partial(timers.time_cold_check, portraits[0]), pose=4),
    )

    square_photos = inputs.write_phone_photos(".jpg", 8, (1350, 1350), quality=92)
    large_photos = inputs.write_phone_photos(".jpg", 4, (3464, 3464), quality=92)
    for name, paths in ("1350 px JPEG", square_photos), ("12 MP JPEG", large_photos):
        cases = [
            Case("Python", partial(timers.time_crop, paths, CROP_PROFILE)),
            Case("HTTP", partial(timers.time_http_crop, url, paths, CROP_PROFILE)),
            Case("`crop`, cold start", partial(timers.time_cold_crop, paths[0], CROP_PROFILE)),
        ]
        yield Comparison(name, None, cases)


def measure_rows(comparison: Comparison, round_count: int) -> list[Row]:
    input_name, peer_timer, cases = comparison
    print(f"Timing: {input_name}", file=sys.stderr, flush=True)
    rounds = [
        (peer_timer and peer_timer(), *(case.timer() for case in cases)) for _ in range(round_count)
    ]
    peer_seconds, *timings = zip(*rounds, strict=True)
    return [
        Row(
            f"{input_name}, {case.name}",
            peer_timer and min(peer_seconds),
            Timing(*map(min, zip(*case_timings, strict=True))),
            case.target,
        )
        for case, case_timings in zip(cases, timings, strict=True)
    ]


def format_row(row: Row) -> dict[str, str]:
    """The cells by column title."""
    total, decoder, networks, imports = row.timing
    floor = decoder + networks + imports
    cells = {"Path": row.name, "Time": f"{1000 * total:.1f}"}
    if row.peer_seconds:
        ratio = row.peer_seconds / total
        cells |= {"Peer": f"{1000 * row.peer_seconds:.1f}", "Ratio": f"**{ratio:.1f}×**"}
        if row.target:
            cells["Target"] = f"{row.target:g}×, {'met' if ratio >= row.target else 'missed'}"
            cells["At the floor"] = f"{row.peer_seconds / floor:.1f}×"
    parts = {"Decoder": decoder, "Networks": networks, "Imports": imports, "Rest": total - floor}
    return cells | {title: f"{1000 * value:.1f}" if value else "" for title, value in parts.items()}


def print_table(title: str, rows: list[Row]) -> None:
    cell_rows = list(map(format_row, rows))
    columns = list(cell_rows[0])
    print(f"### {title}\n\n| {' | '.join(columns)} |\n|---|" + "--:|" * (len(columns) - 1))
    for cells in cell_rows:
        print(f"| {' | '.join(cells.values())} |")
    print()


def main() -> None:
    parser = create_peer_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--count", type=int, default=50, help="the most photos of each kind")
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # every child inherits it
    with tempfile.TemporaryDirectory() as directory:
        # Both sides start from cached bytecode, as after `pip install`.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = directory
        inputs = InputWriter(options.data, Path(directory), options.count)
        with start_server() as url:
            comparisons = generate_comparisons(options, inputs, url)
            rows = [row for each in comparisons for row in measure_rows(each, options.rounds)]
        usage = measure_command("check", inputs.list_studio_photos()[0], "--profile", "icao")
    print_table("Targets", [row for row in rows if row.target])
    print_table("Other paths", [row for row in rows if row.peer_seconds and not row.target])
    print_table(f"Cropping to `{CROP_PROFILE}`", [row for row in rows if not row.peer_seconds])
    print(f"Checking one 540 px JPEG with `icao` peaks at {usage.peak_megabytes:.0f} MB of memory.")


if __name__ == "__main__":
    main()
