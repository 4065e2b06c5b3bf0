"""A large fleet on one machine: what it costs while it waits, and whether a run on it is exact."""

import contextlib
import json
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import harness
from harness import TTFLEET, Figures

REGIONS, JOINING_S, WATCH_S = 10, 60, 10

Process = subprocess.Popen[str]


def start_fleet(
    stack: contextlib.ExitStack, folder: Path, regions: list[str]
) -> tuple[dict[str, Process], str]:
    """An agent for each entry. Gives the processes, and the URL of serve."""
    door, port = f"127.0.0.1:{harness.free_port()}", harness.free_port()
    addresses = ["--listen", door, "--http", f"127.0.0.1:{port}"]
    commands = {"serve": [TTFLEET, "serve", *addresses, "--db", folder / "store.db"]}
    for number, region in enumerate(regions, 1):
        name = f"agent-{number}"
        identity = ["--region", region, "--name", name, "--state", folder / name]
        commands[name] = [harness.BUILD / "bin/ttfleet-agent", "--coordinator", door, *identity]
    processes = {
        name: stack.enter_context(
            harness.running(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )
        for name, command in commands.items()
    }
    harness.wait_for_port(port)
    return processes, f"http://127.0.0.1:{port}"


def ask(url: str, *words: object) -> str:
    command = [str(word) for word in (TTFLEET, *words, "--on", url)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def start_large_fleet(
    stack: contextlib.ExitStack, folder: Path, count: int
) -> tuple[Process, list[Process], str]:
    """Gives serve, the agents and the URL, once all could take a run or their time is up."""
    regions = [f"region-{number % REGIONS}" for number in range(count)]
    processes, url = start_fleet(stack, folder, regions)
    deadline = time.monotonic() + JOINING_S
    while count_ready(url) < count and time.monotonic() < deadline:
        time.sleep(1)
    return processes.pop("serve"), list(processes.values()), url


def count_ready(url: str) -> int:
    agents = json.loads(ask(url, "agents", "--format", "json"))["agents"]
    return sum(agent["clock_error_ms"] is not None for agent in agents)


@dataclass
class Use:
    """Of the threads that some processes have now. /proc/PID/stat is too coarse for idle ones."""

    at_s: float
    cpu_s: float
    wakeups: int


def use_of(processes: Iterable[Process]) -> Use:
    began_s, cpu_ns, wakeups = time.monotonic(), 0, 0
    for process in processes:
        for thread in Path(f"/proc/{process.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                running_ns, _, times_run = (thread / "schedstat").read_text().split()
                cpu_ns += int(running_ns)
                wakeups += int(times_run)
    return Use((began_s + time.monotonic()) / 2, cpu_ns / 1e9, wakeups)


def watch_costs(serve: Process, agents: list[Process]) -> Figures:
    """CPU is in percent of one core. The agents' figures are the mean of one."""
    before, serve_before_s = use_of(agents), harness.cpu_seconds(serve.pid)
    watched_s = harness.seconds_of(lambda: time.sleep(WATCH_S))
    serve_cpu_s, after = harness.cpu_seconds(serve.pid) - serve_before_s, use_of(agents)
    agent_s = (after.at_s - before.at_s) * len(agents)
    return {
        "serve_cpu_percent": 100 * serve_cpu_s / watched_s,
        "agent_cpu_percent": 100 * (after.cpu_s - before.cpu_s) / agent_s,
        "agent_wakeups_per_s": (after.wakeups - before.wakeups) / agent_s,
        "serve_peak_mb": harness.status_mb(serve.pid, "VmHWM"),
    }


def many_agents(count: int) -> Figures:
    with harness.scratch() as folder, contextlib.ExitStack() as stack:
        serve, agents, url = start_large_fleet(stack, folder, count)
        costs = watch_costs(serve, agents)
        return {"missing": count - count_ready(url), **costs}


def wait_for_run(url: str, field: str) -> harness.Record:
    """Until the run has a value in that field, or has ended."""
    while True:
        (run,) = json.loads(ask(url, "runs", "--format", "json"))["runs"]
        if run[field] or run["ended_at"]:
            return dict(run)
        time.sleep(1)


def run_on_many_agents(count: int, rate: int, duration_s: int) -> Figures:
    """Each request that was planned must be in the referee's log once, and in the store once."""
    load = ["--rate", rate, "--arrival", "constant", "--duration", f"{duration_s}s", "--warmup", 0]
    request = ["--model", "m", "--prompt-tokens", 64, "--output-tokens", 10]
    with harness.scratch() as folder, contextlib.ExitStack() as stack:
        serve, agents, url = start_large_fleet(stack, folder, count)
        with harness.referee(folder, ttft_ms=200, jitter_ms=200, gap_ms=20, core=None) as server:
            submitted_at = time.time()
            ask(url, "run", *server.flags, *load, *request, "--detach")
            wait_for_run(url, "requests")
            costs = watch_costs(serve, agents)
            run = wait_for_run(url, "ended_at")
        summary = json.loads(ask(url, "report", "--format", "json"))
        records = map(json.loads, ask(url, "report", "--format", "jsonl").splitlines())
        stored = Counter(record["request_id"] for record in records)
        served = Counter(row.request_id for row in server.rows())
    unmatched = (served - stored).total() + (stored - served).total()
    finished = sum(agent["state"] == "done" for agent in summary["agents"])
    return {
        "missing": unmatched + abs(rate * duration_s - stored.total()) + count - finished,
        "failed": sum(summary["all"]["errors"].values()) + (run["state"] != "complete"),
        "requests": stored.total(),
        "until_start_s": run["started_at"] - submitted_at,
        "lag_p99_ms": summary["all"]["lag_ms"]["p99"],
        **costs,
    }


BENCHMARKS: dict[str, Callable[[], Figures]] = {
    "fleet": partial(many_agents, 1000),
    "fleet-run": partial(run_on_many_agents, 1000, rate=200, duration_s=30),
}
