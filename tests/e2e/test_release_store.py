"""What this build does with a store that a release has open, and with its agents."""

import contextlib
import sqlite3

import pytest

from processes import free_port, wait_until
from serve_process import Serve, spec_for

pytestmark = pytest.mark.compatibility


def format_of(rig):
    with contextlib.closing(sqlite3.connect(rig.store)) as store:
        return store.execute("PRAGMA user_version").fetchone()[0]


def test_the_store_is_not_upgraded_under_a_serve_of_the_release(rig, old, server):
    serve = Serve(old)
    serve.ended(serve.detach(spec_for(server, load={"requests": 2})))
    old_format = format_of(rig)
    commands = [
        ["runs"],
        ["report", 1],
        ["history", "run"],
        ["compare", 1, 1],
        ["run", "--url", server.url],
        ["serve", "--local-agent", "--http", f"127.0.0.1:{free_port()}"],
    ]
    for command in commands:
        process = rig.start_ttfleet(*command)
        assert process.popen.wait(60) != 0
        assert "an older `ttfleet serve` is running" in process.err, command
        assert "--on URL" in process.err
    assert format_of(rig) == old_format
    assert rig.stored_summary(1, "--on", serve.url)["all"]["ok"] == 2

    serve.stop()
    assert rig.stored_summary(1)["all"]["ok"] == 2
    assert format_of(rig) > old_format


def test_the_store_is_not_upgraded_under_a_run_of_the_release(rig, old, server):
    run = old.start_run(spec=spec_for(server, load={"rate": 20, "duration": "60s"}))
    wait_until(lambda: len(server.log) > 3)
    process = rig.start_ttfleet("runs")
    assert process.popen.wait(60) != 0
    assert "an older `ttfleet run` is writing" in process.err
    run.kill()
    assert "run" in rig.ttfleet("runs").out


def test_an_agent_of_the_release_runs_a_plan_with_a_rule_against_the_usual(rig, old, server):
    spec = spec_for(server, load={"requests": 3}, slo="ttft p50 < 1.5x usual")
    run = rig.coordinate(1, spec=spec)
    old.agent("eu")
    summary = run.wait().summary
    assert (summary["all"]["ok"], summary["slo"][0]["met"]) == (3, None)
