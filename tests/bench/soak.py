"""A soak: 500 streams over three agents, against the simulator with errors and stalls on.

It prints each process's memory and open files as it goes, makes a report half-way, and holds
the counts against the simulator's own.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import harness
from fleet import Process, ask, start_fleet
from harness import TTFLEET

SERVER = "--slots 1000 --itl 40ms --slowdown 0 --errors 1% --stalls 1% --stall 2s"
LOAD = "--model m --concurrency 500 --prompt-tokens 64 --output-tokens 16 --no-preflight"
LOOKS = 10


def the_run(url: str) -> harness.Record:
    return dict(json.loads(ask(url, "runs", "--format", "json"))["runs"][0])


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern)) / 2**20


def open_files(process: Process) -> int:
    return len(os.listdir(f"/proc/{process.pid}/fd"))


def print_look(minute: float, processes: dict[str, Process], folder: Path, url: str) -> None:
    uses = [
        f"{name} {harness.status_mb(process.pid, 'VmRSS'):.1f}/{open_files(process)}"
        for name, process in processes.items()
    ]
    files = (
        f"log {megabytes(folder, 'store.db-wal'):.1f}, spools {megabytes(folder, '*/*.spool*'):.1f}"
    )
    print(
        f"{minute:5.1f} min {the_run(url)['requests']:9,}  {', '.join(uses)}; {files}", flush=True
    )


def watch(minutes: float, processes: dict[str, Process], folder: Path, url: str) -> None:
    print("requests; MB/open files of each process; MB of the write-ahead log and the spools")
    began = time.monotonic()
    for look in range(1, LOOKS + 1):
        time.sleep(max(0, began + 60 * minutes * look / LOOKS - 1 - time.monotonic()))
        print_look(minutes * look / LOOKS, processes, folder, url)
        if look == LOOKS // 2:
            seconds = harness.seconds_of(lambda: ask(url, "report", "--format", "html"))
            print(f"a report of the run so far took {seconds:.1f} s", flush=True)
    while the_run(url)["state"] == "running":
        time.sleep(1)


def soak(minutes: float, folder: Path) -> bool:
    with contextlib.ExitStack() as stack:
        simulator = stack.enter_context(
            harness.running(TTFLEET, "sim", "--port", 0, *SERVER.split(), stderr=subprocess.PIPE)
        )
        processes, url = start_fleet(stack, folder, ["a", "b", "c"])
        load = [*LOAD.split(), "--duration", f"{minutes}m", "--agents", 3]
        ask(url, "run", "--url", harness.first_line(simulator), *load, "--detach")
        watch(minutes, {"simulator": simulator, **processes}, folder, url)
        summary = json.loads(ask(url, "report", "--format", "json"))
        simulator.terminate()
        served = [int(count) for count in re.findall(r"\d+", simulator.communicate()[1])]
    recorded = [summary["all"]["requests"], sum(summary["all"]["errors"].values())]
    print(f"{summary['run']['state']}; requests and failures: {recorded} recorded, {served} served")
    print(f"the store has {megabytes(folder, 'store.db'):.0f} MB")
    print("findings:", *(finding["code"] for finding in summary["findings"]))
    return bool(recorded == served and summary["run"]["state"] == "complete")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=30)
    with harness.scratch() as folder:
        raise SystemExit(0 if soak(parser.parse_args().minutes, folder) else 1)


if __name__ == "__main__":
    main()
