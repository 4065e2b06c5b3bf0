"""What a file of a million short prompts, or a large trace, costs each process that handles it."""

import json
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import (
    BUILD,
    TTFLEET,
    Figures,
    cost_of,
    free_port,
    running,
    scratch,
    simulator,
    status_mb,
    wait_for_port,
)

ROWS = 1_000_000
LOAD = ["--model", "m", "--output-tokens", "2", "--requests", "3"]


def question(row: int) -> str:
    return f"question {row} about the weather"


def line_of_text(row: int) -> str:
    """The last extends the first, so that histories are searched for."""
    return f"{question(0)}, again" if row == ROWS - 1 else question(row)


def line_of_session(row: int) -> str:
    return json.dumps({"session_id": row // 2, "text_input": question(row)})


# A file's name, the flag that takes it, its header and its rows.
FILES: dict[str, tuple[str, str, Callable[[int], str]]] = {
    "prompts.txt": ("--prompt-file", "", line_of_text),
    "prompts.jsonl": ("--prompt-file", "", lambda row: json.dumps({"prompt": question(row)})),
    "sessions.jsonl": ("--prompt-file", "", line_of_session),
    "prompts.csv": ("--prompt-file", "prompt,max_tokens\n", lambda row: f"{question(row)},20"),
    "trace.csv": (
        "--trace",
        "timestamp,input_tokens,output_tokens\n",
        lambda row: f"{1_700_000_000 + row / 10:.3f},{100 + row % 900},{10 + row % 90}",
    ),
}


def ask(url: str, path: str) -> Any:
    with urllib.request.urlopen(f"{url}/api/v1/{path}") as answer:
        return json.load(answer)


class LoopWatch(threading.Thread):
    """Listing the agents needs serve's loop, and shows how long an agent's has been silent."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.is_over = threading.Event()
        self.serve_stall_s = 0.0
        self.agent_silence_s = 0.0

    def run(self) -> None:
        while not self.is_over.wait(0.01):
            asked = time.monotonic()
            [agent] = ask(self.url, "agents")["agents"]
            self.serve_stall_s = max(self.serve_stall_s, time.monotonic() - asked)
            self.agent_silence_s = max(self.agent_silence_s, agent["silent_s"])


def wait_for_a_complete_run(url: str) -> None:
    while not (runs := [run for run in ask(url, "runs")["runs"] if run["ended_at"]]):
        time.sleep(0.1)
    if any(run["state"] != "complete" for run in runs):
        raise SystemExit(f"a run fell short: {runs}")


def on_serve(folder: Path, command: list[object], size_mb: float) -> Figures:
    port, agents_address = free_port(), f"127.0.0.1:{free_port()}"
    url = f"http://127.0.0.1:{port}"
    serving = ["--http", f"127.0.0.1:{port}", "--listen", agents_address, "--db", folder / "s.db"]
    joining = ["--coordinator", agents_address, "--region", "eu", "--state", folder / "agent"]
    with (
        running(TTFLEET, "serve", *serving, stderr=subprocess.DEVNULL) as serve,
        running(BUILD / "bin/ttfleet-agent", *joining, stderr=subprocess.DEVNULL) as agent,
    ):
        wait_for_port(port)
        while not ask(url, "agents")["agents"]:
            time.sleep(0.05)
        watch = LoopWatch(url)
        watch.start()
        try:
            client = cost_of(TTFLEET, *command, "--on", url, output=folder / "client.txt")
            wait_for_a_complete_run(url)
        finally:
            watch.is_over.set()
            watch.join()
        return {
            "client_s": client.wall_s,
            "client_times_size": client.peak_mb / size_mb,
            "serve_times_size": status_mb(serve.pid, "VmHWM") / size_mb,
            "agent_times_size": status_mb(agent.pid, "VmHWM") / size_mb,
            "serve_stall_ms": 1000 * watch.serve_stall_s,
            "agent_silence_ms": 1000 * watch.agent_silence_s,
        }


def write_file(folder: Path, name: str) -> tuple[list[object], float]:
    """Gives the flags that name the file, and its size in MiB."""
    flag, header, line = FILES[name]
    path = folder / name
    path.write_text(header + "".join(f"{line(row)}\n" for row in range(ROWS)))
    return [flag, path], path.stat().st_size / 2**20


def served(name: str, *command: object) -> Figures:
    """`command` is `run` or `schedule add`, with any flags of its own."""
    with scratch() as folder, simulator() as target:
        file, size_mb = write_file(folder, name)
        figures = on_serve(folder, [*command, "--url", target, *LOAD, *file], size_mb)
    return {"file_mb": size_mb, **figures}


def local(name: str) -> Figures:
    with scratch() as folder, simulator() as target:
        file, size_mb = write_file(folder, name)
        flags = ["--url", target, *LOAD, *file]
        check = cost_of(TTFLEET, "check", *flags, output=folder / "check.txt")
        run = cost_of(TTFLEET, "run", *flags, "--db", folder / "s.db", output=folder / "run.txt")
    return {
        "file_mb": size_mb,
        "check_s": check.wall_s,
        "check_times_size": check.peak_mb / size_mb,
        "run_s": run.wall_s,
        "run_times_size": run.peak_mb / size_mb,
    }


BENCHMARKS: dict[str, Callable[[], Figures]] = {
    "file-text": lambda: served("prompts.txt", "run"),
    "file-jsonl": lambda: served("prompts.jsonl", "run"),
    "file-sessions": lambda: served("sessions.jsonl", "run"),
    "file-csv": lambda: served("prompts.csv", "run"),
    "file-trace": lambda: served("trace.csv", "run"),
    "file-sweep": lambda: served("prompts.txt", "run", "--sweep", "concurrency=1,2,3"),
    "file-schedule": lambda: served("prompts.txt", "schedule", "add", "--name=p", "--every=10s"),
    "file-local": lambda: local("prompts.txt"),
}
