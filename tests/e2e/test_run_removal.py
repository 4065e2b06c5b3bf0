"""`ttfleet runs rm`, with and without `serve`."""

import contextlib
import json
import sqlite3

import pytest

from processes import free_port, wait_until
from serve_process import Serve, probe_for, spec_for
from synthetic_history import other_columns

FEW = {"concurrency": 1, "requests": 2}
ENDLESS = {"rate": 20, "duration": "5m"}


def ids(client):
    return [run["id"] for run in json.loads(client.ttfleet("runs", "--format", "json").out)["runs"]]


def query(rig, sql):
    with sqlite3.connect(rig.store) as store:
        return [row[0] for row in store.execute(sql)]


def runs_with_rows(rig):
    """The runs that any table has a row of."""
    tables = query(
        rig,
        "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND c.name = 'run'",
    )
    selects = [f"SELECT run FROM {table}" for table in tables]
    selects += ["SELECT id % (1 << 48) FROM rollup_sketches", "SELECT id FROM pruned_runs"]
    return set(query(rig, " UNION ".join(selects)))


def enlarge(rig, run):
    """Gives the run more records and captures than one round deletes, and a usual value."""
    with sqlite3.connect(rig.store) as store:
        columns = other_columns(store, "records", "")
        for _ in range(12):
            store.execute(f"INSERT INTO records SELECT {columns} FROM records WHERE run = {run}")
        store.executemany(
            "INSERT INTO captures (run, request_id, target, capture_json) VALUES (?, ?, 't', '{}')",
            [(run, number) for number in range(400)],
        )
        store.execute("INSERT INTO usual_values VALUES (?, 0, 't', 'r', 1, 1, 1, 0)", (run,))


@pytest.mark.parametrize("through_serve", [False, True])
def test_runs_go_whole_and_all_or_none(rig, server, through_serve):
    spec = spec_for(server, name="a/b", labels={"gpu": "h100"})
    rig.run(spec={**spec, "load": FEW})
    rig.run("--sweep", "concurrency=1,2", "--requests", 2, spec=spec)
    rig.run(spec={**spec, "load": FEW})
    rig.ttfleet("history", "a/b")
    enlarge(rig, 5)
    client = Serve(rig) if through_serve else rig
    for words, cause in [
        ([1, 9], "no run '9'"),
        ([1, 3], "run 3 is a step of sweep 2"),
        ([], "which runs?"),
        ([1, ""], "is empty"),
        ([1, "--label", "gpu"], "--label does not go with"),
        ([1] * 201, "limit of 200"),
    ]:
        assert cause in client.ttfleet("runs", "rm", *words, status=2).err
    assert ids(client) == [1, 2, 3, 4, 5]

    lines = client.ttfleet("runs", "rm", "a/b@last", 3, 2, *["last"] * 197).out.splitlines()
    assert [line.split(", of ")[0] for line in lines] == [
        "removed run 5: a/b",
        "removed run 2: a/b (sweep, 2 steps)",
    ]
    assert ids(client) == [1]
    if through_serve:
        wait_until(lambda: runs_with_rows(rig) == {1})
    assert runs_with_rows(rig) == {1}
    assert rig.stored_summary("last")["run"]["id"] == 1
    assert json.loads(client.ttfleet("history", "a/b", "--format", "json").out)["runs"] == 1
    assert rig.run(spec={**spec, "load": FEW}).summary["run"]["id"] == 6


def test_serve_finishes_a_removal_that_was_cut_short(rig, server):
    rig.run(spec=spec_for(server, load=FEW))
    enlarge(rig, 1)
    with sqlite3.connect(rig.store) as store:
        store.executescript("INSERT INTO pruned_runs VALUES (1); DELETE FROM runs")
    Serve(rig)
    wait_until(lambda: runs_with_rows(rig) == set())


def test_a_run_that_goes_on_or_waits_stays(rig, server):
    serve = Serve(rig)
    running = serve.under_load(serve.detach(spec_for(server, load=ENDLESS)))
    waiting = serve.detach(spec_for(server, load=FEW))
    for client in (rig, serve):
        assert "run 1 is running" in client.ttfleet("runs", "rm", running, status=2).err
        assert "run 2 is waiting" in client.ttfleet("runs", "rm", waiting, status=2).err
    assert serve.request("DELETE", "runs/1")[0] == 409
    assert serve.request("DELETE", "runs/9")[0] == 404

    serve.process.kill()
    rig.ttfleet("runs", "rm", running, waiting)
    assert query(rig, "SELECT run_key FROM submissions") == []
    serve.start()
    assert serve.ended(serve.detach(spec_for(server, load=FEW)))["state"] == "complete"
    assert ids(serve) == [3]


def test_a_schedule_keeps_the_slot_and_the_spending_of_a_removed_run(rig, server):
    serve = Serve(rig)
    serve.add(probe_for(server))
    serve.run_schedule("probe")
    before = serve.get("schedules/probe")
    serve.stop()
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE slots SET is_settled = 0")
    assert "has yet to count run 1" in rig.ttfleet("runs", "rm", 1, status=2).err
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE slots SET is_settled = 1")
    rig.ttfleet("runs", "rm", 1)
    serve.start()
    after = serve.get("schedules/probe")
    assert after["slots"] == [{**before["slots"][0], "run": None, "status": None}]
    assert (after["runs"], after["spent"]) == (1, before["spent"])
    assert before["spent"]["tokens"] > 0
    assert serve.run_schedule("probe")["run"] == 2


@pytest.mark.parametrize("is_pruned", [False, True])
def test_late_results_of_a_removed_run_leave_the_spool_and_are_not_stored(rig, server, is_pruned):
    agent = rig.agent("eu")
    run = rig.coordinate(1, spec={**spec_for(server, load=ENDLESS), "lease": "60s"})
    wait_until(lambda: len(server.log) > 2)
    run.kill()
    served = len(server.log)
    wait_until(lambda: len(server.log) > served + 2)
    agent.popen.terminate()
    agent.wait()
    (spool,) = (rig.folder / "state").rglob("*.spool")
    with contextlib.closing(sqlite3.connect(spool)) as batches:
        assert batches.execute("SELECT count(*) FROM batches").fetchone()[0] > 0

    if is_pruned:
        addresses = ["--listen", rig.address, "--http", f"127.0.0.1:{free_port()}"]
        without_agents = rig.start_ttfleet("serve", *addresses, "--keep", "1s")
        wait_until(lambda: runs_with_rows(rig) == set())
        without_agents.popen.terminate()
        without_agents.wait()
    else:
        rig.ttfleet("runs", "rm", 1)
    Serve(rig, regions=["eu"])
    wait_until(lambda: not spool.exists())
    assert (ids(rig), runs_with_rows(rig)) == ([], set())


def test_a_run_that_cannot_be_marked_as_live_does_not_start(rig, server):
    rig.store.with_name("ttfleet.db-live").mkdir(parents=True)
    for flags in ([], ["--sweep", "concurrency=1,2"]):
        run = rig.run(*flags, "--requests", 2, spec=spec_for(server), status=1)
        assert "cannot lock its -live file: Is a directory" in run.err
    assert server.log == []
    serve = ["serve", "--local-agent", "--http", f"127.0.0.1:{free_port()}"]
    assert "cannot lock" in rig.ttfleet(*serve, status=1).err
