"""Starts the programs of a benchmark, each on its own core, and reads what they cost and wrote."""

import contextlib
import json
import math
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TTFLEET_BIN", ROOT / "build/bin")).resolve().parent
TTFLEET = BUILD / "bin/ttfleet"
SERVER_CORE, CLIENT_CORE = 0, 1

Figures = dict[str, float]
Record = dict[str, Any]


def percentile(values: Iterable[float], percent: float) -> float:
    ordered = sorted(values)
    return ordered[max(1, math.ceil(round(percent * len(ordered) / 100, 9))) - 1]


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ttfleet-bench-") as folder:
        yield Path(folder)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for_port(port: int) -> None:
    for _ in range(500):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise SystemExit(f"nothing listens on port {port}")


def start(*command: object, core: int | None = None, **options: Any) -> subprocess.Popen[str]:
    cores = sorted(os.sched_getaffinity(0))
    pinning = [] if core is None else ["taskset", "-c", cores[core % len(cores)]]
    return subprocess.Popen([str(word) for word in (*pinning, *command)], text=True, **options)


@contextlib.contextmanager
def running(*command: object, **options: Any) -> Iterator[subprocess.Popen[str]]:
    with start(*command, **{"stdout": subprocess.PIPE, **options}) as process:
        try:
            yield process
        finally:
            process.terminate()


def first_line(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    return str(process.stdout.readline()).strip()


def status_mb(process_id: int, name: str) -> float:
    found = re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def cpu_seconds(process_id: int) -> float:
    fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def cost_of(*command: object, output: Path, core: int | None = None) -> Cost:
    """Memory is read from /proc, since ru_maxrss keeps this interpreter's size across exec."""
    began, peak_mb = time.monotonic(), 0.0
    with output.open("w") as out, output.with_suffix(".err").open("w") as errors:
        process = start(*command, core=core, stdout=out, stderr=errors)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak_mb = status_mb(process.pid, "VmHWM") or peak_mb
        time.sleep(0.02)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode != 0:
        raise SystemExit(f"{command[0]} failed: {output.with_suffix('.err').read_text()[-500:]}")
    return Cost(time.monotonic() - began, ended[2].ru_utime + ended[2].ru_stime, peak_mb)


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@dataclass
class Outcome:
    cost: Cost
    summary: Record
    records: list[Record]


def ttfleet_run(folder: Path, *flags: object) -> Outcome:
    summary, records = folder / "summary.json", folder / "records.jsonl"
    files = ["--db", folder / "store.db", "--json", summary, "--records", records]
    command = [TTFLEET, "run", "--model", "m", *flags, *files]
    cost = cost_of(*command, output=folder / "table.txt", core=CLIENT_CORE)
    lines = records.read_text().splitlines()
    return Outcome(cost, json.loads(summary.read_text()), [json.loads(line) for line in lines])


@dataclass
class Truth:
    arrived_ns: int
    first_ns: int
    last_ns: int

    @property
    def ttft_ms(self) -> float:
        return (self.first_ns - self.arrived_ns) / 1e6


@dataclass
class Referee:
    port: int
    process_id: int
    log: dict[str, Truth] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"


@contextlib.contextmanager
def referee(folder: Path, ttft_ms: float, jitter_ms: float, gap_ms: float) -> Iterator[Referee]:
    """Its log is there after the block."""
    log = folder / "truth.log"
    command = [BUILD / "tests/referee", log, ttft_ms, jitter_ms, gap_ms]
    with running(*command, core=SERVER_CORE) as process:
        server = Referee(int(first_line(process)), process.pid)
        yield server
    for request, *times in map(str.split, log.read_text().splitlines()):
        server.log[request] = Truth(*map(int, times))


@contextlib.contextmanager
def simulator(*flags: object) -> Iterator[str]:
    with running(TTFLEET, "sim", "--port", 0, *flags) as process:
        yield first_line(process)
