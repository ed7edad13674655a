"""The shapes of requests and replies, for validation and for the OpenAPI schema."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_origin

import msgspec
from pydantic import BaseModel, Field, create_model
from starlette.requests import HTTPConnection

from squareon.core.registry import CHECKS, list_check_ids
from squareon.core.results import Report
from squareon.cropping.sheet import Sheet
from squareon.options import TEXT_OPTIONS
from squareon.profiles import list_profiles
from squareon.server.errors import HttpError, HttpErrorCode

Score = Annotated[float, Field(ge=0, le=1)]
_SCHEMA_REFERENCE = "#/components/schemas/{name}"
RECORD_SCHEMA = {"$ref": _SCHEMA_REFERENCE.format(name="Record")}
_REPEATABLE_OPTIONS = {option.name for option in TEXT_OPTIONS if get_origin(option.type) is list}


def _create_query_fields() -> dict[str, Any]:
    """A request never names a file on the server: no path option, and only bundled profiles.

    A query cannot hold None, so the types omit it: FastAPI inspects a union at every request.
    """
    literal: Any = Literal
    narrowed_types = {
        "profile": literal[tuple(list_profiles())],
        "skip": list[literal[tuple(list_check_ids())]],  # type: ignore[misc]
    }
    return {
        option.name: (
            narrowed_types.get(option.name, option.type),
            Field(None, description=option.help),
        )
        for option in TEXT_OPTIONS
        if option.type is not Path
    }


if TYPE_CHECKING:

    class Options(BaseModel): ...

else:
    Options = create_model("Options", __config__={"extra": "forbid"}, **_create_query_fields())


class PhotoOptions(Options):
    file: str | None = Field(None, description="The name to put in the record.")


class CropOptions(PhotoOptions):
    sheet: Sheet | None = Field(None, description="Also tile the photo on this paper size.")


async def reject_repeated_options(connection: HTTPConnection) -> None:
    """Otherwise the last value would silently replace the others."""
    for name, count in Counter(name for name, _ in connection.query_params.multi_items()).items():
        if count > 1 and name not in _REPEATABLE_OPTIONS:
            message = f"query.{name}: expected one value, got {count}"
            raise HttpError(422, HttpErrorCode.REPEATED_OPTION, message)


def create_record_schemas() -> dict[str, Any]:
    """The JSON schemas of `Record` and its parts, with a property for each registered check."""
    _, schemas = msgspec.json.schema_components([Report], ref_template=_SCHEMA_REFERENCE)
    schemas["Record"] = schemas.pop("Report") | {"title": "Record"}
    checks = schemas["Record"]["properties"]["checks"]
    checks["properties"] = {
        check.id: checks["additionalProperties"] | {"description": check.definition}
        for check in CHECKS.values()
    }
    return schemas


class Failure(BaseModel):
    """For an unreadable photo, the rest of its record comes too."""

    error: str
    error_code: str = Field(description="Stable across releases, unlike `error`.")


class Rating(BaseModel):
    """One rater's label for one photo, and the photo's `yaw_score` where it is known."""

    file: str = Field(min_length=1)
    rater: str = Field(min_length=1)
    label: Score
    sha256: str | None = None
    score: Score | None = None
