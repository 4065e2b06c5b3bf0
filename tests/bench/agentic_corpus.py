"""How soon a corpus of coding agents' conversations starts, and the memory that many at once take.

The corpus is made up, in WEKA's format, from the percentiles of that project's published traces.
"""

import json
import math
import random
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import NormalDist

import harness
from harness import BUILD, TTFLEET, Figures

CONVERSATIONS, AT_ONCE, SECONDS = 700, 200, 30
BLOCK_TOKENS, MOST_TOKENS = 64, 1_000_000
SHARE_THAT_DROPS_HISTORY = 0.066

# The percentiles leave the largest files out. These bring the mean size to about 500 kB.
SHARE_OF_LONG_SESSIONS, TIMES_AS_LONG = 0.1, 3

# Each at p10, p50, p90 and p99.
FIRST_INPUT_TOKENS = (20_000, 45_000, 90_000, 300_000)
NEW_TOKENS = (222, 687, 4222, 52_895)
OUTPUT_TOKENS = (101, 209, 867, 3620)
PAUSE_SECONDS = (4, 10, 185, 3034)
REQUESTS = (6, 37, 122, 201)
SCORES = [NormalDist().inv_cdf(share) for share in (0.1, 0.5, 0.9, 0.99)]


def draw(source: random.Random, percentiles: tuple[int, ...]) -> int:
    """Log-normal between each two of the percentiles, and never past the last."""
    score = min(source.gauss(0, 1), SCORES[-1])
    low = sum(score > bound for bound in SCORES[1:-1])
    share = (score - SCORES[low]) / (SCORES[low + 1] - SCORES[low])
    return math.ceil(percentiles[low] * math.pow(percentiles[low + 1] / percentiles[low], share))


def make_session(source: random.Random, name: str) -> dict[str, object]:
    requests: list[dict[str, object]] = []
    ids: list[int] = []
    tokens, next_id, time_s = draw(source, FIRST_INPUT_TOKENS), 1, 0
    is_long = source.random() < SHARE_OF_LONG_SESSIONS
    for _ in range(draw(source, REQUESTS) * (TIMES_AS_LONG if is_long else 1)):
        added = tokens // BLOCK_TOKENS - len(ids)
        ids = [*ids, *range(next_id, next_id + added)]
        next_id += added
        pause_s = draw(source, PAUSE_SECONDS) if requests else 0
        time_s += pause_s + 5
        lengths = {"in": tokens, "out": draw(source, OUTPUT_TOKENS), "hash_ids": ids}
        kinds = {"type": "n", "model": "m", "input_types": ["tool_result"], "stop": "tool_use"}
        requests.append({"t": time_s, **kinds, **lengths, "api_time": 5, "think_time": pause_s})
        if source.random() < SHARE_THAT_DROPS_HISTORY:
            tokens = math.ceil(tokens * source.uniform(0.5, 1))
            ids = ids[: tokens // BLOCK_TOKENS]
        tokens = min(tokens + draw(source, NEW_TOKENS), MOST_TOKENS)
    return {"id": name, "block_size": BLOCK_TOKENS, "hash_id_scope": "local", "requests": requests}


def write_corpus(folder: Path, conversations: int) -> float:
    """Gives its size in MiB."""
    source = random.Random(42)
    folder.mkdir()
    for number in range(conversations):
        name = f"trace_{number:04}"
        text = json.dumps(make_session(source, name), separators=(",", ":"))
        (folder / f"{name}.json").write_text(text)
    return sum(path.stat().st_size for path in folder.iterdir()) / 2**20


def load_flags(corpus: Path, at_once: int, seconds: float) -> list[object]:
    trace = ["--trace", corpus, "--set", "load.trace.start=middle"]
    limits = ["--set", "load.trace.max_idle=10s", "--output-tokens", 16]
    return [*trace, *limits, "--concurrency", at_once, "--duration", seconds]


def measure_start(folder: Path, flags: list[object]) -> Figures:
    """A local run, whose one process reads the corpus, and holds the coordinator and the agent."""
    with harness.referee(folder, 200, 200, 20) as server:
        outcome = harness.ttfleet_run(folder, *server.flags, *flags)
    first_ns = min(row.arrived_ns for row in server.log.values())
    inputs = [record["input_tokens"] for record in outcome.records if record["status"] == "ok"]
    return {
        "first_request_s": (first_ns - outcome.launched_ns) / 1e9,
        "requests": len(outcome.records),
        "requests_failed": len(outcome.records) - len(inputs),
        "input_tokens_p50": harness.percentile(inputs, 50),
        "local_run_peak_mb": outcome.cost.peak_mb,
    }


def measure_agent(folder: Path, flags: list[object]) -> Figures:
    address = f"127.0.0.1:{harness.free_port()}"
    joining = ["--coordinator", address, "--region", "eu", "--state", folder / "agent"]
    fleet = ["--listen", address, "--agents", 1, "--db", folder / "fleet.db"]
    peak_mb = 0.0
    with (
        harness.referee(folder, 200, 200, 20) as server,
        harness.running(BUILD / "bin/ttfleet-agent", *joining, stderr=subprocess.DEVNULL) as agent,
    ):
        command = [TTFLEET, "run", "--model", "m", *server.flags, *flags, *fleet]
        with harness.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None:
                peak_mb = harness.status_mb(agent.pid, "VmHWM") or peak_mb
                time.sleep(0.05)
    return {"agent_peak_mb": peak_mb, "fleet_run_failed": run.returncode != 0}


def measure(
    conversations: int = CONVERSATIONS, at_once: int = AT_ONCE, seconds: float = SECONDS
) -> Figures:
    with harness.scratch() as folder:
        corpus_mb = write_corpus(folder / "corpus", conversations)
        flags = load_flags(folder / "corpus", at_once, seconds)
        return {
            "corpus_mb": corpus_mb,
            **measure_start(folder, flags),
            **measure_agent(folder, flags),
        }


BENCHMARKS: dict[str, Callable[[], Figures]] = {"agentic-corpus": measure}
