"""Broken links, killed processes and full disks, judged against the server's own log."""

import contextlib
import random
import sqlite3
import subprocess
import time

import pytest

from forbid_skips import NO_MOUNTS
from mock_llm_server import MockServer
from processes import TTFLEET, json_lines, wait_until
from tcp_relay import Relay

SHORT = ["--output-tokens", 3, "--prompt-tokens", 32]


@pytest.fixture
def relays(rig):
    relays = [Relay(rig.address) for _ in range(3)]
    yield relays
    for relay in relays:
        relay.close()


def steady(seconds, lease="60s", rate=60):
    return {"load": {"rate": rate, "arrival": "constant", "duration": seconds}, "lease": lease}


def ids(records):
    return sorted(record["request_id"] for record in records)


def logged(server, region=""):
    return sorted(v.id for v in server.log if v.headers["User-Agent"].endswith(region))


def serve(rig):
    return rig.start(TTFLEET, "serve", "--listen", rig.address)


def test_links_cut_reset_and_frozen_twenty_times_lose_and_repeat_nothing(rig, server, relays):
    for number, relay in enumerate(relays):
        rig.start_agent(rig.invite(f"r{number}", address=relay.address))
    run = rig.coordinate(3, "--fleet", "fleet", "--url", server.url, *SHORT, spec=steady(20))
    wait_until(lambda: server.log)
    chance = random.Random(3)
    for fault in range(20):
        relay = chance.choice(relays)
        if fault % 3 < 2:
            relay.cut(reset=fault % 3)
        else:
            relay.freeze()
            time.sleep(6 if fault == 8 else chance.uniform(0.3, 1))  # once past the silence limit
            if chance.random() < 0.5:
                relay.cut()
            relay.thaw()
        time.sleep(chance.uniform(0.2, 0.6))
    run.wait()
    assert ids(run.records) == logged(server)
    assert run.summary["all"]["ok"] == 1200
    assert run.err.count("joined") > 10


def test_a_killed_agent_is_named_its_load_is_not_shifted_and_its_spool_comes_later(
    rig, server, relays
):
    rig.agent("kept", "--state", "kept")
    doomed = rig.agent("doomed", address=relays[0].address)
    run = rig.coordinate(2, "--url", server.url, *SHORT, spec=steady(5))
    wait_until(lambda: len(logged(server, "doomed")) > 30)
    relays[0].freeze()
    time.sleep(1)
    spooled = logged(server, "doomed")
    time.sleep(1)
    doomed.kill()
    relays[0].cut()
    run.wait(4, seconds=20)
    assert run.summary["regions"]["kept"]["ok"] == len(logged(server, "kept")) == 150
    assert run.summary["regions"]["kept"]["requests_per_s"] == pytest.approx(30, abs=1)
    finding = run.summary["findings"][0]
    assert finding["code"] == "agent_lost"
    assert "doomed" in finding["text"]
    assert 0.5 < run.summary["agents"][0]["ended_after_s"] < 2.5
    assert not set(spooled) <= set(ids(run.records))

    serve(rig)
    rig.agent("doomed")
    wait_until(lambda: set(spooled) <= set(ids(rig.stored_records())))
    stored = ids(rig.stored_records())
    assert len(stored) == len(set(stored))
    assert set(stored) <= set(logged(server))


def test_requests_that_died_with_their_agent_are_reported_as_missing(rig, server):
    server.behaviour = lambda *_: len(server.log) > 4 and time.sleep(20)
    agent = rig.agent("eu")
    run = rig.coordinate(1, "--url", server.url, *SHORT, "--concurrency", 3, "--duration", "2s")
    wait_until(lambda: len(server.log) >= 7)
    time.sleep(1)
    agent.kill()
    (report,) = run.wait(4, seconds=20).summary["agents"]
    assert (report["state"], report["started"], report["missing"]) == ("lost", 7, 3)


def test_when_the_coordinator_is_killed_load_ends_with_the_lease_and_nothing_is_lost(rig, server):
    agents = [rig.agent(region) for region in ("eu", "us")]
    run = rig.coordinate(2, "--url", server.url, *SHORT, spec=steady(60, lease="2s"))
    wait_until(lambda: len(server.log) > 90)
    assert "running" in rig.ttfleet("runs").out
    run.kill()
    killed = time.time()
    assert len(rig.stored_records()) > 30
    for agent in agents:
        agent.says("lease ended")
    time.sleep(1)
    assert 1 < max(request.arrived for request in server.log) - killed < 2.2
    assert "incomplete" in rig.ttfleet("runs").out

    rig.coordinate(2, "--url", server.url, *SHORT, "--requests", 2).wait()
    wait_until(lambda: {a["state"] for a in rig.stored_summary(1)["agents"]} == {"lease"})
    records = rig.stored_records(1) + rig.stored_records(2)
    # A request that the lease cancelled may not have reached the server.
    reached = [
        r for r in records if r["status"] != "cancelled" or r["request_id"] in logged(server)
    ]
    assert ids(reached) == logged(server)


def test_a_run_that_ends_during_a_partition_becomes_complete_when_its_results_arrive(
    rig, server, relays
):
    agent = rig.agent("eu", address=relays[0].address)
    run = rig.coordinate(1, "--url", server.url, *SHORT, spec=steady(2))
    wait_until(lambda: len(server.log) > 40)
    relays[0].freeze()
    run.wait(4, seconds=20)
    relays[0].thaw()
    elsewhere = rig.start(TTFLEET, "serve", "--listen", rig.address, "--db", "other.db")
    agent.says("does not hold run")
    elsewhere.kill()
    serve(rig)
    wait_until(lambda: rig.stored_summary()["run"]["state"] == "complete")
    assert ids(rig.stored_records()) == logged(server)


def test_an_agent_that_is_told_to_start_late_does_not_blame_the_server(rig, server, relays):
    def freeze_the_other_once_it_is_ready(_, request):
        if request.headers["User-Agent"].endswith("prompt") and not server.log:
            time.sleep(0.3)
            if len(server.requests) == 4:
                relays[0].freeze()

    server.behaviour = freeze_the_other_once_it_is_ready
    rig.agent("prompt")
    rig.agent("tardy", address=relays[0].address)
    run = rig.coordinate(2, "--url", server.url, *SHORT, spec=steady(4))
    wait_until(lambda: len(server.log) > 60)
    relays[0].thaw()
    tardy = run.wait(4).summary["regions"]["tardy"]
    assert run.summary["agents"][1]["state"] == "late"
    assert (0 < tardy["ok"] < 70, tardy["unsent"], tardy["lag_ms"]["max"] < 1000) == (True, 0, True)


def test_a_token_limit_holds_during_a_partition(rig, server, relays):
    agents = [rig.agent(f"r{n}", address=relay.address) for n, relay in enumerate(relays)]
    run = rig.coordinate(
        3, "--url", server.url, *SHORT, spec={**steady(60), "limits": {"tokens": 6000}}
    )
    wait_until(lambda: server.log)
    for relay in relays:
        relay.freeze()
    for agent in agents:
        agent.says("ended after")
    assert (
        5000
        < sum(request.input_tokens + request.output_tokens for request in server.requests)
        <= 6000
    )
    for relay in relays:
        relay.thaw()
    assert ids(run.wait(4).records) == logged(server)


def test_an_agent_that_is_stopped_delivers_everything_first(rig, server):
    agent = rig.agent("eu")
    run = rig.coordinate(1, "--url", server.url, *SHORT, spec=steady(60))
    wait_until(lambda: len(server.log) > 30)
    agent.popen.terminate()
    agent.wait(0)
    assert set(logged(server)) <= set(ids(run.wait(4, seconds=10).records))
    assert list(rig.folder.glob("state/ttfleet/*")) == []


def test_a_target_that_restarts_leaves_an_outage_in_the_records(rig):
    before = MockServer()
    run = rig.start_run("--url", before.url, *SHORT, spec=steady(4))
    wait_until(lambda: len(before.log) > 30)
    before.stop()
    time.sleep(1)
    after = MockServer(("127.0.0.1", before.port))
    statuses = [record["status"] for record in run.wait().records]
    after.stop()
    assert (len(statuses), statuses[0], statuses[-1]) == (240, "ok", "ok")
    assert statuses.count("connect") > 30


@pytest.fixture
def small_disk(rig):
    folder = rig.folder / "small"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
        pytest.skip(NO_MOUNTS)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with contextlib.suppress(OSError):
        (folder / "filler").write_bytes(bytes(8 << 20))


def test_a_full_disk_at_the_coordinator_stops_the_run_and_the_store_opens(rig, server, small_disk):
    store = small_disk / "store.db"
    rig.agent("eu")
    run = rig.coordinate(1, "--url", server.url, *SHORT, "--db", store, spec=steady(60))
    wait_until(lambda: len(server.log) > 60)
    fill(small_disk)
    assert "disk is full" in run.wait(4, seconds=30).err
    assert len(run.records) > 20
    (small_disk / "filler").unlink()
    with contextlib.closing(sqlite3.connect(store)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    rig.start(TTFLEET, "serve", "--listen", rig.address, "--db", store)
    report = ["report", "--db", store, "--format", "jsonl"]
    wait_until(lambda: set(logged(server)) <= set(ids(json_lines(rig.ttfleet(*report).out))))


def test_a_full_disk_at_an_agent_stops_the_run_and_loses_nothing(rig, server, small_disk):
    rig.agent("eu", "--state", small_disk)
    rig.agent("us")
    run = rig.coordinate(2, "--url", server.url, *SHORT, spec=steady(60))
    wait_until(lambda: len(server.log) > 30)
    fill(small_disk)
    assert "disk is full" in run.wait(4, seconds=30).err
    assert set(logged(server)) <= set(ids(run.records))
