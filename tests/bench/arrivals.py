"""Open loops: whether requests start when they are due, and what a new connection adds to each.

An answer's first token takes 200 to 400 ms, and the others are 20 ms apart.
"""

from collections.abc import Callable
from functools import partial

import accuracy
import harness
from harness import Figures, Log, Outcome

SECONDS = 10
FRESH_RATE, FRESH_REQUESTS, FRESH_TOKENS = 50, 300, 100


def run(tokens: int, *flags: object, https: bool) -> tuple[Log, Outcome]:
    sizes = ["--prompt-tokens", 128, "--output-tokens", tokens]
    with harness.scratch() as folder, harness.referee(folder, 200, 200, 20, https=https) as server:
        outcome = harness.ttfleet_run(folder, *server.flags, *sizes, *flags)
    return server.log, outcome


def constant(rate: int, tokens: int, https: bool = False) -> Figures:
    load = ["--rate", rate, "--arrival", "constant", "--duration", SECONDS]
    log, outcome = run(tokens, *load, https=https)
    good = accuracy.good_records(outcome, tokens)
    arrivals = sorted(row.arrived_ns for row in log.values())
    seen_rate = (len(arrivals) - 1) * 1e9 / (arrivals[-1] - arrivals[0])
    from_ns, to_ns, steady_cpu_s = accuracy.middle_third(log, outcome.cost)
    return {
        "failed": SECONDS * rate - len(good),
        **accuracy.spread("lag", (record["lag_ms"] for record in good)),
        "rate_off_percent": abs(100 * seen_rate / rate - 100),
        **accuracy.errors(log, good),
        **accuracy.claims(outcome.summary),
        "preflight_s": (arrivals[0] - outcome.launched_ns) / 1e9,
        "steady_cpu_percent": 100 * steady_cpu_s * 1e9 / (to_ns - from_ns),
        "cpu_us_per_request": outcome.cost.cpu_s * 1e6 / len(log),
    }


def fresh_connections() -> Figures:
    """Poisson arrivals, each with a full TLS handshake, beside about 115 streams."""
    load = ["--rate", FRESH_RATE, "--requests", FRESH_REQUESTS, "--connection", "fresh"]
    log, outcome = run(FRESH_TOKENS, *load, https=True)
    good = accuracy.good_records(outcome, FRESH_TOKENS)
    figures: Figures = {"failed": FRESH_REQUESTS - len(good)}
    for phase in ("connect", "tls", "own_setup", "lag"):
        figures |= accuracy.spread(phase, (record[f"{phase}_ms"] for record in good))
    return {
        **figures,
        **accuracy.errors(log, good),
        **accuracy.claims(outcome.summary),
        "cpu_ms_per_request": outcome.cost.cpu_s * 1e3 / len(log),
    }


def launch() -> Figures:
    """From exec, with a new store, to the first measured request at the server."""
    flags = ["--requests", 1, "--output-tokens", 1, "--no-preflight"]
    with harness.scratch() as folder, harness.referee(folder, 1, 0, 1) as server:
        outcome = harness.ttfleet_run(folder, *server.flags, *flags)
    [truth] = server.log.values()
    return {"first_request_ms": (truth.arrived_ns - outcome.launched_ns) / 1e6}


BENCHMARKS: dict[str, Callable[[], Figures]] = {
    "https-fresh": fresh_connections,
    "arrivals": partial(constant, 2000, tokens=10),
    "arrivals-short": partial(constant, 2000, tokens=1),
    "arrivals-short-https": partial(constant, 2000, tokens=1, https=True),
    "launch": launch,
}
