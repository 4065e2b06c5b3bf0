"""`history` against the same figures worked out in Python."""

import json
from collections import defaultdict
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

import synthetic_history
from processes import percentile
from serve_process import spec_for

# Over the night when Madrid's clocks go forward.
START_US = int(datetime(2026, 3, 25, 0, 20, tzinfo=UTC).timestamp()) * 10**6
COLUMN_FORMATS = {"hour": "%H:00", "weekday": "%a", "day": "%Y-%m-%d"}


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


def pooled(requests, axis, zone, percent):
    groups = defaultdict(list)
    for request in requests:
        groups[request.region, local_time(request, zone).strftime(COLUMN_FORMATS[axis])].append(
            request
        )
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


def test_the_terminal_and_the_heat_map_show_the_same(rig, requests, page):
    value, count, _ = pooled(requests, "hour", "local", 95)["sao-paulo", "21:00"]
    text = rig.ttfleet("history", "probe", "--timezone", "local").out
    assert max(map(len, text.splitlines())) <= 100
    line = next(line for line in text.splitlines() if line.startswith("21:00"))
    assert f"{value:.1f}" in line
    html = rig.ttfleet("history", "probe", "--timezone", "local", "--format", "html").out
    for width in (390, 1200):
        page.open(rig.write("history.html", html), width)
    cell = page.find('td[title^="sao-paulo, 21:00"]')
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
