"""Makes the store of a year of five-minute probes from five regions, by copying one real run."""

import json
import math
import random
import sqlite3
import sys
import time
from collections import Counter
from pathlib import Path

import harness

sys.path.append(str(harness.ROOT / "tests/e2e"))
import synthetic_history  # noqa: E402

NAME = "probe"
RUNS, REQUESTS, TOKENS = 105_120, 20, 100
PERIOD_US = 5 * 60 * 10**6
GAP_PATTERNS = 997

# A slot in 200 is skipped, and one run in 500 finds its first region down.
RUN_COLUMNS = {
    "id": "slot",
    "key": "printf('%032x', slot)",
    "created_at_us": "slot_at_us",
    "started_at_us": "slot_at_us + 200000",
    "ended_at_us": "slot_at_us + 30000000",
    "served_json": f"json_object('schedule', '{NAME}')",
    "status": "NULL",
}
AGENT_COLUMNS = {
    "run": "slot",
    "process": "place",
    "name": "place",
    "region": "place",
    "timezone": "zone",
    "started": f"{REQUESTS}",
    "recorded": f"{REQUESTS}",
    "measured": f"{REQUESTS}",
}
EVENT_COLUMNS = {"run": "slot", "agent": "place", "region": "place"}
SAMPLE_COLUMNS = {"run": "slot", "source": "place"}
RECORD_COLUMNS = {
    "run": "slot",
    "region": "place",
    "agent": "place",
    "due_us": "number * 1000000",
    "start_us": "number * 1000000 + lag",
    "lag_us": "lag",
    "status": "iif(draw % 997 = 0 OR (slot % 500 = 0 AND place = 'madrid'), 'timeout', 'ok')",
    "ttft_us": "ttft",
    "ttfa_us": "ttft",
    "tpot_us": f"span_us / {TOKENS - 1}",
    "e2e_us": "ttft + span_us",
    "itl_max_us": "longest_us",
    "gaps": "encoded",
    "input_tokens": "100 + draw % 4000",
}
REQUESTS_OF_THE_YEAR = f"""(
    SELECT *, draw % 900 AS lag, usual_ms * (500 + draw % 1009 * (draw % 1013) / 400) AS ttft
    FROM (SELECT *, ((slot * 131 + regions.rowid) * 137 + number) * 48271 % 2147483647 AS draw
          FROM taken CROSS JOIN regions CROSS JOIN numbers)
    CROSS JOIN patterns ON pattern = draw % {GAP_PATTERNS})"""

# As serve does when it assesses a run. No TTFT here reaches the SLO's bound.
SAVE_STATUSES = """
    UPDATE runs SET status = 'ok',
        status_batches = (SELECT sum(last_sequence) FROM run_agents WHERE run = id)
    WHERE NOT EXISTS (SELECT 1 FROM records WHERE run = id AND status != 'ok')"""


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def bucket_of(value_us: int) -> int:
    """As in common/histogram.c."""
    shift = max(0, value_us.bit_length() - 7)
    return shift * 64 + (value_us >> shift)


def random_gaps(generator: random.Random) -> tuple[int, int, bytes]:
    """Their sum, the longest and their histogram. A wide spread makes the histogram large."""
    gaps = [round(generator.lognormvariate(math.log(20000), 0.6)) for _ in range(TOKENS - 1)]
    encoded, previous = b"", 0
    for bucket, count in sorted(Counter(map(bucket_of, gaps)).items()):
        encoded += varint(bucket - previous) + varint(count)
        previous = bucket
    return sum(gaps), max(gaps), encoded


def probe_spec(url: str) -> dict[str, object]:
    return {
        "name": NAME,
        "target": {"url": url, "model": "m", "price": {"input": 3, "output": 15}},
        "output": {"tokens": TOKENS},
        "load": {"requests": 1},
        "slo": ["ttft p95 < 1600ms", "errors < 1%"],
    }


def make_helper_tables(store: sqlite3.Connection, runs: int) -> None:
    generator = random.Random(1)
    last_us = time.time_ns() // 1000 // PERIOD_US * PERIOD_US - PERIOD_US
    slots = range(1, runs * 200 // 199 + 1)
    tables: dict[str, list[tuple[object, ...]]] = {
        "due (slot INTEGER PRIMARY KEY, slot_at_us)": [
            (slot, last_us - (len(slots) - slot) * PERIOD_US) for slot in slots
        ],
        "regions (place, zone, usual_ms)": [
            (region, *facts[:2]) for region, facts in synthetic_history.REGIONS.items()
        ],
        "numbers (number)": [(number,) for number in range(REQUESTS)],
        "patterns (pattern INTEGER PRIMARY KEY, span_us, longest_us, encoded)": [
            (pattern, *random_gaps(generator)) for pattern in range(GAP_PATTERNS)
        ],
    }
    for definition, rows in tables.items():
        marks = ", ".join("?" * len(rows[0]))
        store.execute(f"CREATE TEMP TABLE {definition}")
        store.executemany(f"INSERT INTO {definition.split()[0]} VALUES ({marks})", rows)
    store.execute("CREATE TEMP VIEW taken AS SELECT * FROM due WHERE slot % 200 != 0")


def multiply(store: sqlite3.Connection, table: str, changed: dict[str, str], source: str) -> None:
    """Replaces the table's rows with a copy of them for each row of `source`."""
    rest = synthetic_history.other_columns(store, table, ", ".join(changed))
    store.execute(f"CREATE TEMP TABLE original AS SELECT {rest} FROM {table}")
    store.execute(f"DELETE FROM {table}")
    store.execute(
        f"INSERT INTO {table} ({', '.join(changed)}, {rest}) "
        f"SELECT {', '.join(changed.values())}, {rest} FROM {source} CROSS JOIN original"
    )
    store.execute("DROP TABLE original")


def make(folder: Path, runs: int = RUNS) -> Path:
    """It has no rollups, like a store that was just upgraded."""
    path, spec = folder / "store.db", folder / "probe.yaml"
    with harness.simulator() as url:
        spec.write_text(json.dumps(probe_spec(url)))
        harness.cost_of(harness.TTFLEET, "run", spec, "--db", path, output=folder / "seed.txt")
    store = sqlite3.connect(path)
    store.execute("PRAGMA journal_mode = OFF")
    make_helper_tables(store, runs)
    multiply(store, "runs", RUN_COLUMNS, "taken")
    multiply(store, "run_agents", AGENT_COLUMNS, "taken CROSS JOIN regions")
    multiply(store, "events", EVENT_COLUMNS, "taken CROSS JOIN regions")
    multiply(store, "samples", SAMPLE_COLUMNS, "taken CROSS JOIN regions")
    multiply(store, "records", RECORD_COLUMNS, REQUESTS_OF_THE_YEAR)
    store.execute(
        "INSERT INTO slots (schedule, due_at_us, run_key, skipped, is_settled)"
        " SELECT ?, slot_at_us, key, iif(key IS NULL, 'no agent was there', NULL), 1"
        " FROM due LEFT JOIN runs ON id = slot",
        [NAME],
    )
    store.execute(SAVE_STATUSES)
    store.commit()
    store.execute("PRAGMA journal_mode = WAL")
    store.close()
    return path
