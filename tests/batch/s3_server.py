"""SeaweedFS as an S3 server on loopback, and a proxy that simulates outages."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from batch_helpers import find_free_ports, wait_until

ACCESS_KEY, SECRET_KEY = "test-access-key", "test-secret-key"
_CI_DIRECTORY = Path(__file__).parents[2] / ".seaweedfs" / "bin"  # where .ci/run installs it


def create_client_environment(port):
    """Explicit credentials and endpoint, so that a client reads no others and asks no host."""
    return {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }


def find_executable():
    return shutil.which("weed") or shutil.which("weed", path=_CI_DIRECTORY)


@contextmanager
def start_s3_server(directory):
    """Yield the port of the S3 API."""
    identity = {
        "name": "test",
        "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{role}.port{suffix}"
        for role in ("s3", "master", "volume", "filer")
        for suffix in ("", ".grpc")
    ]
    ports = dict(zip(names, find_free_ports(len(names)), strict=True))
    command = [
        *(find_executable(), "server", "-s3", "-s3.config=s3.json", "-dir=."),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=200"),
        *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock", "-volume.max=30"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]

    def is_listening():
        assert server.poll() is None, (directory / "log").read_text()
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", ports["s3.port"])) == 0

    with (
        (directory / "log").open("w") as log,
        subprocess.Popen(command, cwd=directory, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(is_listening)
            connections = psutil.Process(server.pid).net_connections()
            assert {connection.laddr.ip for connection in connections} == {"127.0.0.1"}
            yield ports["s3.port"]
        finally:
            server.kill()


class FaultyProxy:
    """Forwards to a loopback port, and drops the connection if `should_drop(request)`."""

    def __init__(self, target_port):
        self.should_drop = lambda request: False
        self.requests = []
        self._target_port = target_port
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        self._is_stopped = False
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))
        self._thread.start()

    def close(self):
        self._is_stopped = True
        self._thread.join()

    async def _serve(self):
        server = await asyncio.start_server(self._handle_connection, sock=self._socket)
        while not self._is_stopped:
            await asyncio.sleep(0.05)
        server.close()

    async def _handle_connection(self, reader, writer):
        target_reader, target_writer = await asyncio.open_connection("127.0.0.1", self._target_port)

        async def forward(source, destination):
            try:
                while data := await source.read(65_536):
                    if source is reader:
                        self.requests.append(data)
                        if self.should_drop(data):
                            break
                    destination.write(data)
            finally:
                writer.close()
                target_writer.close()

        with suppress(ConnectionError, asyncio.CancelledError):
            await asyncio.gather(forward(reader, target_writer), forward(target_reader, writer))
