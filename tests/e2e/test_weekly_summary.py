"""What `history` says of failures, skipped slots, notes, SLOs and cost, in each format."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from processes import free_port, wait_until
from serve_process import SHORT, Serve, spec_for

PRICE = {"input": 1000, "output": 2000}
NOTE = '=deploy "v2" | <b>x</b> [a](http://a.example) @all'
SECOND_US = 10**6


def unix_us(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()) * SECOND_US


def execute(rig, statement, *values):
    with closing(sqlite3.connect(rig.store)) as store, store:
        store.execute(statement, values)


def move_last_run(rig, time):
    """Makes it a run of the schedule `probe` at that time."""
    execute(
        rig,
        "UPDATE runs SET served_json = json_object('schedule', 'probe'), created_at_us = ?1,"
        " started_at_us = started_at_us - created_at_us + ?1,"
        " ended_at_us = ended_at_us - created_at_us + ?1 WHERE id = (SELECT max(id) FROM runs)",
        unix_us(time),
    )


def probe(rig, server, time, *flags, status=0, slo="errors < 1%", **target):
    spec = spec_for(server, name="probe", slo=[slo], target={"price": PRICE, **target})
    run = rig.run("--requests", 4, *flags, spec=spec, status=status)
    move_last_run(rig, time)
    return run


def skip(rig, time, reason, count=1):
    statement = "INSERT INTO slots (schedule, due_at_us, count, skipped, is_settled)"
    execute(rig, f"{statement} VALUES ('probe', ?, ?, ?, 1)", unix_us(time), count, reason)


def refuse(handler, _):
    handler.reply(403, "not in your country")
    return True


def history(rig, name, *flags):
    return rig.ttfleet("history", "probe", "--format", name, *flags).out


def csv_lines(rig, *flags):
    return list(csv.DictReader(io.StringIO(history(rig, "csv", *flags))))


def markdown_tables(text):
    """By heading, each as a list of dictionaries."""
    tables = {}
    for section in text.split("\n## ")[1:]:
        heading, *lines = section.splitlines()
        rows = [line[2:-2].split(" | ") for line in lines if line.startswith("| ")]
        tables[heading] = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    return tables


@pytest.fixture
def first_run(rig, server):
    """Its week is followed by one with a miss, an outage and skips, by none, and by a good one."""
    first = probe(rig, server, "2025-03-09 23:30").summary["all"]
    probe(rig, server, "2025-03-10 01:00")
    probe(rig, server, "2025-03-11 01:00", slo="ttft p50 < 1us", status=3)
    server.behaviour = refuse
    probe(rig, server, "2025-03-12 01:00", status=1)
    server.behaviour = None
    skip(rig, "2025-03-13 01:00", "serve was not running")
    skip(rig, "2025-03-16 01:00", "serve was not running", count=3)
    probe(rig, server, "2025-03-24 01:00")
    rig.ttfleet("note", NOTE, "--at", "2025-03-11 12:00")
    rig.ttfleet("note", "in the empty week", "--at", "2025-03-19 12:00")
    return first


def test_each_week_stands_beside_the_one_before(rig, first_run):
    text = history(rig, "md", "--by", "week")
    tables = markdown_tables(text)
    weeks = [f"Week of 2025-03-{day}" for day in ("24", "10", "03")]
    assert list(tables) == [*weeks, "Failures", "Skipped", "Notes"]
    [after_a_gap], [bad], [first] = (tables[week] for week in weeks)
    cost = first_run["cost"]
    assert float(first["TTFT p50 (ms)"]) == pytest.approx(first_run["ttft_ms"]["p50"], abs=0.051)
    assert bad["TTFT p50 (ms)"].endswith(f" ({first['TTFT p50 (ms)']})")
    assert bad["Errors (%)"] == "11.1 (0.00)"
    assert bad["SLO met (%)"] == "33.3 (100.0)"
    assert bad["Cost"] == f"{2 * cost:.3g} ({cost:.3g})"
    assert (bad["Runs"], bad["Down"], bad["Skipped"]) == ("3 (1)", "1 (0)", "4 (0)")
    assert after_a_gap["Errors (%)"] == "0.00"
    assert "not in your country" in text
    assert r'=deploy "v2" \| \<b\>x\</b\> \[a\](http:&#8288;//a.example) @&#8288;all' in text

    first, bad, after_a_gap, lone_note = csv_lines(rig, "--by", "week")
    assert (bad["period"], bad["error_percent"], bad["slo_percent"]) == (
        "2025-03-10",
        "11.111",
        "33.333",
    )
    for name in ("value", "median", "error_percent", "slo_percent", "cost", "ok"):
        assert bad[f"previous_{name}"] == first[name] != ""
        assert after_a_gap[f"previous_{name}"] == lone_note[name] == ""
    assert bad["notes"] == f"2025-03-11 12:00:00 UTC: {NOTE}"
    assert lone_note["notes"].endswith("in the empty week")

    # In Madrid, the first run was on the Monday.
    in_madrid = csv_lines(rig, "--by", "week", "--timezone", "Europe/Madrid")[0]
    assert (in_madrid["period"], in_madrid["ok"]) == ("2025-03-10", "2")
    cut = markdown_tables(history(rig, "md", "--by", "week", "--from", "2025-03-11"))
    assert "Week of 2025-03-10 (partial)" in cut
    assert "Week of 2025-03-24" in cut


def test_failures_skips_and_notes_are_in_every_format(rig, first_run, page):
    answer = json.loads(history(rig, "json", "--by", "day", "--metric", "errors"))
    [row] = answer["rows"]
    days = {column[-2:]: cell for column, cell in zip(answer["columns"], row["cells"], strict=True)}
    assert (days["12"]["value"], days["12"]["runs"]["down"]) == (100, 1)
    assert [(days[day]["skipped"], days[day]["value"]) for day in ("13", "14", "15", "16")] == [
        (1, None)
    ] * 4
    assert days["11"]["notes"] == [answer["notes"][0]["id"]]
    assert (row["last_failure"]["run"], answer["skips"][0]["count"]) == (4, 4)

    text = history(rig, "table", "--by", "day")
    lines = [line.split() for line in text.splitlines()]
    assert lines[lines.index(["2025-03-12", "-", "(0", "!1)"]) + 1] == ["down", "1"]
    assert ["skipped", "4"] in lines
    assert NOTE in text

    page.open(rig.write("history.html", history(rig, "html", "--by", "day")), 390)
    for day, sign, words in (
        (11, "noted", NOTE),
        (12, "was-down", "no figure; 1 failed or unsent; 1 down."),
        (14, "was-skipped", "no requests; 1 skipped."),
    ):
        page.find(f'.heat [title^="local, 2025-03-{day}"]:has(.{sign})').send_keys(" ")
        assert words in page.find(".heat-reading").text
    assert "a slot was skipped" in page.find(".heat-key").text
    for words in (NOTE, "not in your country", "serve was not running"):
        assert words in page.text

    only_skips = ["--from", "2025-03-13", "--to", "2025-03-14"]
    for name in ("table", "json", "md", "csv"):
        assert "serve was not running" in history(rig, name, *only_skips)
    page.open(rig.write("skips.html", history(rig, "html", *only_skips)))
    assert "2 skipped" in page.text

    serve = Serve(rig)
    for name in ("md", "csv"):
        local = history(rig, name, "--by", "week")
        assert serve.request("GET", f"history/probe?by=week&format={name}") == (200, local)
        assert serve.ttfleet("history", "probe", "--by", "week", "--format", name).out == local
    for query in ("format=vllm", "format=table", "exact=1", "by=month"):
        assert serve.request("GET", f"history/probe?{query}")[0] == 400


def test_a_cost_that_is_partly_unknown_says_so_and_a_name_stays_text(rig, server):
    cost = probe(rig, server, "2025-03-10 01:00", model="=1+1").summary["all"]["cost"]
    rig.run("--requests", 4, spec=spec_for(server, name="probe", target={"model": "=1+1"}))
    move_last_run(rig, "2025-03-11 01:00")
    [line] = csv_lines(rig, "--by", "week")
    assert (line["model"], line["cost"], line["slo_percent"]) == ("'=1+1", "", "100")
    assert float(line["least_cost"]) == pytest.approx(cost)
    assert f"| at least {cost:.3g} |" in history(rig, "md", "--by", "week")


def test_a_schedule_through_an_outage_and_a_dark_region(rig):
    """The server names the model, which it cannot do for the first probes."""

    def wait_for_another(region, status):
        before = cells().get(region, {}).get("runs", {}).get(status, 0)
        wait_until(lambda: cells().get(region, {}).get("runs", {}).get(status, 0) > before, 90)

    def cells():
        rows = json.loads(serve.request("GET", "history/probe?metric=errors")[1]).get("rows", [])
        assert len({row["region"] for row in rows}) == len(rows)
        return {row["region"]: row["all"] for row in rows}

    serve = Serve(rig, regions=["eu", "us"])
    port = free_port()
    spec = {"name": "probe", "regions": ["eu", "us"], "schedule": {"every": "3s"}, **SHORT}
    serve.add({**spec, "target": {"url": f"http://127.0.0.1:{port}"}, "load": {"requests": 4}})
    wait_for_another("eu", "down")
    assert [cell["value"] for cell in cells().values()] == [100, 100]
    rig.start_ttfleet("sim", "--port", port, "--ttft", "1ms", "--itl", "1ms")
    wait_for_another("us", "ok")
    serve.agents["us"].kill()
    wait_for_another("us", "no_data")
    answer = serve.get("history/probe")
    eu, us = answer["rows"]
    assert eu["model"] == us["model"] != ""
    assert (eu["last_failure"]["status"], us["last_failure"]["status"]) == ("down", "no_data")
    assert not [warning for warning in answer["warnings"] if "workloads" in warning]


@pytest.mark.compatibility
def test_an_older_serve_gives_a_history_but_no_summary(rig, old, server):
    serve = Serve(old)
    serve.ended(serve.detach(spec_for(server, name="probe", load={"requests": 2})))
    words = ["history", "probe", "--on", serve.url]
    assert "local" in rig.ttfleet(*words).out
    assert "needs a newer" in rig.ttfleet(*words, "--format", "md", status=2).err
