"""Creates each request's assessor, and runs its work on a bounded thread pool."""

import asyncio
import dataclasses
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar

from fastapi import Depends
from starlette.requests import HTTPConnection

from squareon.assessor import Assessor
from squareon.messages import resolve_language
from squareon.server.languages import negotiate_language
from squareon.server.schemas import Options

T = TypeVar("T")


class Engine:
    """`defaults` serves a request that names no method, and `alternatives` the other methods."""

    def __init__(self, defaults: Assessor, *alternatives: Assessor, workers: int) -> None:
        self.defaults = defaults
        self._assessors = {assessor.method: assessor for assessor in (*alternatives, defaults)}
        self._pool = ThreadPoolExecutor(workers)
        self._create_assessor = functools.lru_cache(maxsize=64)(self._override_defaults)

    async def run(self, job: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._pool, job, *arguments)

    def get_assessor(self, options: Options, connection: HTTPConnection) -> Assessor:
        """The server's options, overridden by the request's. Raises `SettingsError`."""
        values = options.model_dump(exclude_none=True, include=set(Options.model_fields))
        values["language"] = self.select_language(values.get("language"), connection)
        return self._create_assessor(
            *((name, tuple(x) if isinstance(x, list) else x) for name, x in values.items())
        )

    def select_language(self, tag: str | None, connection: HTTPConnection) -> str:
        """The query's `tag`, else `Accept-Language`, else the server's. Raises `SettingsError`."""
        if tag is not None:
            return resolve_language(tag)
        header = ",".join(connection.headers.getlist("accept-language"))
        return negotiate_language(header) or self.defaults.language

    def _override_defaults(self, *items: tuple[str, object]) -> Assessor:
        values = dict(items)
        method = str(values.get("method", self.defaults.method))
        base = self._assessors.get(method) or Assessor(method=method)
        return dataclasses.replace(base, mirrored=self.defaults.mirrored).override(values)


async def _get_engine(connection: HTTPConnection) -> Engine:
    engine: Engine = connection.app.state.engine
    return engine


AppEngine = Annotated[Engine, Depends(_get_engine)]
