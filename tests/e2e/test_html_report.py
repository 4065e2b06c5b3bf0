"""The HTML report, opened from a file in a real browser."""

import json

import pytest

from mock_llm_server import Handler
from processes import HEAVY_WORK_SECONDS, TTFLEET, wait_until

MARKUP = "</script><img src=x onerror=document.body.remove()>"
SHORT = ["--prompt-tokens", 20, "--output-tokens", 3]


def report(rig, server, *flags, **options):
    path = rig.folder / "report.html"
    rig.run("--url", server.url, *SHORT, *flags, "--html", path, **options)
    return path


def test_the_demo_is_drawn_on_a_desk_and_on_a_phone(rig, page):
    rig.start(TTFLEET, "demo").popen.wait(90)
    path = rig.write("demo.html", rig.ttfleet("report", "last", "--format", "html").out)
    regions = list(rig.stored_summary()["regions"])
    for width in (1200, 390):
        page.open(path, width)
        *curves, slo = page.charts["How long people waited for a first token"]
        assert curves == regions
        assert slo.startswith("SLO: ttft")
        assert {"Where the wait goes", "TTFT over time", "Load over time"} <= set(page.charts)
        assert "TTFT by prompt length" in page.charts
        assert "SLO" in page.evaluate("document.querySelector('section').innerText")


def test_charts_follow_a_change_of_theme(rig, server, page):
    page.open(report(rig, server, "--requests", 12, "--turns", 3))
    charts = page.charts
    assert "TTFT by turn" in charts
    assert "No estimate: it takes 20 answers" in page.text
    colour = "Object.values(Chart.instances).at(-1).options.scales.x.ticks.color"
    light = page.evaluate(colour)
    page.set_theme("dark")
    wait_until(lambda: page.evaluate(colour) != light)
    assert page.charts == charts


@pytest.mark.timeout(2 * HEAVY_WORK_SECONDS)
def test_a_page_that_would_be_too_large_says_what_it_leaves_out(rig, server, page):
    record = rig.run("--url", server.url, *SHORT, "--requests", 1).records[0]
    lines = (json.dumps({**record, "region": f"region-{number}"}) for number in range(2500))
    records = rig.write("many-regions.jsonl", "\n".join(lines))
    html = rig.ttfleet("report", records, "--format", "html", seconds=HEAVY_WORK_SECONDS).out
    page.open(rig.write("report.html", html))
    assert "Left out to keep this file small: spec, timeline, ttft_curve, regions" in page.text


def test_a_sweep_shows_its_steps_against_the_slo(rig, server, page):
    flags = ["--sweep", "concurrency=1,2,4", "--requests", 8, "--slo", "ttft p95 < 60s"]
    page.open(report(rig, server, *flags), 390)
    assert set(page.charts) == {"Latency against throughput", "Latency by concurrency"}
    assert page.charts["Latency by concurrency"] == ["local", "SLO: ttft p95 < 60s"]
    assert all(f"{users} ✓ met" in page.text for users in (1, 2, 4))


def test_the_servers_own_metrics_are_drawn(rig, server, page, monkeypatch):
    metrics = "vllm:num_requests_waiting 2\nvllm:kv_cache_usage_perc 0.5\n"
    monkeypatch.setattr(Handler, "do_GET", lambda handler: handler.reply(200, metrics))
    target = {"model": "m", "metrics_url": f"http://127.0.0.1:{server.port}/metrics"}
    page.open(report(rig, server, "--duration", "3s", spec={"target": target}))
    assert "The server's KV cache" in page.charts
    assert "server's own queue" in page.charts["Load over time"]


@pytest.mark.parametrize("period", [1, 2], ids=["all fail", "half fail"])
def test_names_and_server_messages_stay_text(rig, server, page, period):
    def fail(handler, _):
        if len(server.requests) % period:
            return False
        handler.reply(500, {"error": {"message": f"{MARKUP} {'long' * 30}"}})
        return True

    server.behaviour = fail
    path = rig.folder / "report.html"
    flags = ["--no-preflight", "--model", "m", "--requests", 6, "--name", MARKUP, "--html", path]
    rig.start_run("--url", server.url, *SHORT, *flags).popen.wait(90)
    page.open(path, 390)
    assert page.evaluate("document.images.length") == 0
    assert page.evaluate("document.title").startswith(MARKUP)
    assert f"ttfleet · {MARKUP}" in page.text
    assert f"http 500: {MARKUP}" in page.text
