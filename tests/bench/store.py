"""The coordinator's side: how fast it takes records in, and reports on many of them."""

import json
import socket
import sqlite3
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, BinaryIO

import msgpack

import harness
from harness import TTFLEET, Figures

sys.path.append(str(harness.ROOT / "tests/e2e"))
import synthetic_history  # noqa: E402

BATCH_RECORDS, BATCH_WINDOW = 500, 16

# A day from five regions, with wide spreads, so that few values repeat.
MADE_UP_COLUMNS = {
    "request_id": "'bench-' || i",
    "region": "'region-' || (i % 5)",
    "agent": "'region-' || (i % 5)",
    "conversation": "i",
    "due_us": "i * step",
    "start_us": "i * step + lag",
    "lag_us": "lag",
    "status": "iif(i % 997, 'ok', 'timeout')",
    "ttft_us": "ttft",
    "ttfa_us": "ttft",
    "tpot_us": "tpot",
    "e2e_us": "ttft + tpot * (tokens - 1) + lag",
    "chunks": "tokens",
    "output_tokens": "tokens",
    "input_tokens": "prompt",
    "asked_input_tokens": "prompt",
}
DRAWS = """
    WITH RECURSIVE draws (i, lag, ttft, tpot, tokens, prompt) AS (
        SELECT 0, 50, 300000, 20000, 100, 512 UNION ALL
        SELECT i + 1, abs(random() % 900), 80000 + abs(random() % 1400) * abs(random() % 1400),
               10000 + abs(random() % 30000), 50 + abs(random() % 400), 100 + abs(random() % 4000)
        FROM draws WHERE i + 1 < :count)"""


def seed_store(folder: Path) -> Path:
    """With one real run, whose one record is the pattern for the rest."""
    with harness.simulator() as url:
        flags = ["--requests", 1, "--rate", 100, "--output-tokens", 100]
        harness.ttfleet_run(folder, "--url", url, *flags, "--slo", "ttft p95 < 10s")
    return folder / "store.db"


def fill_with_a_day(path: Path, count: int) -> None:
    store = sqlite3.connect(path)
    changed = ", ".join(MADE_UP_COLUMNS)
    rest = synthetic_history.other_columns(store, "records", changed)
    store.execute("PRAGMA journal_mode = OFF")
    store.execute(
        "CREATE TEMP TABLE pattern AS SELECT *, ? AS step FROM records",
        [24 * synthetic_history.HOUR_US // count],
    )
    store.execute("DELETE FROM records")
    made_up = ", ".join(MADE_UP_COLUMNS.values())
    store.execute(
        f"{DRAWS} INSERT INTO records ({changed}, {rest}) "
        f"SELECT {made_up}, {rest} FROM draws CROSS JOIN pattern",
        {"count": count},
    )
    add_agent = synthetic_history.copy_statement(
        store, "run_agents", "process, name, region, measured"
    )
    store.executemany(add_agent, [(*[f"region-{place}"] * 3, count // 5) for place in range(5)])
    store.execute("DELETE FROM run_agents WHERE rowid = 1")
    store.commit()
    store.close()


def true_p99_ms(path: Path, column: str, count: int) -> float:
    """By SQLite's own sort."""
    store = sqlite3.connect(path)
    query = f"SELECT {column} FROM records WHERE status = 'ok' ORDER BY 1 DESC LIMIT 1 OFFSET ?"
    value_us: int = store.execute(query, [count + (-99 * count) // 100]).fetchone()[0]
    store.close()
    return value_us / 1000


def scan_seconds(path: Path) -> float:
    store = sqlite3.connect(path)
    seconds = harness.seconds_of(
        lambda: store.execute("SELECT sum(rtt_us) FROM records").fetchone()
    )
    store.close()
    return seconds


def look_again(command: list[object]) -> tuple[float, str]:
    """Gives the seconds, timed more finely than by cost_of, and the output."""
    began = time.perf_counter()
    process = harness.start(*command, core=harness.CLIENT_CORE, stdout=subprocess.PIPE)
    text, _ = process.communicate()
    return time.perf_counter() - began, text


def report(count: int) -> Figures:
    """On one core: a first look at an ended run, and then a second."""
    with harness.scratch() as folder:
        path = seed_store(folder)
        fill_with_a_day(path, count)
        output = folder / "report.json"
        command: list[object] = [TTFLEET, "report", "--db", path, "--format", "json"]
        cost = harness.cost_of(*command, output=output, core=harness.CLIENT_CORE)
        second_look_s, second_text = look_again(command)
        whole = json.loads(output.read_text())["all"]
        off = [
            whole[f"{name}_ms"]["p99"] - true_p99_ms(path, f"{name}_us", whole["ok"])
            for name in ("ttft", "e2e")
        ]
        return {
            "missing": count - whole["requests"],
            "p99_off_ms": max(map(abs, off)),
            "seconds": cost.wall_s,
            "peak_mb": cost.peak_mb,
            "second_look_s": second_look_s,
            "second_look_failed": second_text != output.read_text(),
            "over_one_column_scan": cost.wall_s / scan_seconds(path),
        }


def history() -> Figures:
    """30 days of hourly runs, with 100 requests from each of 5 regions."""
    with harness.scratch() as folder:
        path = seed_store(folder)
        now_us = time.time_ns() // 1000
        starts = [now_us - hours * synthetic_history.HOUR_US for hours in range(30 * 24, 0, -1)]
        count = len(synthetic_history.fill(path, "probe", starts, 100))
        command = [TTFLEET, "history", "probe", "--db", path, "--timezone", "local"]
        first = harness.cost_of(*command, output=folder / "history.txt")
        cost = harness.cost_of(*command, output=folder / "history.txt")
        return {
            "records": count,
            "first_view_s": first.wall_s,
            "seconds": cost.wall_s,
            "over_one_column_scan": cost.wall_s / scan_seconds(path),
        }


def frame(fields: dict[str, Any], payload: bytes = b"") -> bytes:
    body: bytes = msgpack.packb(fields) + payload
    return struct.pack(">I", len(body)) + body


def read_frame(link: BinaryIO) -> dict[str, Any]:
    [length] = struct.unpack(">I", link.read(4))
    return dict(msgpack.unpackb(link.read(length)))


def batch_of_the_pattern(store: sqlite3.Connection) -> bytes:
    rows = store.execute(
        f"SELECT {synthetic_history.other_columns(store, 'records', 'run')} FROM records"
    )
    parts = [
        {"started": 1},
        [column[0] for column in rows.description],
        *[rows.fetchone()] * BATCH_RECORDS,
    ]
    return b"".join(map(msgpack.packb, parts))


def deliver(port: int, store: sqlite3.Connection, batches: int) -> None:
    """As an agent that has adopted a spool does, waiting for each acknowledgement."""
    query = "SELECT key, process, last_sequence FROM runs JOIN run_agents ON run = id"
    run, process, last = store.execute(query).fetchone()
    body = batch_of_the_pattern(store)
    with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as replies:
        link.sendall(
            frame({"type": "hello", "protocol": 1, "process": "a" * 32, "name": "a", "region": "a"})
        )
        assert read_frame(replies)["type"] == "welcome"
        for number in range(1, batches + BATCH_WINDOW + 1):
            if number > BATCH_WINDOW:
                assert read_frame(replies)["outcome"] == "stored"
            if number <= batches:
                key = {"run": run, "process": process, "sequence": last + number, "oldest": 1}
                link.sendall(frame({"type": "batch", **key}, body))


def intake(count: int) -> Figures:
    port = harness.free_port()
    with harness.scratch() as folder:
        path = seed_store(folder)
        store = sqlite3.connect(path)
        addresses = ["--listen", f"127.0.0.1:{port}", "--http", f"127.0.0.1:{harness.free_port()}"]
        with harness.running(
            TTFLEET, "serve", *addresses, "--db", path, stderr=subprocess.DEVNULL
        ) as serve:
            harness.wait_for_port(port)
            seconds = harness.seconds_of(lambda: deliver(port, store, count // BATCH_RECORDS))
            peak_mb = harness.status_mb(serve.pid, "VmHWM")
        [stored] = store.execute("SELECT count(*) - 1 FROM records").fetchone()
    return {"missing": count - stored, "records_per_s": count / seconds, "peak_mb": peak_mb}
