"""The error over HTTPS on a link that loses packets. It needs root, for network namespaces.

Delay and retransmission belong in a TTFT, so the truth here is the client's side of the link: from
when a request's first byte left, to when a token's last byte and all before it had been delivered.
"""

import bisect
import contextlib
import csv
import dataclasses
import os
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import harness
import streams
from harness import Figures, Truth

DELAY_MS, LOSS_PERCENT = 5, 1
ADDRESSES = {"client": "10.78.0.1", "server": "10.78.0.2"}


@dataclass
class Flow:
    """One direction of a connection: when its bytes were first there without a hole."""

    first_sequence: int = 0
    ends: list[int] = field(default_factory=lambda: [0])
    times_ns: list[int] = field(default_factory=lambda: [0])
    beyond_a_hole: list[tuple[int, int]] = field(default_factory=list)

    def add(self, sequence: int, length: int, time_ns: int) -> None:
        offset = (sequence - self.first_sequence) % 2**32
        bisect.insort(self.beyond_a_hole, (offset, offset + length))
        while self.beyond_a_hole and self.beyond_a_hole[0][0] <= self.ends[-1]:
            self.ends.append(max(self.ends[-1], self.beyond_a_hole.pop(0)[1]))
            self.times_ns.append(time_ns)

    def time_ns(self, byte_count: int) -> int:
        return self.times_ns[bisect.bisect_left(self.ends, byte_count)]


class LinkLog:
    """Reads what lossy_link.c wrote."""

    def __init__(self, path: Path) -> None:
        self.flows: dict[tuple[str, int], Flow] = defaultdict(Flow)
        self.counts: Counter[str] = Counter()
        with path.open() as file:
            for row in csv.DictReader(file):
                self.counts[row["event"]] += 1
                flow = self.flows[row["event"], int(row["client_port"])]
                if int(row["is_syn"]):
                    flow.first_sequence = int(row["sequence"]) + 1
                elif row["event"] != "lost":
                    flow.add(int(row["sequence"]), int(row["bytes"]), int(row["time_ns"]))

    def at_the_client(self, truth: Truth) -> Truth:
        sent, delivered = (self.flows[event, truth.client_port] for event in ("sent", "delivered"))
        return dataclasses.replace(
            truth,
            arrived_ns=sent.time_ns(truth.request_offset + 1),
            first_ns=delivered.time_ns(truth.first_offset),
            last_ns=delivered.time_ns(truth.last_offset),
        )

    @property
    def lost_percent(self) -> float:
        return 100 * self.counts["lost"] / (self.counts["lost"] + self.counts["delivered"])


def namespace_of(side: str) -> str:
    return f"ttfleet-bench-{os.getpid()}-{side}"


def inside(side: str) -> list[str]:
    return ["ip", "netns", "exec", namespace_of(side)]


def ip(words: str) -> None:
    if subprocess.run(["ip", *words.split()], check=False).returncode != 0:
        raise SystemExit(f"`ip {words}` failed; this benchmark needs root")


@contextlib.contextmanager
def lossy_link(log: Path) -> Iterator[None]:
    """Joins two new namespaces. The link shares the referee's core."""
    with contextlib.ExitStack() as stack:
        for side in ADDRESSES:
            ip(f"netns add {namespace_of(side)}")
            stack.callback(ip, f"netns delete {namespace_of(side)}")
        command = [*inside("client"), harness.BUILD / "tests/lossy_link", log]
        relay = harness.running(*command, DELAY_MS, LOSS_PERCENT, core=harness.SERVER_CORE)
        harness.first_line(stack.enter_context(relay))
        ip(f"-n {namespace_of('client')} link set server netns {namespace_of('server')}")
        for side, address in ADDRESSES.items():
            ip(f"-n {namespace_of(side)} address add {address}/24 dev {side}")
            ip(f"-n {namespace_of(side)} link set {side} up")
        yield


def measure(load: streams.Load) -> Figures:
    times = (streams.TTFT_MS, streams.JITTER_MS, load.gap_ms)
    address = ADDRESSES["server"]
    with harness.scratch() as folder:
        with (
            lossy_link(folder / "link.csv"),
            harness.referee(
                folder, *times, https=True, address=address, under=inside("server")
            ) as server,
        ):
            flags = [*server.flags, *load.flags]
            outcome = harness.ttfleet_run(folder, *flags, under=inside("client"))
        link = LinkLog(folder / "link.csv")
    log = {
        request: link.at_the_client(row)
        for request, row in server.log.items()
        if row.outcome == "ok"
    }
    return {**streams.judge(log, outcome, load), "lost_percent": link.lost_percent}


BENCHMARKS: dict[str, Callable[[], Figures]] = {"lossy": partial(measure, streams.Load(200))}
