"""Fills a store with made-up runs in the past, by copy_statement a real one."""

import math
import random
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HOUR_US = 3600 * 10**6

# Each region's zone, its usual TTFT in milliseconds, and the UTC hour when that peaks.
REGIONS = {
    "sao-paulo": ("America/Sao_Paulo", 420, 0),
    "madrid": ("Europe/Madrid", 260, 15),
    "ohio": ("America/New_York", 180, 19),
    "mumbai": ("Asia/Kolkata", 510, 6),
    "sydney": ("Australia/Sydney", 470, 2),
}


@dataclass
class Request:
    region: str
    at_us: int
    ttft_us: int
    failed: bool


def random_requests(generator: random.Random, start_us: int, count: int) -> Iterator[Request]:
    for region, (_, usual_ms, peak) in REGIONS.items():
        rush = math.cos((start_us / HOUR_US - peak) * math.pi / 24) ** 8
        for number in range(count):
            ttft_us = round(usual_ms * 1000 * (1 + 2 * rush) * generator.lognormvariate(0, 0.3))
            at_us = start_us + number * HOUR_US // 2 // count
            yield Request(region, at_us, ttft_us, generator.random() < 0.004 * rush)


def other_columns(store: sqlite3.Connection, table: str, changed: str) -> str:
    names = [row[1] for row in store.execute(f"PRAGMA table_info({table})")]
    return ", ".join(name for name in names if name not in changed.split(", "))


def copy_statement(store: sqlite3.Connection, table: str, changed: str) -> str:
    """A statement that copies the table's first row with these columns changed."""
    rest = other_columns(store, table, changed)
    marks = ", ".join("?" for _ in changed.split(", "))
    first_row = f"SELECT {marks}, {rest} FROM {table} WHERE rowid = 1"
    return f"INSERT INTO {table} ({changed}, {rest}) {first_row}"


def fill(path: Path, name: str, starts_us: list[int], count: int) -> list[Request]:
    """One run at each start, with `count` requests from each region over half an hour."""
    generator = random.Random(1)
    requests: list[Request] = []
    store = sqlite3.connect(path)
    add_run = copy_statement(
        store, "runs", "id, key, name, created_at_us, started_at_us, ended_at_us"
    )
    add_agent = copy_statement(store, "run_agents", "run, process, region, timezone")
    add_record = copy_statement(store, "records", "run, region, due_us, start_us, ttft_us, status")
    for start_us in starts_us:
        times = (start_us, start_us, start_us + HOUR_US // 2)
        run = store.execute(add_run, (None, f"{name}{start_us}", name, *times)).lastrowid
        store.executemany(
            add_agent, [(run, region, region, facts[0]) for region, facts in REGIONS.items()]
        )
        for request in random_requests(generator, start_us, count):
            due_us = request.at_us - start_us
            status = "http" if request.failed else "ok"
            store.execute(
                add_record, (run, request.region, due_us, due_us, request.ttft_us, status)
            )
            requests.append(request)
    store.commit()
    store.close()
    return requests
