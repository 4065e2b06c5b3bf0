"""A soak: 500 streams over HTTPS, through `serve` and one agent with two workers.

The referee fails 1% of the requests, stalls 1% and closes 2% of the connections after an answer,
so handshakes go on throughout. The soak passes if each process's memory and open files are flat
after its first fifth, and the run's counts are the referee's own. A soak of a few minutes ends
while caches are still filling.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import harness
from fleet import ask
from harness import TTFLEET, Record, Referee

SERVER = "--ttft 200ms --jitter 200ms --gap 125ms --errors 1% --stalls 1% --stall 2s --closes 2%"
LOAD = "--model m --concurrency 500 --prompt-tokens 64 --output-tokens 16 --agents 1"

SAMPLES, SAMPLES_A_LINE = 300, 30
REPORT_SAMPLE = 45  # early, so that the memory which a report takes is not seen as growth
FIRST_SETTLED_SAMPLE = 60


@dataclass
class Series:
    """It is flat if its trend adds no more than `slack`, or than that share of its median."""

    unit: str
    slack: float
    slack_share: float
    minutes: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)

    def add(self, minute: float, value: float) -> None:
        self.minutes.append(minute)
        self.values.append(value)

    def judge(self, name: str) -> bool:
        minutes, values = self.minutes[FIRST_SETTLED_SAMPLE:], self.values[FIRST_SETTLED_SAMPLE:]
        slope = statistics.linear_regression(minutes, values).slope
        growth = slope * (minutes[-1] - minutes[0])
        allowed = max(self.slack, self.slack_share * statistics.median(values))
        is_flat = growth <= allowed
        print(
            f"{name}: {'flat' if is_flat else 'GROWS'}; {min(values):.1f} to {max(values):.1f}"
            f" {self.unit} from minute {minutes[0]:.1f}; a slope of {slope:+.3f} a minute makes"
            f" {growth:+.1f}, and {allowed:.1f} is allowed"
        )
        return is_flat


@dataclass
class Watched:
    name: str
    process_id: int
    memory: Series = field(default_factory=lambda: Series("MB", 1, 0.03))
    files: Series = field(default_factory=lambda: Series("open files", 2, 0.02))

    def sample(self, minute: float) -> None:
        """Not the resident size: pages that the kernel takes back would hide a leak in that."""
        parts = (harness.status_mb(self.process_id, part) for part in ("RssAnon", "VmSwap"))
        self.memory.add(minute, sum(parts))
        self.files.add(minute, len(os.listdir(f"/proc/{self.process_id}/fd")))

    def __str__(self) -> str:
        sizes = f"{self.memory.values[-1]:.1f}/{harness.status_mb(self.process_id, 'VmRSS'):.1f}"
        return f"{self.name} {sizes}/{self.files.values[-1]}"


def start_serve_and_agent(stack: contextlib.ExitStack, folder: Path) -> tuple[list[Watched], str]:
    """Gives the processes, and the URL of serve."""
    listen, port = f"127.0.0.1:{harness.free_port()}", harness.free_port()
    addresses = ["--listen", listen, "--http", f"127.0.0.1:{port}"]
    agent = ["--coordinator", listen, "--region", "soak", "--state", folder / "agent"]
    commands: dict[str, list[object]] = {
        "serve": [TTFLEET, "serve", *addresses, "--db", folder / "store.db"],
        "agent": [harness.BUILD / "bin/ttfleet-agent", *agent, "--workers", 2],
    }
    processes = []
    for name, command in commands.items():
        process = stack.enter_context(harness.running(*command, stdout=subprocess.DEVNULL))
        processes.append(Watched(name, process.pid))
    harness.wait_for_port(port)
    return processes, f"http://127.0.0.1:{port}"


def the_run(url: str) -> Record:
    return dict(json.loads(ask(url, "runs", "--format", "json"))["runs"][0])


def wait_for_first_records(url: str) -> float:
    """Gives the run's start, in Unix time."""
    while (run := the_run(url))["requests"] == 0:
        if run["ended_at"]:
            raise SystemExit(f"the run ended without a request: {run['reason']}")
        time.sleep(0.2)
    return float(run["started_at"])


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern)) / 2**20


def print_line(minute: float, processes: list[Watched], folder: Path, url: str) -> None:
    log_mb, spool_mb = megabytes(folder, "store.db-wal"), megabytes(folder, "agent/*.spool*")
    uses = f"{', '.join(map(str, processes))}; log {log_mb:.1f}, spool {spool_mb:.1f}"
    print(f"{minute:5.1f} min {the_run(url)['requests']:9,}  {uses}", flush=True)


def watch(minutes: float, processes: list[Watched], folder: Path, url: str) -> None:
    began = wait_for_first_records(url)
    print("requests; own MB/resident MB/open files; MB of the write-ahead log and the spool")
    for sample in range(1, SAMPLES + 1):
        time.sleep(max(0, began + 60 * minutes * sample / SAMPLES - 1 - time.time()))
        minute = (time.time() - began) / 60
        for process in processes:
            process.sample(minute)
        if sample % SAMPLES_A_LINE == 0:
            print_line(minute, processes, folder, url)
        if sample == REPORT_SAMPLE:
            seconds = harness.seconds_of(lambda: ask(url, "report", "--format", "html"))
            print(f"a report of the run so far took {seconds:.1f} s", flush=True)
    while the_run(url)["state"] == "running":
        time.sleep(1)


def counts_match(summary: Record, server: Referee) -> bool:
    served: Counter[str] = Counter()
    for row in server.rows():
        served.update({"requests": 1, "failures": row.outcome != "ok", "output tokens": row.tokens})
    recorded = {
        "requests": summary["all"]["requests"],
        "failures": sum(summary["all"]["errors"].values()),
        "output tokens": summary["all"]["total_tokens"]["output"],
    }
    for name, count in recorded.items():
        print(f"{name}: {count:,} recorded, {served[name]:,} at the server")
    return all(count == served[name] for name, count in recorded.items())


def soak(minutes: float, folder: Path) -> bool:
    with contextlib.ExitStack() as stack:
        referee = harness.running_referee(folder, *SERVER.split(), https=True, core=None)
        server = stack.enter_context(referee)
        processes, url = start_serve_and_agent(stack, folder)
        ask(url, "run", *server.flags, *LOAD.split(), "--duration", f"{minutes}m", "--detach")
        watch(minutes, processes, folder, url)
        process_ids = [server.process.pid, *(process.process_id for process in processes)]
        cores = sum(map(harness.cpu_seconds, process_ids)) / (60 * minutes)
        summary = json.loads(ask(url, "report", "--format", "json"))
    print(f"the run is {summary['run']['state']}, and took {cores:.2f} cores with the referee")
    print(f"requests on a new connection: {summary['all']['new_connections']:,}")
    print(f"the store has {megabytes(folder, 'store.db'):.0f} MB")
    print("findings:", *(finding["code"] for finding in summary["findings"]))
    checks = [summary["run"]["state"] == "complete", counts_match(summary, server)]
    for process in processes:
        checks += [process.memory.judge(process.name), process.files.judge(process.name)]
    return all(checks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=30)
    with harness.scratch() as folder:
        if not soak(parser.parse_args().minutes, folder):
            raise SystemExit("the soak failed")
    print("the soak passed")


if __name__ == "__main__":
    main()
