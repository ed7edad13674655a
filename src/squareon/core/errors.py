"""The exceptions that squareon raises on purpose. Each message names its cause."""

from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from squareon.core.results import Advice


class ErrorCode(StrEnum):
    """The stable `error_code` of a record whose input could not be read."""

    UNREADABLE_FILE = "unreadable_file"
    EMPTY_FILE = "empty_file"
    UNSUPPORTED_FORMAT = "unsupported_format"
    DAMAGED_IMAGE = "damaged_image"
    TOO_LARGE = "too_large"
    WORKER_CRASHED = "worker_crashed"
    OUT_OF_MEMORY = "out_of_memory"
    DAMAGED_ARCHIVE = "damaged_archive"
    MISSING_EXTRA = "missing_extra"


class SquareonError(Exception):
    """The base class of all of them."""


class UnreadableImageError(SquareonError):
    """The input is missing, empty, damaged or not an image. `code` says which."""

    def __init__(self, message: str, code: ErrorCode = ErrorCode.DAMAGED_IMAGE) -> None:
        super().__init__(message)
        self.code = code


class ImageTooLargeError(UnreadableImageError):
    """The input exceeds the limit in bytes or in pixels."""

    def __init__(self, message: str) -> None:
        super().__init__(message, ErrorCode.TOO_LARGE)


class SettingsError(SquareonError, ValueError):
    """An option or a profile is invalid, or conflicts with another option."""


class TableError(SquareonError):
    """A table of labels, scores or results is invalid."""


class OutputError(SquareonError):
    """An output path is refused, or cannot be written."""


class RecordError(SquareonError, ValueError):
    """A stored record does not match the schema."""


class CropError(SquareonError):
    """The photo cannot be cropped to the document. `advice` says what to do.

    `code` is `too_little_room`, `too_few_pixels`, `no_valid_crop` or a finding.
    """

    def __init__(self, message: str, code: str, advice: "Advice") -> None:
        super().__init__(message, code, advice)  # all in `args`, so that it can be pickled
        self.code, self.advice = code, advice

    def __str__(self) -> str:
        return str(self.args[0])
