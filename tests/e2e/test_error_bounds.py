"""Real runs report their own error bound, their own part of the set-up, and their pool."""

import json
import threading
import time

import pytest

from mock_llm_server import Handler
from processes import frozen
from serve_process import spec_for

FIGURES = ("stamped_share", "error_p99_ms", "error_max_ms")
FREEZE_MS = 900


def flowing(text):
    return " ".join(text.split())


def report(rig, *flags):
    return flowing(rig.ttfleet("report", *flags).out)


@pytest.mark.alone
def test_a_healthy_run_has_most_tokens_stamped_and_no_finding(rig):
    url = rig.simulator("--ttft", "30ms", "--itl", "30ms")
    run = rig.run("--url", url, "--concurrency", 8, "--requests", 24, "--output-tokens", 10)
    timing, [agent] = run.summary["timing"], run.summary["agents"]
    assert timing == {**{key: agent["loop"][key] for key in FIGURES}, "unknown_reason": None}
    assert timing["stamped_share"] > 0.8
    assert agent["loop"]["workers"] == 1
    assert run.findings == []
    assert "Timing" in run.out


def test_a_frozen_agent_has_a_bound_that_covers_the_freeze(rig, server):
    agent = rig.agent("eu")
    token = {"choices": [{"delta": {"content": " word"}}]}

    def stream_to_a_frozen_agent(handler, request):
        handler.begin_stream()
        time.sleep(0.2)
        with frozen(agent.popen.pid):
            for _ in range(10):
                handler.event(token)
                request.first_token = request.first_token or time.time()
                time.sleep(FREEZE_MS / 9000)
        handler.chunk("data: [DONE]\n\n")
        handler.chunk("")
        return True

    server.behaviour = stream_to_a_frozen_agent
    run = rig.coordinate(1, "--requests", 1, "--no-preflight", spec=spec_for(server)).wait()
    [record], [served] = run.records, server.log
    true_error_ms = 1000 * (record["start"] - served.first_token) + record["ttft_ms"]
    clock_error_ms = run.summary["agents"][0]["clock_error_ms"] + 1
    assert run.summary["timing"]["error_max_ms"] >= max(FREEZE_MS, true_error_ms - clock_error_ms)
    assert run.summary["timing"]["stamped_share"] <= 0.1
    assert run.findings[0] == "generator_overloaded"
    assert "stood still" in run.summary["findings"][0]["text"]


def test_a_freeze_during_an_upload_is_in_the_bound_and_a_slow_reader_is_not(rig, server):
    agent = rig.agent("eu")
    is_frozen = threading.Event()

    def freeze():
        with frozen(agent.popen.pid):
            is_frozen.set()
            time.sleep(FREEZE_MS / 1000 + 0.5)

    def freeze_the_agent():
        threading.Thread(target=freeze).start()
        is_frozen.wait()

    def bound_ms(before_reading):
        class Delayed(Handler):
            def do_POST(self):
                before_reading()
                super().do_POST()

        server.RequestHandlerClass = Delayed
        more_than_a_socket_holds = ["--prompt-tokens", 1_000_000, "--output-tokens", 1]
        flags = [*more_than_a_socket_holds, "--requests", 1, "--no-preflight"]
        run = rig.coordinate(1, *flags, spec=spec_for(server)).wait()
        return run.summary["timing"]["error_max_ms"]

    assert bound_ms(freeze_the_agent) >= FREEZE_MS
    assert bound_ms(lambda: time.sleep(2)) < FREEZE_MS


def test_the_preflights_tokens_are_not_in_the_bound(rig, server):
    def refuse_the_load(handler, request):
        if not request.id.startswith("preflight"):
            handler.reply(400, "no")
            return True

    server.behaviour = refuse_the_load
    run = rig.run("--requests", 1, spec=spec_for(server), status=1)
    assert run.summary["timing"] == {**dict.fromkeys(FIGURES), "unknown_reason": "no_tokens"}


def test_a_records_file_has_its_own_setup_but_no_bound(rig, https_server, certificate, page):
    target = {"ca_file": str(certificate), "connection": "fresh"}
    run = rig.run("--requests", 4, spec=spec_for(https_server, target=target))
    mean = sum(record["own_setup_ms"] for record in run.records) / 4
    breakdown = run.summary["all"]["ttft_breakdown"]
    assert breakdown["own_setup_ms"] == pytest.approx(mean, abs=0.002)
    assert 0 < breakdown["own_setup_ms"] == breakdown["own_setup_new_ms"] < breakdown["network_ms"]
    assert "Own set-up time" in report(rig, "--format", "full")
    shown = report(rig, "--request", run.records[0]["request_id"])
    own = float(shown.split("of which ttfleet's own ")[1].split()[0])
    assert own == pytest.approx(run.records[0]["own_setup_ms"], abs=0.051)

    page.open(rig.write("report.html", rig.ttfleet("report", "--format", "html").out))
    assert "of which ttfleet's own" in page.card("Where the wait goes").text
    assert "stamp" in page.card("How it was measured").text

    path = rig.write("saved.jsonl", rig.ttfleet("report", "--format", "jsonl").out)
    imported = json.loads(rig.ttfleet("report", path, "--format", "json").out)
    assert imported["timing"] == {**dict.fromkeys(FIGURES), "unknown_reason": "not_reported"}
    assert imported["all"]["ttft_breakdown"]["own_setup_ms"] == breakdown["own_setup_ms"]


def test_the_heading_says_how_many_connections_the_preflight_opened(rig, https_server, certificate):
    spec = spec_for(https_server, target={"ca_file": str(certificate)})
    run = rig.run("--concurrency", 6, "--requests", 12, spec=spec)
    opened = run.summary["run"]["preflight_connections"]["default"]
    assert opened == 6
    assert run.summary["all"]["new_connections"] == 0
    assert f"opened {opened} connections; 0 requests were on a new one" in flowing(run.out)
    assert f"(0 on a new connection; the preflight opened {opened} " in report(
        rig, "--format", "md"
    )
