"""Starts the programs of a benchmark, each on its own core, and reads what they cost and wrote."""

import contextlib
import csv
import json
import math
import os
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    cpu_samples: list[tuple[int, float]] = field(default_factory=list)  # Unix ns, seconds so far


def cost_of(*command: object, output: Path, core: int | None = None) -> Cost:
    """Memory is read from /proc, since ru_maxrss keeps this interpreter's size across exec."""
    began, peak_mb, cpu_samples = time.monotonic(), 0.0, []
    with output.open("w") as out, output.with_suffix(".err").open("w") as errors:
        process = start(*command, core=core, stdout=out, stderr=errors)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak_mb = status_mb(process.pid, "VmHWM") or peak_mb
        cpu_samples.append((time.time_ns(), cpu_seconds(process.pid)))
        time.sleep(0.02)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode != 0:
        raise SystemExit(f"{command[0]} failed: {output.with_suffix('.err').read_text()[-500:]}")
    cpu_s = ended[2].ru_utime + ended[2].ru_stime
    return Cost(time.monotonic() - began, cpu_s, peak_mb, cpu_samples)


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@dataclass
class Outcome:
    launched_ns: int
    cost: Cost
    summary: Record
    records: list[Record]


def ttfleet_run(
    folder: Path, *flags: object, core: int | None = CLIENT_CORE, under: Sequence[str] = ()
) -> Outcome:
    summary, records = folder / "summary.json", folder / "records.jsonl"
    files = ["--db", folder / "store.db", "--json", summary, "--records", records]
    command = [*under, TTFLEET, "run", "--model", "m", *flags, *files]
    launched_ns = time.time_ns()
    cost = cost_of(*command, output=folder / "table.txt", core=core)
    rows = [json.loads(line) for line in records.read_text().splitlines()]
    return Outcome(launched_ns, cost, json.loads(summary.read_text()), rows)


@dataclass
class Truth:
    """A row of the referee's log, which referee/answer.h describes."""

    request_id: str
    outcome: str
    wait_ns: int
    arrived_ns: int
    uploaded_ns: int
    first_ns: int
    last_ns: int
    tokens: int
    client_port: int
    request_offset: int
    first_offset: int
    last_offset: int

    @property
    def ttft_ms(self) -> float:
        return (self.first_ns - self.arrived_ns) / 1e6


Log = dict[str, Truth]


@dataclass
class Referee:
    url: str
    port: int
    process: subprocess.Popen[str]
    log_file: Path
    certificate: Path | None
    log: Log = field(default_factory=dict)

    @property
    def flags(self) -> list[object]:
        """They make it the target of `ttfleet run`."""
        trust = ["--set", f"target.ca_file={self.certificate}"] if self.certificate else []
        return ["--url", self.url, *trust]

    def rows(self) -> Iterator[Truth]:
        """Of all but the preflight's requests, once it has stopped."""
        with self.log_file.open() as file:
            for row in csv.DictReader(file):
                request_id, outcome = row.pop("request_id"), row.pop("outcome")
                if not request_id.startswith("preflight"):
                    yield Truth(request_id, outcome, **{key: int(row[key]) for key in row})


def make_certificate(folder: Path, address: str) -> tuple[Path, Path]:
    """Gives the file for the server, with its key, and the one for a client to trust."""
    both, public = folder / "server.pem", folder / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
    names = ["-addext", f"subjectAltName=IP:{address}", "-keyout", str(both), "-out", str(public)]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    both.write_text(both.read_text() + public.read_text())
    return both, public


@contextlib.contextmanager
def running_referee(
    folder: Path,
    *flags: object,
    https: bool = False,
    address: str = "127.0.0.1",
    core: int | None = SERVER_CORE,
    under: Sequence[str] = (),
) -> Iterator[Referee]:
    log_file, certificate = folder / "truth.csv", None
    command = [*under, BUILD / "tests/referee", log_file, "--bind", address, *flags]
    if https:
        key, certificate = make_certificate(folder, address)
        command += ["--tls", key]
    with running(*command, core=core) as process:
        port = int(first_line(process))
        url = f"{'https' if https else 'http'}://{address}:{port}/v1"
        yield Referee(url, port, process, log_file, certificate)
    if process.returncode != 0:
        raise SystemExit(f"the referee ended with status {process.returncode}")


@contextlib.contextmanager
def referee(
    folder: Path, ttft_ms: float, jitter_ms: float, gap_ms: float, **options: Any
) -> Iterator[Referee]:
    """One that never fails or stalls. Its `log` is there after the block."""
    times = ["--ttft", f"{ttft_ms}ms", "--jitter", f"{jitter_ms}ms", "--gap", f"{gap_ms}ms"]
    with running_referee(folder, *times, **options) as server:
        yield server
    server.log = {row.request_id: row for row in server.rows()}


@contextlib.contextmanager
def simulator(*flags: object) -> Iterator[str]:
    with running(TTFLEET, "sim", "--port", 0, *flags) as process:
        yield first_line(process)


@contextlib.contextmanager
def serving(path: Path, *flags: object) -> Iterator[tuple[str, int]]:
    """Gives its URL and its process id."""
    port = free_port()
    command = [TTFLEET, "serve", "--local-agent", "--http", f"127.0.0.1:{port}", "--db", path]
    command += ["--state", path.with_name("state")]
    with running(*command, *flags, stderr=subprocess.DEVNULL) as serve:
        wait_for_port(port)
        yield f"http://127.0.0.1:{port}", serve.pid


def get(url: str) -> Any:
    """The JSON at that URL, past any proxy."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        return json.load(answer)
