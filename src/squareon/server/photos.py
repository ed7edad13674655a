"""The routes that assess or crop one photo."""

import base64
import hashlib
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from starlette.responses import JSONResponse

from squareon.assessor import Assessor
from squareon.core.errors import CropError, ErrorCode, UnreadableImageError
from squareon.core.serialization import convert_to_dict
from squareon.io.images import Photo
from squareon.io.portraits import has_portraits
from squareon.io.sources.blobs import HEADER_BYTES
from squareon.server.engine import AppEngine, Engine
from squareon.server.errors import HttpError, HttpErrorCode
from squareon.server.metrics import PHOTOS
from squareon.server.schemas import RECORD_SCHEMA, CropOptions, PhotoOptions
from squareon.server.uploads import OPENAPI_BODY, read_upload

PREVIEW_PIXELS = 800

_RECORD_RESPONSE: dict[int | str, dict[str, Any]] = {
    200: {"content": {"application/json": {"schema": RECORD_SCHEMA}}}
}

router = APIRouter()
QueryOptions = Annotated[PhotoOptions, Query()]


@router.post("/assess", responses=_RECORD_RESPONSE, openapi_extra=OPENAPI_BODY)
async def assess_photo(request: Request, options: QueryOptions, engine: AppEngine) -> JSONResponse:
    """Assess the photo in the body, or in the multipart field `file`. Every verdict is a 200."""

    def process(assessor: Assessor, photo: Photo, file: str | None) -> dict[str, Any]:
        return assessor.assess(photo, file=file).to_dict()

    return await _handle_upload(request, options, engine, process)


@router.post("/identify", openapi_extra=OPENAPI_BODY)
async def identify_file(request: Request) -> dict[str, bool]:
    """Whether a file's first 512 bytes are those of a format that can hold a portrait."""
    content, _ = await read_upload(request)
    return {"is_supported": has_portraits(content[:HEADER_BYTES])}


@router.post("/inspect", openapi_extra=OPENAPI_BODY)
async def inspect_photo(request: Request, options: QueryOptions, engine: AppEngine) -> JSONResponse:
    """The record, and a `preview`: an upright JPEG in base 64, and the photo's full size."""

    def process(assessor: Assessor, photo: Photo, file: str | None) -> dict[str, Any]:
        record = assessor.assess(photo, file=file).to_dict()
        jpeg = photo.encode_thumbnail(PREVIEW_PIXELS)
        return record | {"preview": _encode_image(jpeg) | {"size": photo.size}}

    return await _handle_upload(request, options, engine, process)


@router.post("/crop", openapi_extra=OPENAPI_BODY)
async def crop_photo(
    request: Request, options: Annotated[CropOptions, Query()], engine: AppEngine
) -> JSONResponse:
    """The cropped file's record, with `photo.jpeg` and optionally `sheet.jpeg` in base 64."""

    def process(assessor: Assessor, photo: Photo, file: str | None) -> dict[str, Any]:
        document = assessor.crop(photo, file=file)
        sheet = _encode_image(document.render_sheet(options.sheet)) if options.sheet else None
        return document.report.to_dict() | {
            "photo": _encode_image(document.content),
            "sheet": sheet,
        }

    return await _handle_upload(request, options, engine, process)


async def _handle_upload(
    request: Request,
    options: PhotoOptions,
    engine: Engine,
    process: Callable[[Assessor, Photo, str | None], dict[str, Any]],
) -> JSONResponse:
    """Run `process` on a worker thread. It takes the record's file name, and returns the reply."""
    assessor = engine.get_assessor(options, request)
    try:
        content, name = await read_upload(request)
    except HttpError as error:
        if error.code is not HttpErrorCode.TOO_LARGE:
            raise
        report = assessor.create_error_report(options.file, str(error), ErrorCode.TOO_LARGE)
        return _create_record_response(report.to_dict(), 413)
    file = options.file or name

    def create_response() -> JSONResponse:
        try:
            return _create_record_response(process(assessor, Photo(content), file))
        except CropError as error:
            advice = [convert_to_dict(error.advice)]
            return JSONResponse(
                {"error": str(error), "error_code": error.code, "advice": advice}, 422
            )
        except UnreadableImageError as error:
            sha256 = hashlib.sha256(content).hexdigest() if content else None
            report = assessor.create_error_report(file, str(error), error.code, sha256)
            status = 413 if error.code is ErrorCode.TOO_LARGE else 422
            return _create_record_response(report.to_dict(), status)

    return await engine.run(create_response)


def _create_record_response(record: dict[str, Any], status: int = 200) -> JSONResponse:
    PHOTOS.labels(record["verdict"]).inc()
    return JSONResponse(record, status)


def _encode_image(jpeg: bytes) -> dict[str, Any]:
    return {"jpeg": base64.b64encode(jpeg).decode()}
