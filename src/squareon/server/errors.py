"""The HTTP errors: a status, a stable `error_code` and a message."""

from collections.abc import Mapping
from enum import StrEnum, auto

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse

from squareon.core.errors import SettingsError, SquareonError

_VALIDATION_ERRORS = RequestValidationError, WebSocketRequestValidationError


class HttpErrorCode(StrEnum):
    """The codes of requests. Those of photos are in `ErrorCode` and `CropError`."""

    INVALID_FORM = auto()
    INVALID_TOKEN = auto()
    TOKEN_EXPIRED = auto()
    TOKEN_NOT_ALLOWED = auto()
    TOKENS_DISABLED = auto()
    HOST_NOT_ALLOWED = auto()
    ORIGIN_NOT_ALLOWED = auto()
    NOT_FOUND = auto()
    METHOD_NOT_ALLOWED = auto()
    UPLOAD_TIMEOUT = auto()
    TOO_LARGE = auto()
    INVALID_OPTION = auto()
    REPEATED_OPTION = auto()
    INVALID_BODY = auto()
    RATE_LIMITED = auto()
    INTERNAL_ERROR = auto()
    SERVER_BUSY = auto()


class HttpError(Exception):
    def __init__(
        self,
        status: int,
        code: HttpErrorCode,
        message: str,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers

    def to_response(self) -> JSONResponse:
        message = str(self).encode(errors="backslashreplace").decode()  # it can quote the request
        return JSONResponse({"error": message, "error_code": self.code}, self.status, self.headers)


def add_error_handlers(app: FastAPI) -> None:
    expected_types = HttpError, HTTPException, SquareonError, ClientDisconnect, *_VALIDATION_ERRORS
    for error_type in (*expected_types, Exception):
        app.add_exception_handler(error_type, _handle_error)


async def _handle_error(connection: HTTPConnection, error: Exception) -> JSONResponse:
    return _convert_error(error).to_response()


def _convert_error(error: Exception) -> HttpError:
    match error:
        case HttpError():
            return error
        case HTTPException(status_code=405):
            return HttpError(405, HttpErrorCode.METHOD_NOT_ALLOWED, error.detail, error.headers)
        case HTTPException(status_code=404):
            return HttpError(404, HttpErrorCode.NOT_FOUND, error.detail)
        case RequestValidationError() | WebSocketRequestValidationError():
            first = error.errors()[0]
            message = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            return HttpError(422, HttpErrorCode.INVALID_OPTION, message)
        case SettingsError():
            return HttpError(422, HttpErrorCode.INVALID_OPTION, str(error))
        case SquareonError() | ClientDisconnect():
            return HttpError(422, HttpErrorCode.INVALID_BODY, str(error))
    return HttpError(500, HttpErrorCode.INTERNAL_ERROR, "internal error: see the server's output")
