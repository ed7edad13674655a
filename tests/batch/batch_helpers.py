import io
import signal
import socket
import subprocess
import sys
import tarfile
import time
import zipfile
from contextlib import contextmanager

from squareon import __version__


@contextmanager
def start_module(*arguments, **options):
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(
        command,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        # A shell's background job passes on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_records(output, count):
    marker = f"{__version__}".encode()
    wait_until(lambda: output.exists() and output.read_bytes().count(marker) >= count)


def find_free_ports(count):
    servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in servers]
    for server in servers:
        server.close()
    return ports


def create_zip(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def create_tar(members, compression="", **options):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{compression}", **options) as tar:
        for name, content in members.items() if isinstance(members, dict) else members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def remove_name(report):
    """The record without its `file`, to compare one photo across sources."""
    return report.to_dict() | {"file": None}
