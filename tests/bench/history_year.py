"""History and pruning in the store of a year of five-minute probes from five regions."""

import json
import sqlite3
from itertools import product
from pathlib import Path
from typing import Any

import harness
import year_store
from harness import TTFLEET, Figures

AXES = ("hour", "weekday", "day", "week")
FORMATS = ("table", "json", "html", "md", "csv")
RUNS_BESIDE_PRUNING = 10


def history(path: Path, *flags: object) -> harness.Cost:
    command = [TTFLEET, "history", year_store.NAME, "--db", path, *flags]
    return harness.cost_of(*command, output=path.with_name("history.out"))


def cells(path: Path, *flags: object) -> list[dict[str, Any]]:
    history(path, "--format", "json", "--by", "week", "--timezone", "local", *flags)
    rows = json.loads(path.with_name("history.out").read_text())["rows"]
    return [cell for row in rows for cell in (*row["cells"], row["all"])]


def accuracy(path: Path, records: int) -> Figures:
    rolled_up, exact = cells(path), cells(path, "--exact")
    pairs = zip(rolled_up, exact, strict=True)
    off = [100 * abs(one["value"] / other["value"] - 1) for one, other in pairs if other["count"]]
    return {
        "missing": 2 * records - sum(cell["requests"] for cell in rolled_up),
        "worst_off_percent": max(off),
        "over_1_percent_off": sum(percent > 1 for percent in off),
    }


def commands(path: Path) -> Figures:
    """ITL has by far the largest histograms."""
    figures: Figures = {}
    for metric in ("ttft", "itl"):
        flags = ["--metric", metric, "--timezone", "local"]
        figures[f"{metric}_first_s"] = history(path, *flags).wall_s  # perhaps from the disk
        costs = [
            history(path, *flags, "--by", axis, "--format", name)
            for axis, name in product(AXES, FORMATS)
        ]
        figures[f"{metric}_slowest_s"] = max(cost.wall_s for cost in costs)
        figures[f"{metric}_most_cpu_s"] = max(cost.cpu_s for cost in costs)
        figures[f"{metric}_peak_mb"] = max(cost.peak_mb for cost in costs)
    return figures


def seconds_to_get(url: str) -> float:
    return harness.seconds_of(lambda: harness.get(url))


def api(path: Path) -> Figures:
    """The heat map of a year, over HTTP."""
    with harness.serving(path) as (url, process_id):
        start = f"{url}/api/v1/history/{year_store.NAME}?timezone=local&from=365d"
        seconds = [
            seconds_to_get(f"{start}&metric={metric}&by={axis}")
            for metric, axis in product(("ttft", "itl"), AXES)
        ]
        return {
            "api_slowest_s": max(seconds),
            "api_peak_mb": harness.status_mb(process_id, "VmHWM"),
        }


def count_of(path: Path, table: str) -> int:
    store = sqlite3.connect(path)
    count: int = store.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
    store.close()
    return count


def slowest_run_s(path: Path, *flags: object) -> float:
    """From the command to its report, for one request."""
    with harness.simulator() as target, harness.serving(path, *flags) as (url, _):
        command = [TTFLEET, "run", "--on", url, "--url", target, "--requests", 1]
        return max(
            harness.cost_of(*command, "--output-tokens", 1, output=path.with_name("run.out")).wall_s
            for _ in range(RUNS_BESIDE_PRUNING)
        )


def pruning(path: Path) -> Figures:
    alone_s = slowest_run_s(path)
    runs = count_of(path, "runs") + RUNS_BESIDE_PRUNING
    beside_pruning_s = slowest_run_s(path, "--keep", "1d")
    return {
        "run_alone_s": alone_s,
        "run_beside_pruning_s": beside_pruning_s,
        "pruned_meanwhile": runs - count_of(path, "runs"),
    }


def measure(path: Path) -> Figures:
    size = path.stat().st_size
    first_view = history(path)
    return {
        "store_mb": size / 1e6,
        "rollups_mb": (path.stat().st_size - size) / 1e6,
        "first_view_s": first_view.wall_s,
        "first_view_peak_mb": first_view.peak_mb,
        **accuracy(path, count_of(path, "records")),
        **commands(path),
        **api(path),
        **pruning(path),
    }


def views_and_pruning() -> Figures:
    with harness.scratch() as folder:
        return measure(year_store.make(folder))
