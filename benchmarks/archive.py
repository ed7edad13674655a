"""The rate of `check` from a directory and from archives, and its memory at ten times the size."""

import argparse
import io
import itertools
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from PIL import Image

from benchmarks.harness import SQUAREON, ResourceUsage

FILES_PER_DIRECTORY = 1000
SAMPLING_SECONDS = 0.1
INPUT_TYPES = "directory", "zip", "tar", "tar.gz"


def create_input(input_type: str, contents: list[bytes], count: int, directory: Path) -> Path:
    """Write `count` files, cycling through `contents`, as a directory or an archive."""
    path = directory / f"{count}.{input_type}"
    files = (
        (f"{index // FILES_PER_DIRECTORY:03}/{index:06}.jpg", content)
        for index, content in zip(range(count), itertools.cycle(contents))
    )
    if input_type == "directory":
        for name, content in files:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    elif input_type == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files:
                archive.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz" if input_type == "tar.gz" else "w") as tar:
            for name, content in files:
                info = tarfile.TarInfo(name)
                info.size = len(content)
                tar.addfile(info, io.BytesIO(content))
    return path


def measure_check(*arguments: object) -> ResourceUsage:
    """CPU time and sampled memory are sums over the command and its workers."""
    command = [*SQUAREON, "check", *map(str, arguments)]
    start, start_times, peak = time.perf_counter(), psutil.Process().cpu_times(), 0
    with psutil.Popen(command, stderr=subprocess.PIPE) as process:
        while True:
            with suppress(psutil.NoSuchProcess):
                processes = process, *process.children(recursive=True)
                peak = max(peak, sum(member.memory_info().rss for member in processes))
            with suppress(psutil.TimeoutExpired):
                if process.wait(SAMPLING_SECONDS) > 1:
                    raise RuntimeError(process.stderr.read())
                break
    times = psutil.Process().cpu_times()
    cpu_seconds = sum(times[2:4]) - sum(start_times[2:4])  # the children's user and system time
    return ResourceUsage(time.perf_counter() - start, cpu_seconds, peak / 1e6)


@contextmanager
def start_cluster(directory: Path) -> Iterator[str]:
    """Yield the address of a Dask scheduler with two workers, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
    address = f"tcp://127.0.0.1:{port}"
    loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    worker = "worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", directory
    with ExitStack() as stack:
        for role in (("scheduler", "--port", port), worker, worker):
            command = [sys.executable, "-m", "dask", *role, *loopback]
            stack.callback(subprocess.Popen(command, stderr=subprocess.DEVNULL).kill)
        time.sleep(5)  # the cluster's own start is not timed
        yield address


def print_rates(data: Path, count: int, round_count: int, directory: Path) -> None:
    contents = [path.read_bytes() for path in sorted((data / "london").glob("*.jpg"))]
    paths = {
        input_type: create_input(input_type, contents, count, directory)
        for input_type in INPUT_TYPES
    }
    output = "--output", directory / "results.jsonl"
    runs: dict[str, list[ResourceUsage]] = {input_type: [] for input_type in INPUT_TYPES}
    for _, input_type in itertools.product(range(round_count), INPUT_TYPES):
        runs[input_type].append(
            measure_check(paths[input_type], *output, "--overwrite", "--workers", 2)
        )
    best = {
        input_type: ResourceUsage(*map(min, zip(*usages, strict=True)))
        for input_type, usages in runs.items()
    }
    with start_cluster(directory) as address:
        arguments = paths["directory"], *output, "--overwrite", "--cluster", address
        cluster_usage = measure_check(*arguments)
    resume_usage = measure_check(paths["directory"], *output, "--resume", "--workers", 2)

    print(f"| {count:,} photos, two workers | A second | Of a directory's | By CPU time |")
    print("|---|--:|--:|--:|")
    baseline = best["directory"]
    others = {"directory, Dask": cluster_usage, "`--resume` with nothing changed": resume_usage}
    for name, usage in (best | others).items():
        cpu_ratio = f"{baseline.cpu_seconds / usage.cpu_seconds:.0%}" if name in best else ""
        ratio = baseline.seconds / usage.seconds
        print(f"| {name} | {count / usage.seconds:,.0f} | {ratio:.0%} | {cpu_ratio} |")
    print(f"\nA JSON line has {output[1].stat().st_size / count:,.0f} bytes.")


def print_memory(count: int, directory: Path) -> None:
    """The members are too small to assess, so that only what grows with their number is left."""
    Image.new("RGB", (16, 16)).save(jpeg := io.BytesIO(), "JPEG")
    print(f"| Peak MB, two workers | {count:,} members | {10 * count:,} members |\n|---|--:|--:|")
    for input_type, option in (
        ("zip", "--overwrite"),
        ("tar.gz", "--overwrite"),
        ("tar.gz", "--resume"),
    ):
        peaks = []
        for size in (count, 10 * count):
            if not (path := directory / f"{size}.{input_type}").exists():
                create_input(input_type, [jpeg.getvalue()], size, directory)
            usage = measure_check(path, "-o", f"{path}.jsonl", option, "--workers", 2)
            peaks.append(f"{usage.peak_megabytes:.0f}")
        name = input_type + ", `--resume`" * (option == "--resume")
        print(f"| {name} | {' | '.join(peaks)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", choices=["rate", "memory"])
    parser.add_argument("--files", type=int, help="2,500 for rate; 10,000 for memory")
    parser.add_argument("--rounds", type=int, default=2, help="rate: the best of these counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        if options.table == "rate":
            print_rates(options.data, options.files or 2500, options.rounds, Path(directory))
        else:
            print_memory(options.files or 10_000, Path(directory))


if __name__ == "__main__":
    main()
