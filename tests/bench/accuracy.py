"""Holds a run's records against the referee's log.

The error is a request's TTFT as reported, set-up included, less the referee's. The referee cannot
see DNS, TCP and TLS set-up, so a second figure takes a record's own times for those off.
"""

import math
from collections.abc import Iterable
from itertools import accumulate

from harness import Cost, Figures, Log, Outcome, Record, percentile


def spread(name: str, values_ms: Iterable[float | None]) -> Figures:
    """NaN, if no value is known."""
    known = [value for value in values_ms if value is not None]
    return {f"{name}_p{rank}_ms": percentile(known or [math.nan], rank) for rank in (50, 99)}


def good_records(outcome: Outcome, tokens: int) -> list[Record]:
    good = [row for row in outcome.records if (row["status"], row["chunks"]) == ("ok", tokens)]
    if not good:
        raise SystemExit(f"no request succeeded: {outcome.summary['all']['errors']}")
    return good


def set_up_ms(record: Record) -> float:
    return float(sum(record[phase] or 0 for phase in ("dns_ms", "connect_ms", "tls_ms")))


def errors(log: Log, records: list[Record]) -> Figures:
    """`error_min_ms` is below zero if a first or a last token was stamped early."""
    reported, less_set_up, last_token = [], [], []
    for record in records:
        truth = log[record["request_id"]]
        reported.append(record["ttft_ms"] - truth.ttft_ms)
        less_set_up.append(reported[-1] - set_up_ms(record))
        e2e_ms = (truth.last_ns - truth.arrived_ns) / 1e6
        last_token.append(record["e2e_ms"] - set_up_ms(record) - e2e_ms)
    return {
        **spread("error", map(abs, reported)),
        "error_max_ms": max(map(abs, reported)),
        "error_min_ms": min(*less_set_up, *last_token),
        "error_less_set_up_p99_ms": percentile(map(abs, less_set_up), 99),
        "last_token_error_p99_ms": percentile(map(abs, last_token), 99),
        "new_connection_percent": 100 * sum(not row["reused"] for row in records) / len(records),
    }


def claims(summary: Record) -> Figures:
    """What the run says of its own accuracy, with NaN for what it does not know."""
    codes = [finding["code"] for finding in summary["findings"]]
    figures: Figures = {"generator_overloaded": "generator_overloaded" in codes}
    for name in ("stamped_share", "error_p99_ms", "error_max_ms"):
        value = summary["timing"][name]
        figures[f"claimed_{name}"] = math.nan if value is None else value
    return figures


def opening(log: Log, outcome: Outcome, streams: int) -> Figures:
    """The preflight counts from launch to the first measured request at the server."""
    arrivals = sorted(row.arrived_ns for row in log.values())[:streams]
    steps = [step for row in log.values() for step in ((row.arrived_ns, 1), (row.last_ns, -1))]
    return {
        "preflight_s": (arrivals[0] - outcome.launched_ns) / 1e9,
        "all_open_s": (arrivals[-1] - arrivals[0]) / 1e9,
        "peak_streams": max(accumulate(step for _, step in sorted(steps))),
    }


def tokens_sent_by(log: Log, instant_ns: int) -> float:
    """An answer's tokens are evenly spread from its first to its last."""
    return sum(
        row.tokens * min(1, (instant_ns - row.first_ns) / max(1, row.last_ns - row.first_ns))
        for row in log.values()
        if row.first_ns <= instant_ns
    )


def middle_third(log: Log, cost: Cost) -> tuple[int, int, float]:
    """Of the load: its two instants, and the CPU seconds that were used between them."""
    start_ns = min(row.arrived_ns for row in log.values())
    third_ns = (max(row.last_ns for row in log.values()) - start_ns) // 3
    middle = [sample for sample in cost.cpu_samples if (sample[0] - start_ns) // third_ns == 1]
    (from_ns, from_cpu_s), (to_ns, to_cpu_s) = middle[0], middle[-1]
    return from_ns, to_ns, to_cpu_s - from_cpu_s


def token_costs(log: Log, cost: Cost) -> Figures:
    """The whole process's CPU, from launch to exit; and the steady part of it."""
    from_ns, to_ns, steady_cpu_s = middle_third(log, cost)
    tokens = tokens_sent_by(log, to_ns) - tokens_sent_by(log, from_ns)
    return {
        "cpu_us_per_token": cost.cpu_s * 1e6 / sum(row.tokens for row in log.values()),
        "steady_cpu_us_per_token": steady_cpu_s * 1e6 / tokens,
        "steady_tokens_per_s": tokens * 1e9 / (to_ns - from_ns),
    }
