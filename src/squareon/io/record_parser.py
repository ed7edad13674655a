"""Converts the rows of a results table back to records."""

import functools
import re
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import msgspec

from squareon.core.errors import RecordError
from squareon.core.registry import CHECKS
from squareon.core.results import Advice, CheckResult, Head, Report
from squareon.core.serialization import migrate_report
from squareon.core.settings import ANGLE_NAMES, Settings, parse_range
from squareon.io.cells import unescape_cell
from squareon.io.records import (
    DETAIL_COLUMNS,
    FACE_COLUMNS,
    HEAD_COLUMNS,
    IMAGE_COLUMNS,
    ORIGIN_COLUMNS,
    OUTCOME_COLUMNS,
    RELEASED_COLUMNS,
    SETTINGS_COLUMNS,
    SETTINGS_FIELDS,
    SHOULDER_COLUMNS,
    SHOULDER_FIELDS,
    Row,
    get_columns,
)
from squareon.io.tables import TableReader
from squareon.messages import get_advice_template

_FREE_TEXT_COLUMNS = (
    *("file", "advice.text", "error", "version"),
    *("image.format", "settings.profile", "settings.ranges"),
)
_NUMBER_COLUMN = re.compile(r"(_deg|score|visibility|\.(x|y|value|error|width|height|byte_count))$")


class CsvRecordParser:
    """Converts the rows of a results table of any release. Raises `TableError`."""

    def __init__(self, table: TableReader) -> None:
        def get_index(column: str) -> int:
            """-1, the empty cell that `parse` appends, for a column that the table lacks."""
            is_absent = column not in RELEASED_COLUMNS and column not in table
            return -1 if is_absent else table.get_column_index(column)

        def create_getter(columns: Sequence[str]) -> Any:
            return itemgetter(*map(get_index, columns))

        self._get_texts = create_getter(OUTCOME_COLUMNS + ORIGIN_COLUMNS + DETAIL_COLUMNS)
        self._get_shoulders = create_getter(SHOULDER_COLUMNS)
        self._get_head = create_getter(HEAD_COLUMNS)
        self._get_settings = create_getter(SETTINGS_COLUMNS)
        self._get_image = create_getter(IMAGE_COLUMNS)
        self._get_face = create_getter(FACE_COLUMNS)
        matches = (re.fullmatch(r"checks\.(\w+)\.value", name.lower()) for name in table.header)
        # A registered check's columns may be spelled in any way that `TableReader` accepts.
        registered_ids = (check_id for check_id in CHECKS if f"checks.{check_id}.value" in table)
        check_ids = dict.fromkeys([*registered_ids, *(match[1] for match in matches if match)])
        self._check_indexes: list[Any] = [
            (
                check_id,
                *(get_index(f"checks.{check_id}.{f}") for f in CheckResult.__struct_fields__),
            )
            for check_id in check_ids
        ]
        self._text_indexes = set(map(get_index, _FREE_TEXT_COLUMNS))
        self._number_columns = {
            get_index(column): column for column in get_columns() if _NUMBER_COLUMN.search(column)
        }

    def parse(self, cells: list[str]) -> Report:
        """Raises `RecordError`."""
        try:
            return self._convert([*cells, ""])
        except (ValueError, OverflowError, msgspec.ValidationError):
            # A spreadsheet may have saved the table.
            cells = [
                cell if index in self._text_indexes else cell.strip().lower().replace(",", ".")
                for index, cell in enumerate(cells)
            ]
        try:
            return self._convert([*cells, ""])
        except (ValueError, OverflowError, msgspec.ValidationError) as error:
            for index, column in self._number_columns.items():
                if index >= 0 and not re.fullmatch(r"(-?\d+\.?\d*)?", cells[index], re.ASCII):
                    raise RecordError(f"{column} must be a number, got {cells[index]!r}") from error
            raise RecordError(str(error)) from error

    def _convert(self, cells: list[str]) -> Report:
        file, verdict, reasons, codes, texts, error, sha256, method, version, *details = (
            self._get_texts(cells)
        )
        error_code, findings, degrees, image_format = details
        schema, width, height, byte_count = self._get_image(cells)
        settings = _parse_settings(self._get_settings(cells))
        record = {
            "file": unescape_cell(file) or None,
            "sha256": sha256 or None,
            "method": method,
            "version": version,
            "settings": settings,
            "verdict": verdict,
            "reasons": reasons.split(),
            "advice": _parse_advice(codes, texts, degrees, settings.language),
            "error": unescape_cell(error) or None,
            "schema": schema or 1,
            "findings": findings.split(),
            "error_code": error_code or None,
            "checks": {
                check_id: {
                    "value": cells[value] or None,
                    "error": cells[bar] or None,
                    "verdict": cells[outcome] or None,
                }
                for check_id, value, bar, outcome in self._check_indexes
                if cells[value] or cells[outcome]
            },
        }
        if any(line := self._get_shoulders(cells)):
            shoulders: Row = {k: v or None for k, v in zip(SHOULDER_FIELDS, line, strict=False)}
            shoulders["left"], shoulders["right"] = line[-4:-2], line[-2:]
            record["shoulders"] = shoulders
        if any(head := self._get_head(cells)):
            record["head"] = {
                k: v or None for k, v in zip(Head.__struct_fields__, head, strict=True)
            }
        if width:
            record["image"] = {
                "width": width,
                "height": height,
                "format": image_format or None,
                "byte_count": byte_count or None,
            }
        if any(face := self._get_face(cells)):
            record["face"] = {
                "left_eye": face[0:2],
                "right_eye": face[2:4],
                "chin": face[4:6],
                "crown": face[6:8],
            }
        return migrate_report(msgspec.convert(record, Report, strict=False))


@functools.lru_cache(maxsize=32)
def _parse_settings(cells: tuple[str, ...]) -> Settings:
    limits = {name: cell or None for name, cell in zip(ANGLE_NAMES, cells, strict=False)}
    named_cells = zip(SETTINGS_FIELDS, cells[len(limits) :], strict=True)
    values: Row = {name: unescape_cell(cell) for name, cell in named_cells if cell}
    values["ranges"] = dict(map(parse_range, values.get("ranges", "").split()))
    values["skip"] = values.get("skip", "").split()
    values["limits"] = limits if "profile" in values or any(limits.values()) else None
    return msgspec.convert(values, Settings, strict=False)


@functools.lru_cache(maxsize=4096)
def _parse_advice(codes: str, texts: str, degrees: str, language: str) -> tuple[Advice, ...]:
    """Split the joined texts at the end of each one's message in the catalogue.

    A text that differs from its message is taken to have as many sentences as the English one.
    """
    remainder = unescape_cell(texts).strip()
    amounts = (int(amount.removesuffix(".0")) for amount in degrees.split())  # as pandas saves it
    advice, code_list = [], codes.split()
    for number, code in enumerate(code_list, 1):
        template = get_advice_template(code, language) or ""
        amount = next(amounts, None) if "{degrees}" in template else None
        text = template.replace("{degrees}", str(amount))
        if number == len(code_list):
            text = remainder
        elif not remainder.startswith(f"{text} "):
            sentence_count = (get_advice_template(code) or "").count(". ") + 1
            text = " ".join(re.split(r"(?<=\.) ", remainder)[:sentence_count])
        remainder = remainder[len(text) :].lstrip()
        advice.append(Advice(code, text, amount))
    return tuple(advice)
