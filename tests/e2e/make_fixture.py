"""Writes a store and a spool with the programs as built, for later versions to open.

    /usr/bin/python3 tests/e2e/make_fixture.py tests/e2e/fixtures/NAME

The store has a schedule that has fired and ended, one that waits, one that is paused, and one whose
alert fires and has yet to be delivered. It has a note, a sweep, a run with a label and captures, a
replay with subagents, a bad answer, embeddings, and a run whose coordinator was killed. The rest of
that run is in the spool. The first run has a saved summary, which no other build may use.
"""

import contextlib
import json
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path
from typing import Any

from mock_llm_server import MockServer
from processes import Rig, free_port, wait_until
from serve_process import Serve, probe_for, spec_for


def store_schedules(rig: Rig, server: MockServer) -> None:
    serve = Serve(rig)
    rig.write("prompts.txt", "What is a token?\n¿Qué es un token?\n")
    probe = spec_for(server, prompt={"file": "prompts.txt"}, load={"requests": 4})
    rig.write("probe.yaml", json.dumps({**probe, "slo": "errors < 1%"}))
    add = ["schedule", "add", "probe.yaml", "--name"]
    serve.ttfleet(*add, "probe", "--every", "1s", "--until", "2s")
    serve.ttfleet(*add, "waiting", "--at", "2090-01-01 09:00", "--timezone", "Asia/Tokyo")
    wait_until(lambda: [slot["met"] for slot in serve.slots("probe")][:2] == [True, True])
    serve.stop()


def store_trouble(rig: Rig, server: MockServer) -> dict[str, Any]:
    """Gives the problems and the notes, as `serve` lists them."""
    serve = Serve(rig, "--webhook", f"http://127.0.0.1:{free_port()}")
    rig.write("rare.yaml", json.dumps(probe_for(server)))
    for name in ("failing", "resting"):
        serve.ttfleet("schedule", "add", "rare.yaml", "--name", name)
    serve.ttfleet("schedule", "pause", "resting")
    serve.ttfleet("note", "build 1.4")
    server.behaviour = lambda handler, _: handler.reply(503, "overloaded") or True
    serve.run_schedule("failing")
    server.behaviour = None
    problems = serve.problems("alerts_failing", "down", "paused")[1:]
    notes = serve.get("notes")
    serve.stop()
    return {"problems": problems, "notes": notes}


def store_captured_run(rig: Rig, server: MockServer) -> Any:
    """Gives one of its requests, as `report --request` shows it."""
    spec = spec_for(server, name="captured", labels={"gpu": "h100"}, capture="all")
    request_id = rig.run("--requests", 2, spec=spec).records[0]["request_id"]
    return json.loads(rig.ttfleet("report", "--request", request_id, "--format", "json").out)


def store_other_traffic(rig: Rig) -> None:
    simulator = rig.simulator()
    shutil.copy(Path(__file__).parents[2] / "docs/examples/agent-sessions.jsonl", rig.folder)
    replay = ["--trace", "agent-sessions.jsonl", "--speed", 1000, "--output-tokens", 2]
    rig.run("--url", simulator, "--name", "replay", *replay)
    rig.write("sums.jsonl", json.dumps({"prompt": "2 + 2?", "expect": "four"}))
    checked = ["--prompt-file", "sums.jsonl", "--output-tokens", 2, "--requests", 1]
    rig.run("--url", simulator, "--name", "checked", *checked)
    embeddings = ["--api", "embeddings", "--documents", 3, "--requests", 2]
    rig.run("--url", simulator, "--name", "embeddings", *embeddings)


def store_interrupted_run(rig: Rig, server: MockServer) -> list[str]:
    """Gives the ids of the requests that the server saw."""
    server.requests.clear()
    agent = rig.agent("eu", "--state", "spool")
    load = {"rate": 10, "arrival": "constant", "duration": "4s"}
    run = rig.coordinate(1, spec=spec_for(server, name="killed", load=load))
    wait_until(lambda: len(server.log) > 15)
    run.kill()
    agent.says("ended after")
    agent.popen.terminate()
    agent.wait()
    return sorted(request.id for request in server.log)


def store_saved_summary(rig: Rig) -> None:
    """Only a large run has one, so the first run passes for large during one report."""
    add = "UPDATE run_agents SET measured = measured + ? WHERE run = 1"
    with contextlib.closing(sqlite3.connect(rig.store, isolation_level=None)) as store:
        store.execute(add, [10_000])
        rig.stored_summary(1)
        store.execute(add, [-10_000])
        assert store.execute("SELECT run FROM summaries").fetchall() == [(1,)]


def describe_runs(rig: Rig) -> dict[str, Any]:
    runs = json.loads(rig.ttfleet("runs", "--format", "json").out)["runs"]
    return {
        run["id"]: {
            "summary": rig.stored_summary(run["id"]),
            "records": rig.stored_records(run["id"]),
        }
        for run in runs
    }


def make(fixture: Path, rig: Rig, server: MockServer) -> None:
    store_schedules(rig, server)
    trouble = store_trouble(rig, server)
    rig.run("--requests", 3, "--sweep", "concurrency=1,2", spec=spec_for(server, name="sweep"))
    captured = store_captured_run(rig, server)
    store_other_traffic(rig)
    served = store_interrupted_run(rig, server)
    store_saved_summary(rig)
    expected = {
        "runs": describe_runs(rig),
        "served_in_killed": served,
        "captured": captured,
        **trouble,
    }
    shutil.copytree(rig.folder / "spool", fixture / "spool")
    (fixture / "expected.json").write_text(json.dumps(expected) + "\n")
    with sqlite3.connect(rig.store) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copy(rig.store, fixture)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rig, server = Rig(Path(folder)), MockServer()
        try:
            make(Path(sys.argv[1]), rig, server)
        finally:
            rig.close()
            server.stop()


if __name__ == "__main__":
    main()
