"""What long prompts add to a TTFT, and what each costs.

50 users ask six times each for 16 tokens: 200 to 400 ms to the first, then 50 a second. The
referee's wait begins when it has read the whole request, so the upload is above that wait.
"""

from collections.abc import Callable
from functools import partial

import accuracy
import harness
from harness import Figures, percentile

USERS, ROUNDS, TOKENS = 50, 6, 16


def measure(prompt_tokens: int, turns: int = 1, https: bool = False) -> Figures:
    sizes = ["--prompt-tokens", prompt_tokens, "--turns", turns, "--output-tokens", TOKENS]
    load = ["--concurrency", USERS, "--requests", USERS * ROUNDS]
    with harness.scratch() as folder, harness.referee(folder, 200, 200, 20, https=https) as server:
        outcome = harness.ttfleet_run(folder, *server.flags, *sizes, *load)
    log, good = server.log, accuracy.good_records(outcome, TOKENS)
    above_wait = (row["ttft_ms"] - log[row["request_id"]].wait_ns / 1e6 for row in good)
    uploads = ((row.uploaded_ns - row.arrived_ns) / 1e6 for row in log.values())
    return {
        "failed": USERS * ROUNDS - len(good),
        **accuracy.spread("above_wait", above_wait),
        **accuracy.spread("upload", uploads),
        **accuracy.spread("lag", (record["lag_ms"] for record in good)),
        "cpu_ms_per_request": outcome.cost.cpu_s * 1e3 / len(log),
        "peak_mb": outcome.cost.peak_mb,
        "input_tokens_p50": percentile((record["input_tokens"] for record in good), 50),
        "input_tokens_max": max(record["input_tokens"] for record in good),
        **accuracy.errors(log, good),
        **accuracy.claims(outcome.summary),
        **accuracy.opening(log, outcome, USERS),
    }


BENCHMARKS: dict[str, Callable[[], Figures]] = {
    "long-prompts": partial(measure, 128_000),
    "long-prompts-https": partial(measure, 128_000, https=True),
    "long-turns": partial(measure, 128_000 // ROUNDS, turns=ROUNDS),
}
