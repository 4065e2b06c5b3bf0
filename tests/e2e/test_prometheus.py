"""/metrics as a standing fleet changes, and the rules and the dashboard that read it."""

import itertools
import json
import re
import subprocess
from pathlib import Path

import pytest

from processes import DEPLOY, program, wait_until
from serve_process import Serve, spec_for

RULES = DEPLOY / "prometheus-rules.yaml"
DASHBOARD = DEPLOY / "grafana-dashboard.json"
RULE_TESTS = Path(__file__).parent / "fixtures/prometheus-rule-tests.yaml"

FIRST_CHUNK = "gen_ai_client_operation_time_to_first_chunk_seconds"
LAST_SUCCESS = "ttfleet_probe_last_success_timestamp_seconds"
YEARLY = {"cron": "0 0 1 7 *"}


class Page:
    """One scrape."""

    def __init__(self, serve):
        status, self.text = serve.request("GET", "/metrics")
        assert status == 200
        samples = [line.rsplit(" ", 1) for line in self.text.splitlines() if line[0] != "#"]
        self.values = {series: float(value) for series, value in samples}
        assert len(self.values) == len(samples), "a series is there twice"

    def select(self, name, **wanted):
        for series, value in self.values.items():
            labels = dict(re.findall(r'(\w+)="([^"]*)"', series))
            if series.split("{")[0] == name and wanted.items() <= labels.items():
                yield labels, value

    def by_region(self, name, **wanted):
        return {labels["region"]: value for labels, value in self.select(name, **wanted)}

    def statuses(self, **wanted):
        raised = [one for one, value in self.select("ttfleet_probe_status", **wanted) if value]
        statuses = {labels["region"]: labels["status"] for labels in raised}
        assert len(statuses) == len(raised), "a region has two statuses"
        return statuses

    def problems(self):
        return {one["problem"] for one, value in self.select("ttfleet_schedule_problem") if value}


def page_when(serve, condition):
    return wait_until(lambda: condition(page := Page(serve)) and page, 90)


def probe(server, schedule, **more):
    load = {"requests": 2, "per": "region"}
    return spec_for(server, name="probe", load=load, schedule=schedule, **more)


def fail(handler, _):
    handler.reply(503, {"error": {"message": "down"}})
    return True


def fail_one_in(period):
    numbers = itertools.count()

    def behaviour(handler, request):
        is_measured = not request.id.startswith("preflight")
        return is_measured and next(numbers) % period == 0 and fail(handler, request)

    return behaviour


def promtool(*words, page=None):
    done = subprocess.run(
        [program("promtool"), *words], input=page, text=True, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_schedule_has_every_series_at_zero_before_its_first_run(rig, server):
    serve = Serve(rig, regions=["eu"])
    serve.add(probe(server, YEARLY, regions=["eu", "moon"]))
    before = Page(serve)
    promtool("check", "metrics", page=before.text)
    zeros = {"eu": 0, "moon": 0}
    for name in ["ttfleet_requests_total", "ttfleet_requests_unsent_total", f"{FIRST_CHUNK}_count"]:
        assert before.by_region(name, test="probe", target="default") == zeros
    for status in ["ok", "no_data", "missed", "down"]:
        assert before.by_region("ttfleet_probe_status", schedule="probe", status=status) == zeros
    assert before.by_region(LAST_SUCCESS) == zeros
    assert before.by_region("ttfleet_agents") == {"eu": 1, "moon": 0}

    serve.add(probe(server, {"every": "2s"}, regions=["eu", "moon"]), "--replace")
    after = page_when(serve, lambda page: page.statuses() == {"eu": "ok", "moon": "no_data"})
    assert after.by_region(f"{FIRST_CHUNK}_count")["eu"] >= 2
    assert after.by_region(LAST_SUCCESS)["moon"] == 0
    assert after.values.keys() == before.values.keys()


def test_the_status_follows_an_outage_and_a_dark_region_and_outlasts_a_restart(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    serve.add(probe(server, {"every": "2s"}, slo=["ttft max < 1000s", "errors < 1%"]))
    healthy = page_when(serve, lambda page: page.statuses() == {"eu": "ok", "us": "ok"})
    assert healthy.by_region(LAST_SUCCESS)["us"] >= serve.run(1)["started_at"]

    server.behaviour = fail_one_in(4)
    page_when(serve, lambda page: "missed" in page.statuses().values())
    server.behaviour = fail
    down = page_when(serve, lambda page: page.statuses() == {"eu": "down", "us": "down"})
    serve.agents["us"].kill()
    dark = page_when(serve, lambda page: page.statuses() == {"eu": "down", "us": "no_data"})
    assert dark.by_region("ttfleet_agents") == {"eu": 1, "us": 0}
    assert dark.by_region(LAST_SUCCESS) == down.by_region(LAST_SUCCESS)
    promtool("check", "metrics", page=dark.text)

    serve.stop()
    serve.start()
    restarted = Page(serve)
    assert restarted.statuses() == dark.statuses()
    assert restarted.by_region(LAST_SUCCESS) == down.by_region(LAST_SUCCESS)
    assert restarted.by_region("ttfleet_agents")["us"] == 0
    assert restarted.values.keys() == healthy.values.keys()

    server.behaviour = None
    well = page_when(serve, lambda page: page.statuses() == {"eu": "ok", "us": "no_data"})
    assert well.by_region(LAST_SUCCESS)["eu"] > down.by_region(LAST_SUCCESS)["eu"]
    assert well.by_region(LAST_SUCCESS)["us"] == down.by_region(LAST_SUCCESS)["us"]


def test_a_schedule_that_has_stopped_measuring_is_not_ok(rig, server):
    serve = Serve(rig)
    serve.add(probe(server, {"every": "1s", "budget": {"tokens": 300}}))
    spent = page_when(serve, lambda page: "budget_spent" in page.problems())
    assert spent.statuses() == {"local": "no_data"}
    assert spent.by_region(LAST_SUCCESS)["local"] > 0

    serve.ttfleet("schedule", "rm", "probe")
    removed = Page(serve)
    assert (removed.statuses(), removed.problems()) == ({}, set())
    assert removed.by_region(f"{FIRST_CHUNK}_count") == spent.by_region(f"{FIRST_CHUNK}_count")


def test_the_series_of_a_run_by_hand_come_back_at_zero_after_a_restart(rig, server):
    serve = Serve(rig, regions=["eu"])
    serve.ended(serve.detach(spec_for(server, name="by hand", load={"requests": 3})))
    before = Page(serve)
    assert before.by_region("ttfleet_requests_total", status="ok") == {"eu": 3}
    serve.agents["eu"].kill()
    serve.stop()
    serve.start()
    after = Page(serve)
    assert after.by_region("ttfleet_requests_total", test="by hand", status="ok") == {"eu": 0}
    assert after.by_region("ttfleet_agents") == {"eu": 0}
    assert after.values.keys() == before.values.keys()


def test_requests_that_were_never_sent_are_counted(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    server.ttft = 0.5
    load = {"rate": 40, "duration": "2s", "concurrency": 2}
    number = serve.detach(spec_for(server, load=load))
    serve.ended(number)
    regions = rig.stored_summary(number)["regions"]
    unsent = {name: region["unsent"] for name, region in regions.items()}
    assert all(unsent.values())
    assert Page(serve).by_region("ttfleet_requests_unsent_total") == unsent


def test_checked_and_bad_answers_are_counted(rig, server):
    def answer(handler, request):
        handler.begin_stream()
        handler.event(
            {"choices": [{"delta": {"content": request.body["messages"][-1]["content"]}}]}
        )
        handler.event({"choices": [{"finish_reason": "stop"}]})
        handler.chunk("")
        return True

    server.behaviour = answer
    rows = [{"prompt": "a", "expect": "a"}] * 3 + [{"prompt": "b", "expect": "?"}, {"prompt": "c"}]
    path = rig.write("prompts.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    serve = Serve(rig, regions=["eu"])
    spec = {"target": {"url": server.url, "model": "m"}, "prompt": {"file": str(path)}}
    serve.ttfleet("run", serve.spec_file(spec), "--requests", len(rows))
    page = Page(serve)
    assert page.by_region("ttfleet_answers_checked_total") == {"eu": 4}
    assert page.by_region("ttfleet_answers_bad_total") == {"eu": 1}


def test_alerts_that_cannot_be_delivered_show(rig, server, webhook):
    webhook.status = 503
    server.behaviour = fail
    series = 'ttfleet_alert_delivery_failing{receiver="webhook"}'
    serve = Serve(rig, "--webhook", webhook.url)
    assert Page(serve).values[series] == 0
    serve.add(probe(server, {"every": "1s"}))
    page = page_when(serve, lambda page: page.values[series] == 1)

    queries = RULES.read_text() + DASHBOARD.read_text()
    named = set(re.findall(r"\b(?:ttfleet|gen_ai)_\w+", queries))
    assert named - {series.split("{")[0] for series in page.values} == set()

    webhook.status = 200
    page_when(serve, lambda page: page.values[series] == 0)


def test_the_rules_pass_promtool():
    promtool("check", "rules", "--lint-fatal", RULES)
    promtool("test", "rules", RULE_TESTS)


def query_of(title):
    panels = json.loads(DASHBOARD.read_text())["panels"]
    (panel,) = [panel for panel in panels if panel["title"] == title]
    return panel["targets"][0]["expr"].replace("$window", "5m")


def assert_query_gives(rig, query, inputs, expected):
    """At the tenth minute. `inputs` has each series' values, one a minute."""
    samples = [{"labels": labels, "value": value} for labels, value in expected.items()]
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in inputs.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "10m", "exp_samples": samples}],
    }
    promtool("test", "rules", rig.write("queries.yaml", json.dumps({"tests": [test]})))


@pytest.mark.parametrize(
    ("up", "requests", "expected"),
    [
        pytest.param("1x10", "_x8 20 20 20", 20, id="a series that begins with its first run"),
        pytest.param("1x10", "_x2 20x8", None, id="a first run before the window"),
        pytest.param("0x7 1x2", "_x8 900 900 900", None, id="counts from before an outage"),
    ],
)
def test_the_dashboard_counts_a_first_run_that_no_zero_came_before(rig, up, requests, expected):
    inputs = {"up": up, 'ttfleet_requests_total{test="new"}': requests}
    counts = {'{test="new"}': expected} if expected else {}
    assert_query_gives(rig, query_of("Requests in the window"), inputs, counts)


def test_the_dashboard_shows_each_status_by_its_name(rig):
    statuses = ["ok", "no_data", "missed", "down"]
    series = 'ttfleet_probe_status{{region="{}",status="{}"}}'
    inputs = {
        series.format(region, status): "1x10" if region == status else "0x10"
        for region in [*statuses, "not_measuring"]
        for status in statuses
    }
    panel = json.loads(DASHBOARD.read_text())["panels"][0]
    shown = panel["fieldConfig"]["defaults"]["mappings"][0]["options"]
    expected = {
        f'{{region="{look["text"].replace(" ", "_")}"}}': int(value)
        for value, look in shown.items()
    }
    assert_query_gives(rig, query_of(panel["title"]), inputs, expected)
