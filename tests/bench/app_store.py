"""Makes the store of a team that has measured for a while, by copying a few real runs.

It has three schedules with their slots, runs started by hand, labels, sweeps and failures."""

import json
import sqlite3
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import harness
from harness import TTFLEET

sys.path.append(str(harness.ROOT / "tests/e2e"))
import synthetic_history  # noqa: E402

PERIOD_US = 5 * 60 * 10**6
SCHEDULES = ("chat", "providers", "long-prompts")
STEPS = 4

# The real runs, by their numbers. The schedules' come first, and the sweep's steps last.
TRIAL, MISSED, DOWN, SWEEP = 4, 5, 6, 7

RUN_COLUMNS = {
    "id": "copy",
    "key": "printf('%032x', copy)",
    "parent": "iif(sweep IS NULL, NULL, printf('%032x', sweep))",
    "created_at_us": "copy_at_us",
    "started_at_us": "copy_at_us + started_at_us - created_at_us",
    "ended_at_us": "copy_at_us + ended_at_us - created_at_us",
    "plan_json": "json_set(plan_json, '$.labels.build', '1.' || (copy / 1000))",
}
SLOT_COLUMNS = {"due_at_us": "copy_at_us", "run_key": "printf('%032x', copy)", "is_by_hand": "0"}


@dataclass
class Copy:
    number: int
    original: int
    sweep: int | None = None


def spec_of(name: str, url: str, **more: object) -> dict[str, object]:
    target = {} if "targets" in more else {"target": {"url": url, "model": "m"}}
    workload = {"output": {"tokens": 5}, "load": {"concurrency": 2, "requests": 10}}
    return {"name": name, **target, **workload, "slo": ["ttft p95 < 20s"], **more}


def ttfleet(folder: Path, *words: object, spec: object = None, status: int = 0) -> str:
    if spec:
        (folder / "spec.yaml").write_text(json.dumps(spec))
    command = [str(word) for word in (TTFLEET, *words, *(["spec.yaml"] if spec else []))]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != status:
        raise SystemExit(f"ttfleet {words[0]} ended with {done.returncode}: {done.stderr[-500:]}")
    return done.stdout


def run_schedules(folder: Path, serve: str, url: str) -> None:
    """Their next slots are on a 29 February, so that none runs beside the benchmark."""
    pair = [{"name": name, "url": url, "model": "m"} for name in ("east", "west")]
    for name in SCHEDULES:
        more: dict[str, object] = {"targets": pair} if name == "providers" else {}
        spec = spec_of(name, url, schedule={"cron": "0 3 29 2 *"}, labels={"env": "prod"}, **more)
        ttfleet(folder, "schedule", "add", "--on", serve, spec=spec)
        ttfleet(folder, "schedule", "run", name, "--on", serve)
        while harness.get(f"{serve}/api/v1/schedules/{name}")["slots"][-1]["state"] != "ran":
            time.sleep(0.05)


def make_originals(path: Path) -> None:
    folder = path.parent
    with harness.simulator() as url, harness.serving(path) as (serve, _):
        run_schedules(folder, serve, url)
        run = ["run", "--on", serve]
        trial = spec_of("gpu-trial", url, labels={"gpu": "h100"})
        ttfleet(folder, *run, spec=trial)
        ttfleet(folder, *run, spec={**trial, "slo": ["ttft p50 < 0.001ms"]}, status=3)
        ttfleet(folder, *run, spec=spec_of("typo", f"{url}/nowhere"), status=1)
        ttfleet(folder, *run, "--sweep", "concurrency=1,2,3,4", spec=spec_of("capacity", url))
        ttfleet(folder, "runs", "--steps", "--on", serve)  # saves each status


def original_of(number: int) -> int:
    """Too few are down to fill a page, so a search for them reads every run."""
    if number % 20_000 == 10:
        return DOWN
    if number % 500 == 20:
        return SWEEP
    if number % 20 == 1:
        return MISSED if number % 100 == 1 else TRIAL
    return 1 + number % len(SCHEDULES)


def plan_copies(runs: int) -> list[Copy]:
    copies: list[Copy] = []
    numbers = count(1)
    while len(copies) < runs:
        number = next(numbers)
        copies.append(Copy(number, original_of(number)))
        if original_of(number) == SWEEP:
            copies += [Copy(next(numbers), SWEEP + 1 + step, number) for step in range(STEPS)]
    return copies


def replace_rows(store: sqlite3.Connection, table: str, run: str, changed: dict[str, str]) -> None:
    """Replaces the rows of each real run, whose number is `run`, with those of its copies."""
    rest = synthetic_history.other_columns(store, table, ", ".join(changed))
    store.execute(f"CREATE TEMP TABLE originals AS SELECT *, {run} AS of_run FROM {table}")
    store.execute(f"DELETE FROM {table}")
    store.execute(
        f"INSERT INTO {table} ({', '.join(changed)}, {rest}) "
        f"SELECT {', '.join(changed.values())}, {rest} "
        "FROM copies CROSS JOIN originals ON of_run = original"
    )
    store.execute("DROP TABLE originals")


def copy_runs(path: Path, runs: int) -> None:
    copies = plan_copies(runs)
    first_us = time.time_ns() // 1000 - (len(copies) + 1) * PERIOD_US
    rows = [(c.number, c.original, c.sweep, first_us + c.number * PERIOD_US) for c in copies]
    store = sqlite3.connect(path)
    store.execute("PRAGMA journal_mode = OFF")
    store.execute(
        "CREATE TEMP TABLE copies (copy INTEGER PRIMARY KEY, original, sweep, copy_at_us)"
    )
    store.executemany("INSERT INTO copies VALUES (?, ?, ?, ?)", rows)
    replace_rows(store, "slots", "(SELECT id FROM runs WHERE key = run_key)", SLOT_COLUMNS)
    replace_rows(store, "runs", "id", RUN_COLUMNS)
    for table in ("run_agents", "events", "samples", "records"):
        replace_rows(store, table, "run", {"run": "copy"})
    store.execute("UPDATE schedules SET added_at_us = ?", [first_us])
    store.commit()
    store.execute("PRAGMA journal_mode = WAL")
    store.close()


def make(folder: Path, runs: int) -> Path:
    """A run began every five minutes until now. It has its rollups, as under a `serve`."""
    path = folder / "store.db"
    make_originals(path)
    copy_runs(path, runs)
    for name in (*SCHEDULES, "gpu-trial"):
        ttfleet(folder, "history", name, "--db", path)
    return path
