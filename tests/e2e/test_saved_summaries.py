"""A large run's summary is made once, and again whenever it could differ."""

import contextlib
import json
import os
import shutil
import socket
import sqlite3
import struct
import subprocess

import msgpack
import pytest

from processes import wait_until
from serve_process import Serve, spec_for
from synthetic_history import other_columns
from test_full_and_locked import locked_store
from test_usual import LOOSE, add_past

LARGE = 10_000
MARK = "from the saved summary"


def in_store(rig, statement):
    with contextlib.closing(sqlite3.connect(rig.store, timeout=30)) as store, store:
        return store.execute(statement).fetchall()


def enlarge(rig, run=1):
    """Copies the one record of a run, so that it has LARGE."""
    with contextlib.closing(sqlite3.connect(rig.store, timeout=30)) as store, store:
        rest = other_columns(store, "records", "due_us, start_us")
        store.execute(
            f"WITH numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {LARGE - 1})"
            f" INSERT INTO records (due_us, start_us, {rest}) SELECT n * 1000, n * 1000, {rest}"
            f" FROM numbers, records WHERE run = {run}"
        )
        counts = ", ".join(f"{name} = {LARGE}" for name in ("started", "recorded", "measured"))
        store.execute(f"UPDATE run_agents SET {counts}, succeeded = {LARGE} WHERE run = {run}")


def saved_runs(rig):
    return [run for (run,) in in_store(rig, "SELECT run FROM summaries")]


def mark_saved(rig):
    """Renames the run in its saved summary alone, so that a report shows where it came from."""
    assert saved_runs(rig)
    marked = f"json_set(summary_json, '$.run.name', '{MARK}')"
    in_store(rig, f"UPDATE summaries SET summary_json = {marked}")


def is_marked(summary):
    return summary["run"]["name"] == MARK


@pytest.fixture
def large(rig, server):
    rig.run("--requests", 1, "--slo", "ttft p95 < 1h", spec=spec_for(server))
    enlarge(rig)


@pytest.fixture
def marked(rig, large):
    rig.stored_summary()
    mark_saved(rig)
    assert is_marked(rig.stored_summary())


def test_a_small_run_has_no_saved_summary(rig, server):
    rig.run("--requests", 3, spec=spec_for(server))
    assert rig.stored_summary()["all"]["ok"] == 3
    assert saved_runs(rig) == []


def test_every_format_is_the_same_at_a_second_look(rig, large):
    serve = Serve(rig)
    for name in ("json", "table", "full", "md", "html", "vllm"):
        in_store(rig, "DELETE FROM summaries")
        first = rig.ttfleet("report", "--format", name).out
        assert saved_runs(rig) == [1]
        assert rig.ttfleet("report", "--format", name).out == first
    mark_saved(rig)
    assert is_marked(serve.get("runs/1/report"))
    assert MARK in serve.request("GET", "runs/1/report?format=html")[1]


def test_one_core_gives_the_same_summary(rig, large):
    first = rig.stored_summary()
    in_store(rig, "DELETE FROM summaries")
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    report = rig.start_ttfleet("report", "--format", "json", under=one_core)
    assert json.loads(report.wait().out) == first


def test_a_window_neither_uses_nor_replaces_it(rig, marked):
    assert rig.stored_summary(1, "--to", "5ms")["all"]["requests"] == 5
    assert is_marked(rig.stored_summary())


def send_late_batch(rig, records):
    """As an agent that has adopted a spool does."""
    [(run, process, last)] = in_store(
        rig, "SELECT key, process, last_sequence FROM runs JOIN run_agents ON run = id WHERE id = 1"
    )
    hello = {"type": "hello", "protocol": 1, "process": "a" * 32, "name": "a", "region": "a"}
    batch = {"type": "batch", "run": run, "process": process, "sequence": last + 1, "oldest": 1}
    rows = [list(record.values()) for record in records]
    host, port = rig.address.split(":")
    with socket.create_connection((host, int(port))) as link:
        for parts in ([hello], [batch, {"started": LARGE + len(rows)}, list(records[0]), *rows]):
            body = b"".join(map(msgpack.packb, parts))
            link.sendall(struct.pack(">I", len(body)) + body)
        wait_until(lambda: in_store(rig, "SELECT max(last_sequence) FROM run_agents")[0][0] > last)


def test_a_late_batch_is_counted(rig, marked):
    serve = Serve(rig, regions=["eu"])
    [(target,)] = in_store(rig, "SELECT target FROM records LIMIT 1")
    failure = {"target": target, "warmup": 0, "due_us": 0, "start_us": 0, "status": "timeout"}
    send_late_batch(rig, [failure])
    summary = serve.get("runs/1/report")
    assert (summary["all"]["requests"], summary["all"]["errors"]) == (LARGE + 1, {"timeout": 1})
    mark_saved(rig)
    assert is_marked(rig.stored_summary())


def test_any_change_to_what_it_was_made_from_outdates_it(rig, marked):
    for change in [
        "UPDATE runs SET ended_at_us = NULL",
        "UPDATE runs SET ended_at_us = started_at_us + 20000000",
        "UPDATE runs SET stop_reason = 'by hand', stopped_us = 5000000",
        "UPDATE run_agents SET state = 'lost'",
        "INSERT INTO samples VALUES (1, 'default', 'server_running', 0, 1)",
        "INSERT INTO events (run, kind, event_json) VALUES (1, 'shared', '{\"run\": 7}')",
        "INSERT INTO captures VALUES (1, 'id', 'default', '{}')",
        "INSERT INTO records SELECT * FROM records LIMIT 1",
        "UPDATE records SET ttft_us = 1 WHERE rowid = 5",
        "DELETE FROM records WHERE rowid = 5",
    ]:
        in_store(rig, change)
        assert not is_marked(rig.stored_summary()), change
        mark_saved(rig)
        assert is_marked(rig.stored_summary()), change


def test_a_live_run_has_none(rig, server):
    serve = Serve(rig)
    load = {"rate": 20, "arrival": "constant", "duration": "10m"}
    number = serve.under_load(serve.detach(spec_for(server, load=load)))
    in_store(rig, f"UPDATE run_agents SET measured = measured + {LARGE}")
    assert serve.get(f"runs/{number}/report")["run"]["state"] == "running"
    assert saved_runs(rig) == []


def test_another_build_makes_its_own(rig, marked):
    program = (rig.programs / "ttfleet").read_bytes()
    notes = subprocess.check_output(["readelf", "-n", rig.programs / "ttfleet"], text=True)
    build_id = bytes.fromhex(notes.partition("Build ID:")[2].split()[0])
    other = rig.write("ttfleet", program.replace(build_id, build_id[::-1]))
    shutil.copymode(rig.programs / "ttfleet", other)
    assert not is_marked(rig.using(rig.folder).stored_summary())


def test_a_sweep_follows_its_steps(rig, server):
    rig.run("--requests", 1, "--sweep", "rate=50,100", spec=spec_for(server))
    enlarge(rig, 2)
    rig.stored_summary(1)
    mark_saved(rig)
    assert is_marked(rig.stored_summary(1))
    in_store(rig, "INSERT INTO records SELECT * FROM records WHERE run = 3")
    steps = rig.stored_summary(1)["sweep"]["steps"]
    assert [step["all"]["requests"] for step in steps] == [LARGE, 2]


def test_it_is_saved_with_its_usual_values(rig, server):
    rig.run("--requests", 1, "--slo", LOOSE, spec=spec_for(server))
    add_past(rig, [1, 2, 3], 100)
    enlarge(rig)
    in_store(rig, "DELETE FROM usual_values")
    first = rig.stored_summary(1)
    assert (first["slo"][0]["usual"]["value"], saved_runs(rig)) == (100, [1])
    in_store(rig, "DELETE FROM runs WHERE id > 1")
    assert rig.stored_summary(1) == first
    in_store(rig, "DELETE FROM summaries")
    assert rig.stored_summary(1) == first


def test_a_locked_store_is_reported_on_all_the_same(rig, large):
    with locked_store(rig):
        assert rig.stored_summary()["all"]["ok"] == LARGE
    assert saved_runs(rig) == []


def test_readers_at_once_agree_and_a_damaged_copy_is_replaced(rig, marked):
    in_store(rig, "UPDATE summaries SET summary_json = substr(summary_json, 1, 100)")
    readers = [rig.start_ttfleet("report", "--format", "json") for _ in range(3)]
    [text] = {reader.wait().out for reader in readers}
    assert json.loads(text)["all"]["ok"] == LARGE
    [(saved,)] = in_store(rig, "SELECT summary_json FROM summaries")
    assert json.loads(saved)["all"]["ok"] == LARGE


def test_it_goes_with_its_run_and_with_no_other(rig, server, marked):
    rig.run("--requests", 1, spec=spec_for(server))
    rig.ttfleet("runs", "rm", 2)
    assert is_marked(rig.stored_summary(1))
    rig.ttfleet("runs", "rm", 1)
    assert saved_runs(rig) == []
