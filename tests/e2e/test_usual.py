"""Rules against the usual, on a store whose past is made of copies of real runs."""

import contextlib
import sqlite3
import time

import pytest

from processes import wait_until
from serve_process import Serve, spec_for
from synthetic_history import other_columns

HOUR_S = 3600
DAY_S = 24 * HOUR_S

# However loaded the machine is, a usual TTFT of 100 ms meets the one and misses the other.
LOOSE = "ttft p50 < 1000x usual"
TIGHT = "ttft p50 < 0.0001x usual"


def probe(server, **more):
    return spec_for(server, **{"name": "probe", "load": {"requests": 5}, **more})


def copy_rows(store, table, where, **changed):
    rest = other_columns(store, table, ", ".join(changed))
    values = f"{', '.join('?' for _ in changed)}, {rest} FROM {table} WHERE {where}"
    statement = f"INSERT INTO {table} ({', '.join(changed)}, {rest}) SELECT {values}"
    return store.execute(statement, list(changed.values())).lastrowid


def copy_run(store, original, start_s, **record):
    times = dict.fromkeys(["created_at_us", "started_at_us", "ended_at_us"], start_s * 10**6)
    key = f"copy of {original} at {start_s}"
    run = copy_rows(store, "runs", f"id = {original}", id=None, key=key, **times)
    copy_rows(store, "run_agents", f"run = {original}", run=run)
    copy_rows(store, "records", f"run = {original}", run=run, **record)
    return run


def add_past(rig, days_ago, ttft_ms, hours=(0, 1), minute=0, **record):
    """Copies run 1 to this hour of those days, and to the next, which the test may reach."""
    hour_s = int(time.time()) // HOUR_S * HOUR_S
    with contextlib.closing(sqlite3.connect(rig.store, timeout=30)) as store, store:
        for start_s in [hour_s + hour * HOUR_S - day * DAY_S for day in days_ago for hour in hours]:
            copy_run(store, 1, start_s + 60 * minute, ttft_us=ttft_ms * 1000, **record)


def usual_of(run):
    usual = run.summary["slo"][0]["usual"]
    return usual["value"], usual["runs"], usual["days"], usual["left_out"]


def words(text):
    return " ".join(text.split())


def test_too_little_past_is_neither_met_nor_missed(rig, server, page):
    rig.run(spec=probe(server))
    add_past(rig, [1, 2], 100)
    run = rig.run("--html", "report.html", spec=probe(server, slo=[TIGHT, "errors < 1%"]))
    result = run.summary["slo"][0]
    assert (result["met"], result["bound"], usual_of(run)) == (None, None, (None, 2, 2, 0))
    assert run.summary["verdict"]["status"] == "ok"
    assert run.summary["verdict"]["text"] == (
        f"5 of 5 requests succeeded. There is too little past to judge {TIGHT} in local;"
        " the rest are met."
    )
    page.open(rig.folder / "report.html")
    markdown = rig.ttfleet("report", "last", "--format", "md").out
    for text, label in [(run.out, "no past"), (markdown, "Not judged"), (page.text, "not judged")]:
        assert label in text
        assert "too little past: it has 2 of the 3 earlier days" in words(text)
        assert "missed" not in text.lower()


def test_the_usual_is_of_good_runs_at_this_hour_and_outlasts_them(rig, server, page):
    rig.run(spec=probe(server))
    for day, ttft_ms in [(1, 900), (2, 90), (5, 100), (9, 110), (14, 80)]:
        add_past(rig, [day], ttft_ms)
    add_past(rig, range(1, 15), 700, hours=(-1, 2))
    add_past(rig, [0, *range(15, 30)], 700)
    add_past(rig, [3, 4, 6, 7, 8, 10], 700, status="http")

    met = rig.run(
        spec=probe(server, slo=[f"{LOOSE} every 10s", "tokens_per_s mean > 0.001x usual"])
    )
    assert usual_of(met) == (100, 5, 5, 6)
    assert met.summary["slo"][0]["bound"] == 100_000
    assert met.summary["verdict"]["text"].startswith("Every SLO is met.")
    assert met.summary["all"]["goodput_per_s"] is None

    missed = rig.run("--html", "report.html", spec=probe(server, slo=TIGHT), status=3)
    number = missed.summary["run"]["id"]
    hour = time.gmtime(missed.summary["run"]["started_at"]).tm_hour
    basis = f"bound 0.01 ms; usually 100.0 ms, by 5 runs on 5 days in the hour from {hour:02}:00"
    page.open(rig.folder / "report.html")
    markdown = rig.ttfleet("report", number, "--format", "md").out
    for text in [missed.summary["verdict"]["text"], missed.out, markdown, page.text]:
        assert basis in words(text)

    serve = Serve(rig, "--keep", "12h")
    wait_until(lambda: all(run["started_at"] > time.time() - DAY_S / 2 for run in listed(serve)))
    assert rig.stored_summary(number)["slo"] == missed.summary["slo"]
    assert usual_of(rig.run(spec=probe(server, slo=TIGHT))) == (None, 0, 0, 0)


def listed(serve):
    return serve.get("runs")["runs"]


def test_another_target_or_workload_has_no_past(rig, server):
    rig.run(spec=probe(server))
    add_past(rig, [1, 2, 3], 100)
    changes = [
        {"target": {"model": "other"}},
        {"target": {"url": server.url.replace("127.0.0.1", "localhost")}},
        {"target": {"extra_body": {"reasoning_effort": "high"}}},
        {"prompt": {"tokens": 40}},
        {"load": {"requests": 5, "concurrency": 2}},
    ]
    for change in changes:
        assert usual_of(rig.run(spec=probe(server, slo=TIGHT, **change))) == (None, 0, 0, 3), change
    assert usual_of(rig.run(spec=probe(server, slo=TIGHT, name="other"))) == (None, 0, 0, 0)
    same = probe(server, slo=LOOSE, seed=7, target={"timeout": "50s"})
    assert usual_of(rig.run(spec=same)) == (100, 3, 3, 0)


def test_each_region_has_its_own_usual_however_many_there_are(rig, server):
    serve = Serve(rig, regions=["eu"])
    spec = probe(server, load={"requests": 4, "per": "region"}, slo=LOOSE)
    serve.ended(serve.detach(spec))
    add_past(rig, [1, 2, 3], 100)
    rig.agent("us")
    wait_until(lambda: len(serve.get("agents")["agents"]) == 2)
    results = rig.run("--on", serve.url, spec=spec).summary["slo"]
    assert {result["region"]: result["met"] for result in results} == {"eu": True, "us": None}


def test_an_alert_gives_the_usual_value_and_the_bound_that_follows(rig, server, webhook):
    rig.run(spec=probe(server))
    add_past(rig, [1, 2, 3], 100)
    serve = Serve(rig, "--webhook", webhook.url)
    serve.add(probe(server, slo=TIGHT, schedule={"every": "1s"}, alerts={"after": 3}))
    message = webhook.message(1)
    (alert,) = message["alerts"]
    assert (alert["status"], alert["rule"]) == ("missed", TIGHT)
    assert alert["bound"] == pytest.approx(0.01)
    assert "usually 100.0 ms" in message["text"]


def test_a_schedule_with_too_little_past_claims_no_slo(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url)
    serve.add(probe(server, slo=LOOSE, schedule={"cron": "0 3 29 2 *"}))
    server.behaviour = lambda handler, _: handler.reply(401, "no") or True
    assert serve.run_schedule("probe")["met"] is False
    server.behaviour = None
    assert serve.run_schedule("probe")["met"] is None
    assert webhook.message(2)["text"].startswith("probe is ok again")
    serve.problems("no_past")
    assert serve.get("status")["status"] == "unknown"


def test_a_schedule_goes_by_the_clocks_of_its_time_zone(rig, server):
    """India's hours begin on the half hour of UTC."""
    rig.run(spec=probe(server))
    for minute, ttft_ms in [(15, 100), (45, 300)]:
        add_past(rig, [1, 2, 3], ttft_ms, hours=(-1, 1), minute=minute)
        add_past(rig, [1, 2, 3], ttft_ms + 1000, hours=(0,), minute=minute)
    schedule = {"cron": "@hourly", "timezone": "Asia/Kolkata"}
    run = rig.run(spec=probe(server, slo=LOOSE, schedule=schedule))
    usual = run.summary["slo"][0]["usual"]
    local = time.gmtime(run.summary["run"]["started_at"] + 5.5 * HOUR_S)
    assert (usual["hour"], usual["timezone"]) == (local.tm_hour, "Asia/Kolkata")
    assert usual_of(run) == (700, 6, 3, 0)


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("errors < 2x usual", "errors are usually 0"),
        ("ttft p50 < usual", "such as '1.5x usual'"),
        ("ttft p50 < 150% usual", "such as '1.5x usual'"),
        ("ttft p50 < 2x usually", "such as '1.5x usual'"),
        ("ttft p50 < 0x usual", "must be above 0"),
    ],
)
def test_a_rule_that_cannot_be_held_is_refused(rig, rule, complaint):
    flags = ["--url", "http://127.0.0.1:1", "--slo", rule]
    assert complaint in rig.ttfleet("check", *flags, status=2).err


@pytest.mark.parametrize("steps", [["--sweep", "concurrency=1,2"], ["--find-capacity"]])
def test_the_steps_of_a_sweep_have_no_usual(rig, server, steps):
    run = rig.run(*steps, spec=probe(server, slo=[LOOSE]), status=2)
    assert f"give '{LOOSE}' a fixed bound" in run.err
    assert server.requests == []
