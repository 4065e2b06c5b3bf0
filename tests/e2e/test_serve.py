"""Runs on `ttfleet serve`: they act as local ones, queue for agents, and survive its restarts."""

import contextlib
import json
import signal
import sqlite3

from processes import TTFLEET, wait_until
from serve_process import Serve, spec_for

SOAK = {"rate": 20, "duration": "60s"}


def test_a_run_on_serve_behaves_as_a_local_one(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    rig.write("prompts.txt", "¿uno?\r\ndos\r\n".encode("utf-16"))
    spec = spec_for(server, target={"api_key_env": "KEY"}, prompt={"file": "prompts.txt"})
    flags = ["--on", serve.url, "--requests", 6, "--concurrency", 2, "--html", "page.html"]
    run = rig.run(*flags, "--slo", "ttft p95 < 1ms", spec=spec, status=3, env={"KEY": "sk-mine"})
    assert run.out == serve.ttfleet("report").out
    assert "Region (ms)" in run.out
    assert run.summary == rig.stored_summary()
    assert run.records == rig.stored_records()
    assert sorted(record["request_id"] for record in run.records) == sorted(
        request.id for request in server.log
    )
    assert list(run.summary["regions"]) == ["eu", "us"]
    assert {request.text.split()[-1] for request in server.log} == {"¿uno?", "dos"}
    assert {request.headers["Authorization"] for request in server.log} == {"Bearer sk-mine"}
    assert (rig.folder / "page.html").read_text() == rig.ttfleet("report", "--format", "html").out
    serve.stop()
    assert b"sk-mine" not in rig.store.read_bytes()


def test_each_command_prints_the_same_with_or_without_serve(rig, server):
    serve = Serve(rig, "--region", "home", "--timezone", "Asia/Tokyo")
    for _ in range(2):
        serve.ended(serve.detach(spec_for(server, name="a/b c")))
    with contextlib.closing(sqlite3.connect(rig.store)) as store, store:
        store.execute("UPDATE records SET due_us = due_us / 1000 * 1000 + 997")  # JSON rounds it up
    for words in (
        ["runs"],
        ["runs", "--format", "json", "--last", 1],
        ["report", "a/b c@last"],
        ["report", 1, "--format", "csv"],
        ["report", 1, "--format", "md", "--from", "10ms"],
        ["compare", 1, 2, "--fail-over", "errors 1%", "--fail-over", "errors 2%"],
        ["history", "a/b c", "--timezone", "local"],
    ):
        assert serve.ttfleet(*words).out == rig.ttfleet(*words).out != ""
    assert "Asia/Tokyo" in serve.ttfleet("agents").out
    assert "no run '9'" in serve.ttfleet("report", 9, status=2).err
    assert "already ended" in serve.ttfleet("stop", 1, status=2).err
    assert "--on URL" in rig.ttfleet("agents", status=2).err


def test_a_run_that_cannot_go_has_the_status_of_a_local_one(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    on = ["--on", serve.url]
    assert (
        "did you mean 'rate'" in rig.run(*on, spec=spec_for(server, load={"rat": 1}), status=2).err
    )
    assert "share of zero" in rig.run(*on, "--concurrency", 1, spec=spec_for(server), status=2).err
    absent = spec_for(server, regions=["eu", "mars"])
    assert "none in region mars" in rig.run(*on, "--wait", "1s", spec=absent, status=1).err
    assert server.requests == []
    serve.stop()
    assert "no answer from" in rig.run(*on, spec=spec_for(server), status=1).err


def test_an_interrupt_stops_the_run_and_prints_what_it_has(rig, server):
    serve = Serve(rig)
    run = rig.start_run("--on", serve.url, spec=spec_for(server, load=SOAK))
    wait_until(lambda: len(server.log) > 10)
    run.popen.send_signal(signal.SIGINT)
    run.wait(4)
    assert "stopped by hand" in run.err
    assert {request.id for request in server.log} <= {
        record["request_id"] for record in run.records
    }


def test_runs_queue_and_a_shared_one_goes_at_once(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    soak = serve.under_load(serve.detach(spec_for(server, name="soak", load=SOAK, regions=["eu"])))
    impatient = rig.run("--on", serve.url, "--wait", "1s", spec=spec_for(server), status=1)
    assert "'soak' is ahead of it" in impatient.err
    elsewhere = serve.ended(serve.detach(spec_for(server, regions=["us"])))
    assert (elsewhere["state"], elsewhere["shared_with"]) == ("complete", [])

    queued = [serve.detach(spec_for(server)) for _ in range(2)]
    probe = rig.run("--on", serve.url, "--shared", spec=spec_for(server))
    assert probe.summary["run"]["shared_with"] == [soak]
    assert "shared" in probe.findings
    assert serve.run(soak)["shared_with"] == [probe.summary["run"]["id"]]
    assert [serve.run(number)["state"] for number in queued] == ["waiting"] * 2

    serve.ttfleet("stop", soak)
    stopped, first, second = map(serve.ended, [soak, *queued])
    assert stopped["state"] == "incomplete"
    assert (first["ok"], second["ok"]) == (40, 40)
    assert stopped["ended_at"] < first["started_at"] < first["ended_at"] < second["started_at"]


def test_shared_runs_stay_within_the_owners_limit_together(rig, server):
    serve = Serve(rig, "--max-streams", 3)
    users = {"concurrency": 2, "duration": "60s"}
    serve.under_load(serve.detach(spec_for(server, load=users)))
    refused = rig.run("--on", serve.url, "--shared", spec=spec_for(server, load=users), status=1)
    assert "for all its runs together" in refused.err


def test_a_sweep_goes_on_beside_a_shared_run(rig, server):
    serve = Serve(rig)
    flags = ["--on", serve.url, "--sweep", "concurrency=1,2", "--requests", 4]
    server.ttft = 0.3
    run = rig.start_run(*flags, "--wait", "1s", spec=spec_for(server))
    wait_until(lambda: server.log)
    serve.detach(spec_for(server, load=SOAK), "--shared")
    run.wait()
    assert [step["all"]["ok"] for step in run.summary["sweep"]["steps"]] == [4, 4]
    assert "step 2: concurrency 2" in run.err


def test_a_followed_run_rides_out_a_kill_of_serve(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    spec = spec_for(server, load={"rate": 40, "duration": "6s"})
    run = rig.start_run("--on", serve.url, spec=spec)
    wait_until(lambda: len(server.log) > 20)
    serve.process.kill()
    run.says("trying again")
    serve.start()
    run.wait()
    assert sorted(record["request_id"] for record in run.records) == sorted(
        request.id for request in server.log
    )


def test_stopping_serve_keeps_all_that_its_own_agent_measured(rig, server):
    serve = Serve(rig)
    number = serve.under_load(serve.detach(spec_for(server, load=SOAK)))
    serve.stop()
    assert {request.id for request in server.log} <= {
        row["request_id"] for row in rig.stored_records()
    }
    serve.start()
    serve.process.says("takes over from")
    serve.ttfleet("stop", number)
    assert serve.ended(number)["state"] == "incomplete"


def test_downtime_is_not_counted_into_a_run_whose_agent_died_with_serve(rig, server):
    serve = Serve(rig)
    load = {"rate": 50, "arrival": "constant", "duration": "9m"}
    number = serve.detach(spec_for(server, load=load))
    wait_until(lambda: serve.run(number)["requests"] > 100)
    serve.process.kill()
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE runs SET started_at_us = started_at_us - 600e6")
    serve.start()
    run = serve.ended(number)
    assert run["ended_at"] - run["started_at"] < 60
    assert 45 < rig.stored_summary()["all"]["requests_per_s"] < 55


def test_keep_prunes_old_runs_and_only_those(rig, server):
    for _ in range(2):
        rig.run("--sweep", "concurrency=1,2", "--requests", 2, spec=spec_for(server))
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE runs SET ended_at_us = ended_at_us - 91 * 86400e6 WHERE id <= 3")
    serve = Serve(rig)
    assert len(serve.get("runs")["runs"]) == 6
    serve.stop()
    serve.start("--keep", "90d")
    wait_until(lambda: [run["id"] for run in serve.get("runs")["runs"]] == [4, 5, 6])
    with sqlite3.connect(rig.store) as store:
        for table in ("records", "events", "samples", "run_agents"):
            assert store.execute(f"SELECT min(run) FROM {table}").fetchone() == (5,)
        assert store.execute("SELECT * FROM removed_runs").fetchall() == []
    assert "with a unit" in rig.ttfleet("serve", "--local-agent", "--keep", 90, status=2).err


def test_a_store_has_one_serve_and_an_agent_a_real_time_zone(rig):
    Serve(rig, regions=["eu"])
    assert "another `ttfleet serve`" in rig.ttfleet("serve", "--local-agent", status=1).err
    assert "not an IANA time zone" in rig.agent("us", "--timezone", "UTC-3").wait(1).err


def test_a_local_run_can_wait_for_its_time(rig, server):
    run = rig.start(
        TTFLEET, "run", "--url", server.url, "--requests", 1, "--at", "2s", "--json", "-"
    )
    before = run.says("waiting to run once").popen.poll(), len(server.requests)
    assert before == (None, 0)
    assert json.loads(run.wait().out)["all"]["ok"] == 1
