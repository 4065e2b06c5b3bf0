"""How faithfully recorded conversations reach a server: order, pauses, lengths and prefixes.

The traces are read here a second time, apart from ttfleet's own readers. The server only logs, and
answers with one token. It gives no token counts, so a prompt has a word for each token.
"""

import contextlib
import itertools
import json
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import harness
from harness import Figures

SAMPLES = Path(os.environ.get("TTFLEET_TEST_DATA", harness.ROOT.parent / "shared")) / "samples"
BLOCK_TOKENS = 64
ANSWER = (
    b'data: {"choices": [{"delta": {"content": "ok"}, "finish_reason": "stop"}]}\n\n'
    b"data: [DONE]\n\n"
)


@dataclass(eq=False)
class Recorded:
    """A request as its trace has it."""

    input_tokens: int
    output_tokens: int
    pause_s: float = 0
    waits_for: list["Recorded"] = field(default_factory=list)
    shared_tokens: dict["Recorded", int] = field(default_factory=dict)  # with earlier requests


@dataclass
class Received:
    arrived_s: float
    answered_s: float
    raw_body: bytes

    @cached_property
    def body(self) -> Any:
        return json.loads(self.raw_body)

    @cached_property
    def words(self) -> list[str]:
        return [word for message in self.body["messages"] for word in message["content"].split()]


class LoggingHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "LoggingServer"

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        arrived_s = time.monotonic()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.headers["X-Request-Id"].startswith("preflight"):
            self.server.log.append(Received(arrived_s, time.monotonic(), body))
        head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: %d\r\n\r\n"
        self.wfile.write((head % len(ANSWER)).encode() + ANSWER)


class LoggingServer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), LoggingHandler)
        self.log: list[Received] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


@contextlib.contextmanager
def logging_server() -> Iterator[LoggingServer]:
    with LoggingServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def count_shared(first: Sequence[object], second: Sequence[object]) -> int:
    for count, (left, right) in enumerate(zip(first, second, strict=False)):
        if left != right:
            return count
    return min(len(first), len(second))


@dataclass
class WekaSession:
    """It reads the samples' subagents: each has the time of its end, and its own times from 0."""

    ids: dict[Recorded, list[int]] = field(default_factory=dict)

    def add_thread(
        self, entries: list[Any], origin_s: float, ends: dict[Recorded, float]
    ) -> dict[Recorded, float]:
        """`ends` has what its first request waits for, and when that ended. Gives its own last."""
        last = ends
        for entry in entries:
            if entry["type"] == "subagent":
                start_s = entry["t"] - entry["duration_ms"] / 1000
                ends = ends | self.add_thread(entry["requests"], start_s, last)
                continue
            request = Recorded(entry["in"], entry["out"], waits_for=list(ends))
            if ends and entry is entries[0]:
                request.pause_s = origin_s + entry["t"] - max(ends.values())
            elif ends:
                request.pause_s = entry["think_time"] - (max(ends.values()) - max(last.values()))
            for earlier, ids in self.ids.items():
                request.shared_tokens[earlier] = BLOCK_TOKENS * count_shared(ids, entry["hash_ids"])
            self.ids[request] = entry["hash_ids"]
            last = ends = {request: origin_s + entry["t"] + entry["api_time"]}
        return ends


def read_weka(folder: Path) -> list[Recorded]:
    requests: list[Recorded] = []
    for path in sorted(folder.glob("*.json")):
        session = WekaSession()
        session.add_thread(json.loads(path.read_text())["requests"], 0, {})
        requests += session.ids
    return requests


def time_of_last(call: Any, *kinds: str) -> float:
    events = [event for event in call["timing_events"] if event["event_type"] in kinds]
    return max(datetime.fromisoformat(event["timestamp"]).timestamp() for event in events)


def read_tracelab(path: Path) -> list[Recorded]:
    """The sample's calls are in order, and no pause in it is long enough for a cache to expire."""
    calls = [json.loads(line) for line in path.read_text().splitlines()]
    requests = [Recorded(call["input_tokens_total"], call["output_tokens"]) for call in calls]
    for (before, earlier), (call, request) in itertools.pairwise(zip(calls, requests, strict=True)):
        if call["session_id"] != before["session_id"]:
            continue
        sent_s = time_of_last(call, "user_message", "tool_result")
        request.pause_s = sent_s - time_of_last(before, "reasoning", "text", "tool_call")
        request.waits_for = [earlier]
        shared = min(call["prefix_tokens"], earlier.input_tokens, request.input_tokens)
        request.shared_tokens[earlier] = shared
    return requests


def match(requests: list[Recorded], log: list[Received]) -> dict[Recorded, Received]:
    """By the output limit, and then by the nearest length."""

    def distance(request: Recorded, received: Received) -> float:
        if received.body["max_tokens"] != request.output_tokens:
            return math.inf
        return abs(len(received.words) - request.input_tokens)

    return {request: min(log, key=partial(distance, request)) for request in requests}


def compare(
    requests: list[Recorded], log: list[Received], speed: float, max_idle_s: float
) -> Figures:
    got = match(requests, log)
    waits_s = {
        request: got[request].arrived_s - max(got[other].answered_s for other in request.waits_for)
        for request in requests
        if request.waits_for
    }
    late_ms = [
        1000 * (wait_s - min(max(0, request.pause_s), max_idle_s) / speed)
        for request, wait_s in waits_s.items()
    ]
    prefix_errors = [
        abs(count_shared(got[request].words, got[earlier].words) - tokens)
        for request in requests
        for earlier, tokens in request.shared_tokens.items()
    ]
    matched = {id(received) for received in got.values()}
    return {
        "requests": len(requests),
        "requests_missing": max(len(requests), len(log)) - len(matched),
        "order_failed": sum(wait_s < 0 for wait_s in waits_s.values()),
        "pause_error_min_ms": min(late_ms),
        "pause_error_max_ms": max(late_ms),
        "prefix_error_max_blocks": max(prefix_errors) / BLOCK_TOKENS,
        "length_error_max_tokens": max(
            abs(len(got[request].words) - request.input_tokens) for request in requests
        ),
    }


def replay(
    trace: Path, requests: list[Recorded], speed: float, max_idle_s: float, **options: Any
) -> Figures:
    with harness.scratch() as folder, logging_server() as server:
        load = ["--trace", trace, "--speed", speed, "--set", f"load.trace.max_idle={max_idle_s}s"]
        harness.ttfleet_run(folder, "--url", server.url, *load, **options)
    return compare(requests, server.log, speed, max_idle_s)


def replay_sample(name: str, read: Callable[[Path], list[Recorded]]) -> Figures:
    trace = SAMPLES / name
    if not trace.exists():
        print(f"skipped: there is no {trace}; TTFLEET_TEST_DATA names the folder above `samples`")
        return {}
    return replay(trace, read(trace), speed=20, max_idle_s=30)


BENCHMARKS: dict[str, Callable[[], Figures]] = {
    "replay-weka": partial(replay_sample, "weka", read_weka),
    "replay-tracelab": partial(replay_sample, "tracelab/round_trace.jsonl", read_tracelab),
}
