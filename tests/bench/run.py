"""Runs the benchmarks, and prints the median of each figure. docs/performance.md explains them."""

import argparse
import statistics
from collections.abc import Callable
from functools import partial

import agentic_corpus
import app_screens
import arrivals
import fleet
import history_year
import large_files
import long_prompts
import lossy
import replay_accuracy
import store
import streams
from harness import Figures

ROUNDING_MS = 0.002

BENCHMARKS: dict[str, Callable[[], Figures]] = {
    **streams.BENCHMARKS,
    **lossy.BENCHMARKS,
    **long_prompts.BENCHMARKS,
    **arrivals.BENCHMARKS,
    "intake": partial(store.intake, 1_000_000),
    "report": partial(store.report, 10_000_000),
    "history": store.history,
    "history-year": history_year.views_and_pruning,
    "web_app": app_screens.opening_times,
    **fleet.BENCHMARKS,
    **large_files.BENCHMARKS,
    **agentic_corpus.BENCHMARKS,
    **replay_accuracy.BENCHMARKS,
}


def faults_of(run: Figures) -> list[str]:
    """What no run may have, however fast it is."""
    counts = ("failed", "missing", "p99_off_ms", "over_1_percent_off")
    faults = [name for name, value in run.items() if name.endswith(counts) and value]
    least_errors = [value for name, value in run.items() if name.endswith("error_min_ms")]
    return faults + ["a token stamped early" for error in least_errors if error < -ROUNDING_MS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {unknown.pop()}")
    faults = []
    for name in arguments.names or BENCHMARKS:
        runs = [BENCHMARKS[name]() for _ in range(arguments.runs)]
        print(name)
        for figure in runs[0]:
            values = [run[figure] for run in runs]
            each = " ".join(f"{value:.6g}" for value in (round(value, 3) for value in values))
            print(f"  {figure:32}{statistics.median(values):12.3f}   ({each})", flush=True)
        faults += [f"{name}: {fault}" for run in runs for fault in faults_of(run)]
    if faults:
        raise SystemExit(f"wrong results in {', '.join(faults)}")


if __name__ == "__main__":
    main()
