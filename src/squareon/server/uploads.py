"""Reads the uploaded photo from a request, without writing it to disk."""

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from squareon.server.admission import MAX_BODY_BYTES
from squareon.server.errors import HttpError, HttpErrorCode

_BINARY = {"type": "string", "format": "binary"}
OPENAPI_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": _BINARY},
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
            },
        },
    }
}


class _MemoryParser(MultiPartParser):
    spool_max_size = MAX_BODY_BYTES  # a part over this size would go to a temporary file


async def read_upload(request: Request) -> tuple[bytes, str | None]:
    """The body, or else its multipart `file` and that file's name."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await request.body(), None
    message = "a form holds one file, in the field 'file'; options go in the query string"
    try:
        parser = _MemoryParser(request.headers, request.stream(), max_files=1, max_fields=0)
        form = await parser.parse()
    except MultiPartException as error:
        raise HttpError(400, HttpErrorCode.INVALID_FORM, f"{message} ({error.message})") from error
    try:
        upload = form.get("file")
        if not isinstance(upload, UploadFile):
            raise HttpError(400, HttpErrorCode.INVALID_FORM, message)
        return await upload.read(), upload.filename or None
    finally:
        await form.close()
