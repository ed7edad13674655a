"""Starts the peer and the command line, for the benchmarks that compare them."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from squareon.paper.landmarks import LITE_MODEL

SQUAREON = [sys.executable, "-m", "squareon"]
_USAGE_SCRIPT = """
import resource, subprocess, sys
process = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if process.returncode > 1:
    sys.exit(process.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class ResourceUsage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def create_peer_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", required=True, help="the Python of the peer's environment")
    parser.add_argument("--pose-model", default=LITE_MODEL, help="MediaPipe's lite model")
    return parser


def run_peer(options: argparse.Namespace, mode: str, paths: list[Path]) -> dict:
    command = [options.peer, Path(__file__).with_name("peer.py"), options.pose_model, mode, *paths]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def run_squareon(*arguments: object) -> bytes:
    process = subprocess.run([*SQUAREON, *map(str, arguments)], capture_output=True)
    if process.returncode > 1:
        raise RuntimeError(process.stderr.decode())
    return process.stdout


def measure_command(*arguments: object) -> ResourceUsage:
    """Run squareon under a small parent, because a child's peak memory starts at its parent's."""
    start_time = time.perf_counter()
    command = [sys.executable, "-c", _USAGE_SCRIPT, *SQUAREON, *map(str, arguments)]
    cpu_seconds, kibibytes = map(float, subprocess.check_output(command).split())
    return ResourceUsage(time.perf_counter() - start_time, cpu_seconds, kibibytes * 1024 / 1e6)
