"""Records as flat rows with dotted column names, and as CSV lines."""

import functools
from collections.abc import Sequence
from typing import Any

import msgspec

from squareon.core.registry import CHECKS
from squareon.core.results import CheckResult, Face, Head, Report, Shoulders
from squareon.core.settings import ANGLE_NAMES, Settings, serialize_range
from squareon.io.cells import escape_cell, format_csv_line

Row = dict[str, Any]

_JOINTS = "left", "right"
SHOULDER_FIELDS = tuple(name for name in Shoulders.__struct_fields__ if name not in _JOINTS)
SETTINGS_FIELDS = (
    *("ignore", "threshold", "pose_model", "mirrored"),  # the released ones
    *("profile", "model", "ranges", "skip", "measure_all", "language"),
)

# The segments of a row, in order. Each holds either only text or only numbers and verdicts.
OUTCOME_COLUMNS = "file", "verdict", "reasons", "advice.code", "advice.text"
SHOULDER_COLUMNS = (
    *(f"shoulders.{name}" for name in SHOULDER_FIELDS),
    *(f"shoulders.{joint}.{axis}" for joint in _JOINTS for axis in "xy"),
)
HEAD_COLUMNS = tuple(f"head.{name}" for name in Head.__struct_fields__)
ORIGIN_COLUMNS = "error", "sha256", "method", "version"
SETTINGS_COLUMNS = (
    *(f"settings.limits.{name}" for name in ANGLE_NAMES),
    *(f"settings.{name}" for name in SETTINGS_FIELDS),
)
DETAIL_COLUMNS = "error_code", "findings", "advice.degrees", "image.format"
IMAGE_COLUMNS = "schema", "image.width", "image.height", "image.byte_count"
FACE_COLUMNS = tuple(f"face.{point}.{axis}" for point in Face.__struct_fields__ for axis in "xy")
_FIXED_COLUMNS = (
    *(OUTCOME_COLUMNS + SHOULDER_COLUMNS + HEAD_COLUMNS + ORIGIN_COLUMNS),
    *(SETTINGS_COLUMNS + DETAIL_COLUMNS + IMAGE_COLUMNS + FACE_COLUMNS),
)
RELEASED_COLUMNS = _FIXED_COLUMNS[: _FIXED_COLUMNS.index("settings.mirrored") + 1]

_encode_numbers = msgspec.json.Encoder().encode
_astuple = msgspec.structs.astuple


def get_columns() -> tuple[str, ...]:
    """The released columns, then those of schema 2, with three for each registered check."""
    return _FIXED_COLUMNS + tuple(
        f"checks.{check_id}.{name}" for check_id in CHECKS for name in CheckResult.__struct_fields__
    )


def flatten_report(report: Report) -> Row:
    """A value for each of `get_columns()`. Lists are joined with spaces."""
    outcome, pose, origin, details, numbers = _get_segments(report)
    values = *outcome, *pose, *origin, *_get_settings_values(report.settings), *details, *numbers
    return dict(zip(_get_cached_columns(len(CHECKS)), values, strict=True))


def format_csv_record(report: Report) -> str:
    """`format_csv_line` of the flattened record, several times faster."""
    outcome, pose, origin, details, numbers = _get_segments(report)
    cells = (
        escape_cell(outcome[0]),
        _format_recurring_texts(outcome[1:]),
        _format_numbers(pose),
        escape_cell(origin[0]),
        escape_cell(origin[1]),
        _format_recurring_texts(origin[2:]),
        _format_settings(report.settings),
        _format_recurring_texts(details),
        _format_numbers(numbers),
    )
    return ",".join(cells) + "\r\n"


@functools.cache
def _get_cached_columns(_check_count: int) -> tuple[str, ...]:
    return get_columns()


def _get_segments(report: Report) -> tuple[Sequence[Any], ...]:
    line, head, image, face = report.shoulders, report.head, report.image, report.face
    codes = texts = degrees = None
    if advice := report.advice:
        codes, texts = " ".join([a.code for a in advice]), " ".join([a.text for a in advice])
        degrees = " ".join([str(a.degrees) for a in advice if a.degrees is not None]) or None
    pose: tuple[Any, ...] = (None,) * len(SHOULDER_COLUMNS)
    if line:
        values = _astuple(line)
        pose = values[:-4] + values[-2:] + line.left + line.right
    pose += _astuple(head) if head else (None,) * len(HEAD_COLUMNS)
    numbers: list[Any] = [report.schema]
    numbers += (image.width, image.height, image.byte_count) if image else (None,) * 3
    numbers += face.left_eye + face.right_eye + face.chin + face.crown if face else (None,) * 8
    for result in map(report.checks.get, CHECKS):
        numbers += (None, None, None) if result is None else _astuple(result)
    return (
        (report.file, report.verdict, " ".join(report.reasons) or None, codes, texts),
        pose,
        (report.error, report.sha256, report.method, report.version),
        (report.error_code, " ".join(report.findings) or None, degrees, image and image.format),
        numbers,
    )


@functools.lru_cache(maxsize=4096)
def _format_recurring_texts(texts: Sequence[str | None]) -> str:
    return ",".join(map(escape_cell, texts))


def _format_numbers(values: Sequence[Any]) -> str:
    """Numbers, verdicts and None as CSV cells. A JSON array differs only in quotes and nulls."""
    return _encode_numbers(values).replace(b"null", b"").translate(None, b'"[]').decode()


@functools.lru_cache(maxsize=32)
def _get_settings_values(settings: Settings) -> tuple[Any, ...]:
    values = msgspec.structs.asdict(settings)
    values["ranges"] = " ".join(serialize_range(*item) for item in settings.ranges.items()) or None
    values["skip"] = " ".join(settings.skip) or None
    limits = ((settings.limits or {}).get(name) for name in ANGLE_NAMES)
    return *limits, *(values[name] for name in SETTINGS_FIELDS)


@functools.lru_cache(maxsize=32)
def _format_settings(settings: Settings) -> str:
    return format_csv_line(_get_settings_values(settings)).removesuffix("\r\n")
