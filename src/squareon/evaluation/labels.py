"""Reads a table of labels or known angles, and groups its rows by photo."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from squareon.core.errors import TableError
from squareon.core.settings import ANGLE_NAMES
from squareon.evaluation.arrays import Floats
from squareon.evaluation.raters import consensus
from squareon.evaluation.table import Table

_LABEL_WORDS = dict.fromkeys(["yes", "y", "true", "pass"], 1.0) | dict.fromkeys(
    ["no", "n", "false", "fail"], 0.0
)


@dataclass(frozen=True, slots=True, kw_only=True)
class LabelRow:
    index: int
    line_number: int
    file: str
    sha256: str
    rater: str
    group: str
    ratings: tuple[float, ...]
    true_angles: dict[str, float]

    @property
    def is_labeled(self) -> bool:
        return bool(self.ratings or self.true_angles)


@dataclass(frozen=True, slots=True)
class LabeledPhoto:
    """A photo's rows, one for each rater. `index` is its index in every `Measure`."""

    index: int
    rows: list[LabelRow]

    @property
    def ratings(self) -> list[float]:
        return [rating for row in self.rows for rating in row.ratings]

    @property
    def label(self) -> float:
        """The mean rating, or NaN if the photo has only known angles."""
        return consensus(ratings) if (ratings := self.ratings) else math.nan

    @property
    def sha256(self) -> str:
        return max(row.sha256 for row in self.rows)

    def get_true_angle(self, name: str) -> float:
        return next((r.true_angles[name] for r in self.rows if name in r.true_angles), math.nan)


class LabelTable:
    """`photos` are those with a label or a known angle. Raises `TableError`.

    `measure_columns` are kept in `table`, for `sources` to read.
    `invert_labels` replaces each label with 1 − label.
    """

    def __init__(
        self,
        path: Path,
        *,
        label_columns: Sequence[str] = (),
        measure_columns: Collection[str] = (),
        group_column: str | None = None,
        read_angles: bool = True,
        invert_labels: bool = False,
    ) -> None:
        named_columns = [*label_columns, *measure_columns, *filter(None, [group_column])]
        columns = ["file", "rater", "label", "sha256", *ANGLE_NAMES, *named_columns]
        self.table = table = Table(path, columns)
        self.angle_names = [name for name in ANGLE_NAMES if read_angles and name in table]
        if not label_columns and ("label" in table or not self.angle_names):
            label_columns = ["label"]
        self.rows = self._read_rows(label_columns, group_column, invert_labels)
        row_groups = self._group_by_photo() if "rater" in table else [[row] for row in self.rows]
        labeled = (rows for rows in row_groups if any(row.is_labeled for row in rows))
        self.photos = [LabeledPhoto(index, rows) for index, rows in enumerate(labeled)]
        if not self.photos:
            raise TableError(f"{path} has no row with a label or a known angle")
        if "rater" in table:
            self._reject_conflicts()

    def get_file_names(self) -> list[str]:
        """Each photo's name. Raises `TableError` if one is empty."""
        self.table.get_file_names()  # raises if there is no such column
        for photo in self.photos:
            if not photo.rows[0].file:
                raise self.table.create_error(photo.rows[0].index, "'file' is empty")
        return [photo.rows[0].file for photo in self.photos]

    def merge_rows(self, values: Floats, name: str) -> Floats:
        """One value for each photo from one for each row. Raises `TableError` if they conflict."""
        merged, row_values = np.full(len(self.photos), np.nan), values.tolist()
        for photo in self.photos:
            rows = [row for row in photo.rows if not math.isnan(row_values[row.index])]
            for row in rows:
                if row_values[row.index] != row_values[rows[0].index]:
                    raise self._create_conflict_error(row, rows[0], name)
                merged[photo.index] = row_values[row.index]
        return merged

    def split_by_group(self) -> dict[str, list[LabeledPhoto]]:
        """Each group's photos, with only that group's rows."""
        groups = defaultdict(list)
        for photo in self.photos:
            for group in {row.group for row in photo.rows if row.is_labeled}:
                groups[group].append(
                    replace(photo, rows=[r for r in photo.rows if r.group == group])
                )
        return dict(sorted(groups.items()))

    def _read_rows(
        self, label_columns: Sequence[str], group_column: str | None, invert_labels: bool
    ) -> list[LabelRow]:
        table = self.table
        blank = [""] * len(table.line_numbers)
        labels = [
            table.get_numbers(column, 0, 1, words=_LABEL_WORDS, hint="; yes and no are valid too")
            for column in dict.fromkeys(label_columns)
        ]
        ratings = [((1 - v).round(12) if invert_labels else v).tolist() for v in labels]
        angles = {name: table.get_numbers(name, -360, 360).tolist() for name in self.angle_names}
        files = table.get_file_names() if "file" in table or "rater" in table else blank
        hashes = table.get_texts("sha256") if "sha256" in table else blank
        raters = _unify_spelling(table.get_texts("rater")) if "rater" in table else blank
        groups = _unify_spelling(table.get_texts(group_column)) if group_column else blank
        return [
            LabelRow(
                index=i,
                line_number=line_number,
                file=files[i],
                sha256=hashes[i].lower(),
                rater=raters[i],
                group=groups[i],
                ratings=tuple(values[i] for values in ratings if not math.isnan(values[i])),
                true_angles={name: v[i] for name, v in angles.items() if not math.isnan(v[i])},
            )
            for i, line_number in enumerate(table.line_numbers)
        ]

    def _group_by_photo(self) -> Iterable[list[LabelRow]]:
        """By SHA-256 where the table has one, and else by name."""
        hashes = {normalize("NFKC", row.file): row.sha256 for row in self.rows if row.sha256}
        photos = defaultdict(list)
        for row in self.rows:
            if row.is_labeled and not row.file:
                raise self.table.create_error(row.index, "'file' is empty")
            name = normalize("NFKC", row.file)
            photos[row.sha256 or hashes.get(name, name)].append(row)
        return photos.values()

    def _reject_conflicts(self) -> None:
        """A file has one rating from each rater, and a photo one value of each angle."""
        for photo in self.photos:
            first_rows: dict[tuple[str, str], LabelRow] = {}
            for row in filter(lambda row: row.ratings, photo.rows):
                first_row = first_rows.setdefault((normalize("NFKC", row.file), row.rater), row)
                if first_row is not row:
                    raise self._create_conflict_error(row, first_row, f"rating by {row.rater!r}")
        for name in self.angle_names:
            self.merge_rows(np.array([r.true_angles.get(name, np.nan) for r in self.rows]), name)

    def _create_conflict_error(self, row: LabelRow, first_row: LabelRow, name: str) -> TableError:
        cause = f"{row.file!r} has another {name} on line {first_row.line_number}"
        return self.table.create_error(row.index, cause)


def _unify_spelling(texts: list[str]) -> list[str]:
    """Each text in its first spelling: letter case and Unicode form are ignored."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(normalize("NFKC", text).casefold(), text) for text in texts]
