"""How far each request's TTFT is from the referee's log, and what a token costs, beside the floor.

Unless a benchmark says otherwise, each stream asks three times for 100 tokens: 200 to 400 ms to
the first, then 50 a second, slowed above 500 streams to 25,000 a second in all. The preflight is
on, and the opening burst counts. The floor always speaks plain HTTP/1.1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import accuracy
import harness
from harness import CLIENT_CORE, Figures, Log, Outcome

TTFT_MS, JITTER_MS = 200, 200


@dataclass(frozen=True)
class Load:
    streams: int
    gap_ms: float = 20
    tokens: int = 100
    rounds: int = 3

    @property
    def requests(self) -> int:
        return self.streams * self.rounds

    @property
    def flags(self) -> list[object]:
        sizes = ["--prompt-tokens", 128, "--output-tokens", self.tokens]
        return [*sizes, "--concurrency", self.streams, "--requests", self.requests]


def floor(load: Load) -> Figures:
    with harness.scratch() as folder:
        with harness.referee(folder, TTFT_MS, JITTER_MS, load.gap_ms) as server:
            command = [harness.BUILD / "tests/floor", server.port]
            sizes = [load.streams, load.requests, load.tokens]
            cost = harness.cost_of(*command, *sizes, output=folder / "ttfts", core=CLIENT_CORE)
        lines = map(str.split, (folder / "ttfts").read_text().splitlines())
    errors = (abs(float(ttft) - server.log[request].ttft_ms) for request, ttft in lines)
    return {**accuracy.spread("error", errors), **accuracy.token_costs(server.log, cost)}


def judge(log: Log, outcome: Outcome, load: Load) -> Figures:
    good = accuracy.good_records(outcome, load.tokens)
    return {
        "failed": load.requests - len(good),
        **accuracy.errors(log, good),
        **accuracy.claims(outcome.summary),
        **accuracy.opening(log, outcome, load.streams),
        **accuracy.token_costs(log, outcome.cost),
        "peak_mb": outcome.cost.peak_mb,
    }


def measure(
    load: Load, *flags: object, https: bool = False, core: int | None = CLIENT_CORE
) -> Figures:
    with (
        harness.scratch() as folder,
        harness.referee(folder, TTFT_MS, JITTER_MS, load.gap_ms, https=https) as server,
    ):
        outcome = harness.ttfleet_run(folder, *server.flags, *load.flags, *flags, core=core)
    return judge(server.log, outcome, load)


def beside_the_floor(load: Load, *flags: object, https: bool = False) -> Figures:
    least = floor(load)
    figures = measure(load, *flags, https=https)
    return {
        **figures,
        **{f"floor_{name}": value for name, value in least.items()},
        **{
            f"{cpu}_over_floor": figures[f"{cpu}_us_per_token"] / least[f"{cpu}_us_per_token"]
            for cpu in ("cpu", "steady_cpu")
        },
    }


def beside_a_busy_process(load: Load) -> Figures:
    with harness.running("sh", "-c", "while :; do :; done", core=CLIENT_CORE):
        return beside_the_floor(load)


def dense() -> Figures:
    """About 46,000 and 69,000 tokens a second: a stream gets 46 a second, with its waits."""
    return {
        f"{rate}_{name}": value
        for rate, streams in (("46k", 1000), ("69k", 1500))
        for name, value in measure(Load(streams, gap_ms=18.9)).items()
    }


BENCHMARKS: dict[str, Callable[[], Figures]] = {
    "https": partial(beside_the_floor, Load(2000, gap_ms=80), https=True),
    "https-500": partial(beside_the_floor, Load(500), https=True),
    "http2": partial(beside_the_floor, Load(500), "--set", "target.http=2", https=True),
    "500": partial(beside_the_floor, Load(500)),
    "2000": partial(beside_the_floor, Load(2000, gap_ms=80)),
    "10000": partial(beside_the_floor, Load(10000, gap_ms=400, tokens=25, rounds=1)),
    "busy": partial(beside_a_busy_process, Load(500)),
    "dense": dense,
    "workers": partial(measure, Load(1000, gap_ms=18.9), "--workers", 2, https=True, core=None),
}
