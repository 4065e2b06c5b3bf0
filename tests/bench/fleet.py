"""A large fleet: what its agents cost the coordinator while they wait for work."""

import contextlib
import json
import subprocess
import time
from pathlib import Path

import harness
from harness import TTFLEET, Figures

REGIONS, SETTLE_S, WATCH_S = 10, 8, 10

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


def many_agents(count: int) -> Figures:
    """The agents share the coordinator's machine."""
    regions = [f"region-{number % REGIONS}" for number in range(count)]
    with harness.scratch() as folder, contextlib.ExitStack() as stack:
        processes, url = start_fleet(stack, folder, regions)
        serve = processes["serve"].pid
        time.sleep(SETTLE_S)
        used_s = harness.cpu_seconds(serve)
        time.sleep(WATCH_S)
        used_s = harness.cpu_seconds(serve) - used_s
        joined = json.loads(ask(url, "agents", "--format", "json"))["agents"]
        return {
            "missing": count - len(joined),
            "idle_cpu_percent": 100 * used_s / WATCH_S,
            "peak_mb": harness.status_mb(serve, "VmHWM"),
        }
