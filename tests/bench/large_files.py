"""What a file of a million short prompts, or a large trace, costs each process that handles it."""

import contextlib
import json
import socket
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import (
    BUILD,
    TTFLEET,
    Cost,
    Figures,
    cost_of,
    free_port,
    running,
    scratch,
    seconds_of,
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
    return json.dumps({"session_id": row // 2, "text": f"question {row}"})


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


def longest_stall_of_serve(url: str, is_over: threading.Event) -> float:
    """Listing the agents needs serve's loop."""
    longest_s = 0.0
    while not is_over.wait(0.01):
        longest_s = max(longest_s, seconds_of(lambda: ask(url, "agents")))
    return longest_s


def forward(source: socket.socket, sink: socket.socket) -> float:
    """Until the source closes. Gives its longest silence after a message about a working job."""
    longest_s, heard, has_job = 0.0, time.monotonic(), False
    with contextlib.suppress(ConnectionError):
        while data := source.recv(2**16):
            if has_job:
                longest_s = max(longest_s, time.monotonic() - heard)
            sink.sendall(data)
            heard, has_job = time.monotonic(), b"started" in data and b"reason" not in data
    return longest_s


def longest_silence_of_agent(listener: socket.socket, serve_port: int) -> float:
    """Relays the agent's link. In a run, its control loop sends a heartbeat every 250 ms."""
    with (
        listener.accept()[0] as agent,
        socket.create_connection(("127.0.0.1", serve_port)) as serve,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(forward, serve, agent)
        return forward(agent, serve)


def wait_for_a_complete_run(url: str) -> None:
    while not (runs := [run for run in ask(url, "runs")["runs"] if run["ended_at"]]):
        time.sleep(0.1)
    if any(run["state"] != "complete" for run in runs):
        raise SystemExit(f"a run fell short: {runs}")


def cost_of_client(folder: Path, command: list[object], url: str) -> tuple[Cost, float]:
    """Also gives serve's longest stall, up to the end of a run."""
    is_over = threading.Event()
    with ThreadPoolExecutor() as pool:
        stall = pool.submit(longest_stall_of_serve, url, is_over)
        try:
            cost = cost_of(TTFLEET, *command, "--on", url, output=folder / "client.txt")
            wait_for_a_complete_run(url)
        finally:
            is_over.set()
    return cost, stall.result()


def on_serve(folder: Path, command: list[object], size_mb: float) -> Figures:
    http_port, link_port = free_port(), free_port()
    url = f"http://127.0.0.1:{http_port}"
    addresses = ["--http", f"127.0.0.1:{http_port}", "--listen", f"127.0.0.1:{link_port}"]
    serving = [TTFLEET, "serve", *addresses, "--db", folder / "store.db"]
    joining = [BUILD / "bin/ttfleet-agent", "--region", "eu", "--state", folder / "agent"]
    with (
        ThreadPoolExecutor() as pool,
        socket.create_server(("127.0.0.1", 0)) as relay,
        running(*serving, stderr=subprocess.DEVNULL) as serve,
    ):
        wait_for_port(http_port)
        silence = pool.submit(longest_silence_of_agent, relay, link_port)
        relay_address = f"127.0.0.1:{relay.getsockname()[1]}"
        with running(*joining, "--coordinator", relay_address, stderr=subprocess.DEVNULL) as agent:
            while not ask(url, "agents")["agents"]:
                time.sleep(0.05)
            client, stall_s = cost_of_client(folder, command, url)
            figures = {
                "client_s": client.wall_s,
                "client_times_size": client.peak_mb / size_mb,
                "serve_times_size": status_mb(serve.pid, "VmHWM") / size_mb,
                "agent_times_size": status_mb(agent.pid, "VmHWM") / size_mb,
                "serve_stall_ms": 1000 * stall_s,
            }
    return {**figures, "agent_silence_ms": 1000 * silence.result()}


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
