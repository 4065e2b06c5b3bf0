"""Times `ttfleet history` over 30 days of hourly runs, with 100 requests from each of 5 regions."""

import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/e2e"))

import past  # noqa: E402

TTFLEET = str(ROOT / "build/bin/ttfleet")
QUERIES = [[], ["--by", "day", "--timezone", "local"], ["--metric", "itl", "--format", "html"]]


def median_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def ttfleet(store: Path, *words: str) -> None:
    subprocess.run([TTFLEET, *words, "--db", str(store)], check=True, capture_output=True)


def make_store(store: Path) -> int:
    with subprocess.Popen(
        [TTFLEET, "sim", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as sim:
        assert sim.stdout
        ttfleet(store, "run", "--url", sim.stdout.readline().strip(), "--requests", "1")
        sim.terminate()
    now_us = time.time_ns() // 1000
    starts = [now_us - hours * past.HOUR_US for hours in range(30 * 24, 0, -1)]
    return len(past.fill(store, "probe", starts, 100))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "store.db"
        count = make_store(store)
        reader = sqlite3.connect(store)
        floor = median_seconds(
            lambda: reader.execute("SELECT sum(ttft_us) FROM records").fetchone()
        )
        print(f"{count:,} records; SQLite sums one column in {floor:.2f} s")
        for flags in QUERIES:
            words = ["history", "probe", *flags]
            seconds = median_seconds(partial(ttfleet, store, *words))
            print(f"{seconds:5.2f} s  {seconds / floor:4.1f} times that  {' '.join(words)}")


if __name__ == "__main__":
    main()
