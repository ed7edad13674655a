"""Sends a PDF to a process that runs `pdf_renderer`, and keeps idle ones for the next PDF."""

import atexit
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from squareon.core.errors import ImageTooLargeError, UnreadableImageError

TIMEOUT_SECONDS = 30
_COMMAND = sys.executable, "-P", os.path.join(os.path.dirname(__file__), "pdf_renderer.py")

_idle_processes: dict[int, list["subprocess.Popen[bytes]"]] = {}  # by PID: a fork shares none


def render_pdf(content: bytes, page_index: int | None) -> tuple[dict[str, Any], bytes]:
    """The renderer's description and image. Raises `UnreadableImageError`."""
    process, start_time, is_reusable = _acquire_process(), time.monotonic(), False
    assert process.stdin and process.stdout
    request = {"byte_count": len(content), "page_index": page_index, "timeout": TIMEOUT_SECONDS}
    timer = threading.Timer(TIMEOUT_SECONDS, process.kill)
    timer.start()
    try:
        process.stdin.writelines([json.dumps(request).encode(), b"\n", content])
        process.stdin.flush()
        description = json.loads(process.stdout.readline())
        if len(data := process.stdout.read(description["byte_count"])) < description["byte_count"]:
            raise EOFError
        is_reusable = description["is_reusable"]
        return description, data
    except (OSError, ValueError, EOFError):
        if time.monotonic() - start_time >= TIMEOUT_SECONDS:
            raise ImageTooLargeError(f"the PDF is over the limit of {TIMEOUT_SECONDS} s") from None
        message = "the PDF is damaged, or needs more memory than its limit"
        raise UnreadableImageError(message) from None
    finally:
        timer.cancel()
        if is_reusable:
            _get_idle_processes().append(process)
        else:
            _stop_process(process)


def _get_idle_processes() -> list["subprocess.Popen[bytes]"]:
    return _idle_processes.setdefault(os.getpid(), [])


def _acquire_process() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (process := _get_idle_processes().pop()).poll() is not None:
            _stop_process(process)
        return process
    pipe = subprocess.PIPE
    return subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


def _stop_process(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:  # closing flushes what a dead process did not read
        process.kill()


@atexit.register
def _stop_idle_processes() -> None:
    for process in _get_idle_processes():
        _stop_process(process)
