"""`history` against the same figures worked out in Python."""

import json
import os
import sqlite3
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import synthetic_history
from processes import frozen, percentile, wait_until
from serve_process import Serve, probe_for, spec_for

# Over the night when Madrid's clocks go forward.
START_US = int(datetime(2026, 3, 25, 0, 20, tzinfo=UTC).timestamp()) * 10**6
COLUMN_FORMATS = {
    "hour": "%H:00",
    "weekday": "%a",
    "day": "%Y-%m-%d",
    "week": "%Y-%m-%d",
    "date_hour": "%Y-%m-%d %H:00",
}


@pytest.fixture
def requests(rig, server):
    rig.run("--requests", 1, spec=spec_for(server))
    starts = [START_US + hour * synthetic_history.HOUR_US for hour in range(8 * 24)]
    return synthetic_history.fill(rig.store, "probe", starts, 12)


def history(rig, *flags, name="probe"):
    return json.loads(rig.ttfleet("history", name, "--format", "json", *flags).out)


def cells_of(answer):
    return {
        (row["region"], column): (cell["value"], cell["count"], cell["failed"])
        for row in answer["rows"]
        for column, cell in zip(answer["columns"], row["cells"], strict=True)
        if cell["count"] + cell["failed"]
    }


def local_time(request, zone):
    name = synthetic_history.REGIONS[request.region][0] if zone == "local" else zone
    return datetime.fromtimestamp(request.at_us / 1e6, ZoneInfo(name))


def column_of(time, axis):
    monday = time.date() - timedelta(days=time.weekday())
    return (monday if axis == "week" else time).strftime(COLUMN_FORMATS[axis])


def pooled(requests, axis, zone, percent):
    groups = defaultdict(list)
    for request in requests:
        groups[request.region, column_of(local_time(request, zone), axis)].append(request)
    cells = {}
    for place, group in groups.items():
        values = [request.ttft_us / 1000 for request in group if not request.failed]
        cells[place] = (percentile(values, percent), len(values), len(group) - len(values))
    return cells


def test_each_cell_is_pooled_from_its_own_records(rig, requests):
    for axis in COLUMN_FORMATS:
        for zone, percent in (("UTC", 95), ("Europe/Madrid", 50), ("local", 99)):
            answer = history(rig, "--by", axis, "--timezone", zone, "--percentile", percent)
            assert cells_of(answer) == pooled(requests, axis, zone, percent)
            assert (answer["runs"], answer["warnings"]) == (8 * 24, [])


def test_one_hour_over_some_days(rig, requests):
    zone = "America/Sao_Paulo"
    span = ["--from", "2026-03-26", "--to", "2026-03-28", "--timezone", zone]
    answer = history(rig, "--by", "day", "--hour", 21, *span)
    times = [(request, local_time(request, zone)) for request in requests]
    chosen = [request for request, time in times if time.hour == 21 and 26 <= time.day <= 28]
    assert cells_of(answer) == pooled(chosen, "day", zone, 95)
    assert all(cell["is_thin"] for cell in answer["rows"][0]["cells"])
    assert not answer["rows"][0]["all"]["is_thin"]
    assert "no run named" in rig.ttfleet("history", "probe", "--from", "2026-05-01", status=2).err


def test_a_trend_suits_its_range_and_can_look_a_week_back(rig, requests):
    serve = Serve(rig)
    day = "history/probe?by=auto&from=2026-04-01&to=2026-04-01"
    first_day = [request for request in requests if local_time(request, "UTC").day == 25]
    earlier = serve.get(f"{day}&earlier=7d&fast=true")
    assert cells_of(earlier) == pooled(first_day, "date_hour", "UTC", 95)
    assert serve.get("history/probe?by=auto&from=2026-03-20&to=2026-04-01")["by"] == "day"

    # This day has 23 hours, and the query cuts the next short.
    span = "timezone=Europe/Madrid&from=2026-03-29&to=2026-03-30T12:00:00"
    cells = serve.get(f"history/probe?by=day&{span}")["rows"][0]["cells"]
    assert [((cell["to"] - cell["from"]) / 3600, cell["is_partial"]) for cell in cells] == [
        (23, False),
        (12, True),
    ]
    for query, cause in (("earlier=soon", "earlier: "), ("fast=true&exact=true", "not both")):
        status, text = serve.request("GET", f"history/probe?{query}")
        assert (status, cause in text) == (400, True)

    lines = rig.ttfleet("history", "probe", "--by", "date_hour").out.splitlines()
    assert max(map(len, lines)) <= 100
    assert any(line.startswith("2026-03-29 03:00 ") for line in lines)


def test_names_are_listed_with_schedules_first(rig, server):
    serve = Serve(rig)
    serve.add(probe_for(server))
    assert serve.get("history") == {"names": [], "has_more": False}
    serve.run_schedule("probe")
    for name in ("probe-2", "100%"):
        serve.ended(serve.detach(spec_for(server, name=name, load={"requests": 1})))

    def names(query):
        answer = serve.get(f"history?{query}")
        return [each["name"] for each in answer["names"]], answer["has_more"]

    assert names("limit=3") == (["probe", "100%", "probe-2"], False)
    assert names("limit=1&search=ROB") == (["probe"], True)
    assert names("search=%25") == (["100%"], False)
    assert names("name=probe") == (["probe"], False)
    assert serve.request("GET", "history?limit=few")[0] == 400


def test_the_terminal_and_the_heat_map_show_the_same(rig, requests, page):
    value, count, _ = pooled(requests, "hour", "local", 95)["sao-paulo", "21:00"]
    text = rig.ttfleet("history", "probe", "--timezone", "local").out
    assert max(map(len, text.splitlines())) <= 100
    line = next(line for line in text.splitlines() if line.startswith("21:00"))
    assert f"{value:.1f}" in line
    html = rig.ttfleet("history", "probe", "--timezone", "local", "--format", "html").out
    for width in (390, 1200):
        page.open(rig.write("history.html", html), width)
    cell = page.find('td:has([title^="sao-paulo, 21:00"])')
    assert cell.text.split() == [f"{value:.0f}", str(count)]
    assert "hot" in cell.get_attribute("class")


def test_it_agrees_with_a_report_and_never_pools_two_targets(rig, server):
    def fail_some(handler, _):
        if len(server.requests) % 5:
            return False
        handler.reply(500, "no")
        return True

    server.behaviour = fail_some
    load = {"rate": 300, "concurrency": 2, "duration": "1s", "warmup": 3}
    group = rig.run("--no-preflight", spec=spec_for(server, load=load)).summary["all"]
    assert group["unsent"] > 0
    for metric, statistic in (("itl", "p99"), ("itl", "mean"), ("e2e", "max"), ("tpot", "p50")):
        [row] = history(rig, "--metric", metric, "--percentile", statistic, name="run")["rows"]
        assert row["all"]["value"] == group[f"{metric}_ms"][statistic]
    wanted = group["requests"] + group["unsent"]
    [row] = history(rig, "--metric", "errors", name="run")["rows"]
    assert row["all"]["value"] == pytest.approx(100 - 100 * group["ok"] / wanted, abs=0.001)

    server.behaviour = None
    rig.run("--model", "another", spec=spec_for(server))
    answer = history(rig, "--timezone", "local", name="run")
    assert [row["model"] for row in answer["rows"]] == ["another", "m"]
    assert "2 different workloads" in answer["warnings"][0]
    assert "UTC stands in" in answer["warnings"][1]


def rollup_count(rig):
    with closing(sqlite3.connect(rig.store)) as store:
        return store.execute("SELECT count(*) FROM rollups").fetchone()[0]


def assert_within_one_percent(got, exact):
    assert got.keys() == exact.keys()
    for place, (value, *counts) in exact.items():
        assert got[place] == (pytest.approx(value, rel=0.01), *counts), place


def test_a_large_history_is_within_one_percent_and_says_so(rig, server):
    rig.run("--requests", 1, spec=spec_for(server))
    starts = [START_US + step * 7 * synthetic_history.HOUR_US for step in range(42)]
    requests = synthetic_history.fill(rig.store, "probe", starts, 1000)
    for axis, zone, percent in (("hour", "local", 95), ("week", "Europe/Madrid", 50)):
        flags = ["--by", axis, "--timezone", zone, "--percentile", percent]
        answer, wanted = history(rig, *flags), pooled(requests, axis, zone, percent)
        assert answer["is_approximate"]
        assert "within 1%" in answer["warnings"][0]
        assert cells_of(answer) != wanted
        assert_within_one_percent(cells_of(answer), wanted)
    answer = history(rig, *flags, "--exact")
    assert (cells_of(answer), answer["is_approximate"], answer["warnings"]) == (wanted, False, [])
    for name in ("table", "md", "html", "csv"):
        done = rig.ttfleet("history", "probe", "--format", name)
        assert "within 1%" in (done.err if name == "csv" else done.out)

    # A part of it is small enough again, unless the answer is to be fast.
    answer = history(rig, "--by", "day", "--from", "2026-03-27")
    later = [request for request in requests if request.at_us >= START_US + 171600 * 10**6]
    assert (cells_of(answer), answer["warnings"]) == (pooled(later, "day", "UTC", 95), [])
    fast = Serve(rig).get("history/probe?by=day&from=2026-03-27&fast=true")
    assert "over 20,000 requests" in fast["warnings"][0]
    assert_within_one_percent(cells_of(fast), cells_of(answer))


def test_times_that_cut_through_a_rollup_count_each_request_once(rig, requests):
    history(rig)
    cut_us = START_US + 30 * synthetic_history.HOUR_US + 301 * 10**6
    cut = datetime.fromtimestamp(cut_us / 1e6, UTC).strftime("%Y-%m-%d %H:%M:%S")
    runs = 0
    for flag, is_inside in (("--to", cut_us.__gt__), ("--from", cut_us.__le__)):
        answer = history(rig, flag, cut)
        inside = [request for request in requests if is_inside(request.at_us)]
        assert cells_of(answer) == pooled(inside, "hour", "UTC", 95)
        runs += sum(answer["rows"][0]["all"]["runs"].values())
    assert runs == 8 * 24


def test_a_store_that_cannot_be_written_gives_the_same(rig, requests):
    with closing(sqlite3.connect(rig.store)) as store:
        store.execute("BEGIN IMMEDIATE")
        while_locked = history(rig, "--by", "week")
    rig.store.chmod(0o444)
    unprivileged = ["setpriv", "--bounding-set", "-dac_override"] if os.getuid() == 0 else []
    words = ["history", "probe", "--by", "week", "--format", "json"]
    read_only = json.loads(rig.start_ttfleet(*words, under=unprivileged).wait().out)
    for file in rig.store.parent.glob(f"{rig.store.name}*"):
        file.chmod(0o644)
    assert rollup_count(rig) == 0
    assert while_locked == read_only == history(rig, "--by", "week")
    assert rollup_count(rig) == 8 * 24


def test_every_metric_of_a_rollup_agrees_with_the_report(rig):
    url = rig.simulator("--ttft", "5ms", "--itl", "2ms")
    target = {"url": url, "model": "m", "price": {"input": 3, "output": 15}}
    spec = {"target": target, "output": {"tokens": 5}, "load": {"requests": 30, "concurrency": 5}}
    group = rig.run(spec=spec).summary["all"]
    for metric in ("ttft", "ttft_from_due", "ttfa", "tpot", "itl", "e2e", "lag"):
        cell = history(rig, "--metric", metric, name="run")["rows"][0]["all"]
        figures = group[f"{metric}_ms"]
        assert (cell["median"], cell["value"]) == (figures["p50"], figures["p95"]), metric
    assert cell["cost"] == pytest.approx(group["cost"])
    assert cell["slo_percent"] is None


def test_a_run_is_counted_while_it_goes_and_when_its_records_come_late(rig, server):
    def counted():
        [row] = history(rig, name="run")["rows"]
        return row["all"]["requests"], sum(row["all"]["runs"].values())

    load = {"rate": 50, "duration": "9m"}
    serve = Serve(rig, regions=["eu"])
    number = serve.under_load(serve.detach(spec_for(server, load=load)))
    first, judged = counted()
    assert (judged, rollup_count(rig)) == (0, 0)
    wait_until(lambda: counted()[0] > first)

    # The agent is cut off with records in its spool, and the run is ended without them.
    serve.process.kill()
    served = len(server.log)
    wait_until(lambda: len(server.log) > served + 60)
    with frozen(serve.agents["eu"].popen.pid):
        with closing(sqlite3.connect(rig.store)) as store, store:
            store.execute("UPDATE runs SET ended_at_us = started_at_us + 600e6")
        early, judged = counted()
        assert (judged, rollup_count(rig)) == (1, 1)
    serve.start()
    wait_until(lambda: serve.run(number)["requests"] > early)
    serve.agents["eu"].kill()
    serve.stop()
    wanted = [row for row in rig.stored_records(number) if row["status"] != "cancelled"]
    assert counted() == (len(wanted) + rig.stored_summary(number)["all"]["unsent"], 1)


def test_serve_makes_rollups_and_prunes_them_with_their_runs(rig, requests):
    serve = Serve(rig)
    wait_until(lambda: rollup_count(rig) == 8 * 24 + 1, 90)
    serve.stop()
    with closing(sqlite3.connect(rig.store)) as store, store:
        store.execute("UPDATE runs SET ended_at_us = unixepoch() * 1e6 WHERE id > 101")
        store.execute("UPDATE runs SET ended_at_us = created_at_us - 2 * 86400e6 WHERE id <= 101")
    history(rig)
    assert rollup_count(rig) == 8 * 24
    serve.start("--keep", "1d")
    wait_until(lambda: serve.get("history/probe")["runs"] == 8 * 24 - 100)
    kept = requests[100 * 12 * len(synthetic_history.REGIONS) :]
    assert cells_of(serve.get("history/probe?by=day")) == pooled(kept, "day", "UTC", 95)
    with closing(sqlite3.connect(rig.store)) as store:
        for column, table in (("run", "rollups"), ("id % (1 << 48)", "rollup_sketches")):
            assert store.execute(f"SELECT min({column}) FROM {table}").fetchone() == (102,)
