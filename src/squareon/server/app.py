"""Assembles the routes, the middleware and the web client."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from squareon.server import catalog, metrics, photos, stream, tables, tokens
from squareon.server.access import AccessControlMiddleware, AccessPolicy
from squareon.server.admission import AdmissionMiddleware
from squareon.server.cors import CorsMiddleware
from squareon.server.engine import Engine
from squareon.server.errors import add_error_handlers
from squareon.server.schemas import Failure, create_record_schemas, reject_repeated_options
from squareon.version import __version__

STATIC = Path(__file__).with_name("static")

mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse


def create_app(engine: Engine, policy: AccessPolicy) -> FastAPI:
    app = FastAPI(
        title="squareon",
        summary="Checks passport and ID photos, and says what to do about each fault.",
        version=__version__,
        docs_url=None,  # these two pages load their scripts from another site
        redoc_url=None,
        telemetry={
            "tracing": False,
            "metrics": False,
            "logs": False,
            "operation_spans": False,
            "auto_configure": False,
        },
    )
    app.state.engine = engine
    app.state.token_signer = policy.signer
    add_error_handlers(app)

    api = APIRouter(
        prefix="/v1",
        dependencies=[Depends(reject_repeated_options)],
        responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}},
    )
    for module in (catalog, photos, stream, tables, tokens):
        api.include_router(module.router)
    app.include_router(api)
    app.include_router(metrics.router)
    app.get("/health", openapi_extra={"security": []})(get_health)
    app.head("/health", include_in_schema=False)(get_health)
    app.get("/", include_in_schema=False)(lambda: FileResponse(STATIC / "index.html"))
    app.get("/embed.js", include_in_schema=False)(lambda: FileResponse(STATIC / "embed.js"))
    app.get("/messages.js", include_in_schema=False)(catalog.get_message_module)
    app.mount("/static", StaticFiles(directory=STATIC))

    document: dict[str, Any] = app.openapi()  # FastAPI caches this object, and serves it
    document["components"]["schemas"] |= create_record_schemas()
    document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"bearer": []}] if policy.token else [{"bearer": []}, {}]

    # The last one added sees a request first.
    app.add_middleware(AdmissionMiddleware)
    app.add_middleware(AccessControlMiddleware, policy=policy)
    app.add_middleware(CorsMiddleware, origins=policy.origins)
    app.add_middleware(metrics.MetricsMiddleware, routes=set(document["paths"]))
    return app


async def get_health() -> dict[str, str]:
    """Answers without a token, for any Host, and under overload."""
    return {"status": "ok", "version": __version__}
