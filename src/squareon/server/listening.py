"""Runs the app on Uvicorn."""

import logging
import re
import socket
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from squareon.core.errors import SettingsError
from squareon.server.stream import MAX_FRAME_BYTES


def run_server(
    app: FastAPI,
    host: str,
    port: int,
    certificate: Path | None,
    key: Path | None,
    base_path: str = "",
) -> None:
    """Print the address on standard error, and serve until interrupted."""
    if key and not certificate:
        raise SettingsError("--tls-key requires --tls-cert")
    if not re.fullmatch(r"(/[\w~-][\w.~-]*)*/?", base_path, re.ASCII):
        raise SettingsError(f"--base-path must be a path such as /photo, got {base_path!r}")
    config = uvicorn.Config(
        app,
        http="h11",  # httptools, the default where it is installed, does not limit header sizes
        root_path=base_path.rstrip("/"),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        access_log=False,  # a query string holds a file's name
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        ws_max_size=MAX_FRAME_BYTES,
        ws_per_message_deflate=False,  # frames are compressed already
        timeout_graceful_shutdown=5,
    )
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it can quote a bad upload
    try:
        config.load()
    except OSError as error:
        raise SettingsError(f"cannot use the TLS certificate and key: {error}") from error
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or replies wait 40 ms
        url = f"{'https' if certificate else 'http'}://{name}:{listener.getsockname()[1]}"
        print(f"Serving on {url} (Ctrl+C stops)", file=sys.stderr, flush=True)
        uvicorn.Server(config).run([listener])
