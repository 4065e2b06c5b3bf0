"""The routes behind a run's screen: its records a page at a time, and its report's data."""

import json
import re
from urllib.parse import urlencode

import pytest

from processes import json_lines
from serve_process import Serve, spec_for


def fail_every_fourth(handler, request):
    fails = request in handler.server.log[3::4]
    if fails:
        handler.reply(503, {"error": {"message": "100% of the pool is Busy"}})
    return fails


def exported(serve, **window):
    query = urlencode({"format": "jsonl", **window})
    return json_lines(serve.request("GET", f"runs/1/report?{query}")[1])


def page(serve, **query):
    return serve.get(f"runs/1/records?{urlencode(query)}")


def ids(records):
    return [record["request_id"] for record in records]


@pytest.fixture
def serve(rig, server, other_server):
    """It has run 1, of two targets from two regions. A quarter of one's requests failed."""
    server.behaviour = fail_every_fourth
    serve = Serve(rig, regions=["eu", "us"])
    spec = spec_for(server, load={"concurrency": 2, "requests": 32})
    spec["targets"] = [
        {**spec.pop("target"), "name": "flaky"},
        {"url": other_server.url, "model": "m", "name": "steady"},
    ]
    serve.ended(serve.detach(spec))
    return serve


def test_the_pages_hold_the_records_of_the_export_in_any_order(serve):
    export = {record["request_id"]: record for record in exported(serve)}
    pages = [page(serve, limit=25, offset=offset) for offset in (0, 25, 50, 75)]
    assert [(each["total"], len(each["records"])) for each in pages] == [
        (64, 25),
        (64, 25),
        (64, 14),
        (64, 0),
    ]
    listed = [record for each in pages for record in each["records"]]
    assert listed == list(export.values())

    known = sorted(each["ttft_ms"] for each in export.values() if each["ttft_ms"] is not None)
    for sort, want in (("ttft_ms", known), ("-ttft_ms", known[::-1])):
        records = page(serve, sort=sort, limit=1000)["records"]
        assert [record["ttft_ms"] for record in records] == want + [None] * 8


def test_filters_and_windows_choose_records_and_bad_ones_are_refused(serve, server):
    export = exported(serve)
    failed = [record for record in export if record["status"] != "ok"]
    steady_in_eu = [each for each in export if (each["region"], each["target"]) == ("eu", "steady")]
    assert len(failed) == 8
    middle = {"from": "20ms", "to": "90ms"}
    for query, want in [
        ({"outcome": "failed"}, failed),
        ({"outcome": "http"}, failed),
        ({"outcome": "bad"}, []),
        ({"search": "IS BUSY"}, failed),
        ({"search": "%"}, failed),
        ({"search": "100_"}, []),
        ({"region": "eu", "target": "steady"}, steady_in_eu),
        (middle, exported(serve, **middle)),
    ]:
        answer = page(serve, limit=100, **query)
        assert (answer["total"], ids(answer["records"])) == (len(want), ids(want)), query

    serve.ended(serve.detach(spec_for(server), "--sweep", "concurrency=2,4", "--requests", 4))
    for path, status, cause in [
        ("1/records?sort=speed", 400, "sort: 'speed' is not a field"),
        ("1/records?sort=-", 400, "sort: '-' is not a field"),
        ("1/records?limit=1001", 400, "limit: expected a whole number from 0 to 1000"),
        ("1/records?offset=-1", 400, "offset: expected a whole number"),
        ("1/records?outcome=fine", 400, "outcome: 'fine' is not"),
        (f"1/records?search={'x' * 321}", 400, "limit of 320 bytes"),
        ("1/records?from=1h", 400, "past the end of the run"),
        ("1/view?to=soon", 400, "the window's end, 'soon', is neither"),
        ("1/view?from=20ms&to=10ms", 400, "the window must end after it starts"),
        ("2/view?from=1s", 400, "a window cuts a single run"),
        ("2/records", 400, "run 2 is a sweep"),
        ("99/records", 404, "99"),
        ("99/view", 404, "99"),
    ]:
        answer = serve.request("GET", f"runs/{path}")
        assert answer[0] == status, (path, answer)
        assert cause in answer[1]


def test_the_view_is_what_the_offline_report_is_drawn_from(serve):
    for window in ("", "to=50ms"):
        html = serve.request("GET", f"runs/1/report?format=html&{window}".rstrip("&"))[1]
        inside = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', html, re.DOTALL)[1])
        view = serve.get(f"runs/1/view?{window}")
        assert view.pop("took_ms") + 1 >= view.pop("cpu_ms") >= 0
        assert view == inside
