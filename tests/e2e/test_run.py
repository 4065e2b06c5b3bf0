"""One machine measures a server: what is sent, what is recorded, and what is reported."""

import csv
import io
import os
import pty
import signal
import subprocess
import time

import pytest

from processes import TTFLEET, frozen, percentile, wait_until

SHORT = ["--output-tokens", 4]


def test_a_url_is_all_that_is_needed(rig, server):
    server.itl = 0
    run = rig.run("--url", f"127.0.0.1:{server.port}")
    assert [record["request_id"] for record in run.records] == [
        request.id for request in server.log
    ]
    assert {(r["input_tokens"], r["output_tokens"], r["reused"]) for r in run.records} == {
        (512, 256, True)
    }
    assert (run.summary["all"]["ok"], list(run.summary["regions"])) == (20, ["local"])
    assert run.findings == []
    assert "Authorization" not in server.log[0].headers
    assert server.log[0].headers["Accept-Encoding"] == "identity"
    assert "model m" in run.out


@pytest.mark.parametrize("api", ["chat", "completions"])
@pytest.mark.parametrize("stream", [True, False])
def test_both_apis_streaming_or_not(rig, server, api, stream):
    spec = {"target": {"url": server.url, "api": api, "stream": stream}}
    run = rig.run(*SHORT, "--requests", 2, spec=spec)
    assert {(r["output_tokens"], r["chunks"]) for r in run.records} == {(4, 4 if stream else 1)}
    assert server.log[0].path == {"chat": "/v1/chat/completions"}.get(api, "/v1/completions")


def test_no_token_is_stamped_before_it_was_sent(rig, server):
    server.ttft = 0.05
    run = rig.run("--url", server.url, *SHORT, "--concurrency", 8, "--requests", 40)
    truth = {request.id: (request.first_token - request.arrived) * 1000 for request in server.log}
    assert all(record["ttft_ms"] >= truth[record["request_id"]] for record in run.records)


def test_https_checks_the_certificate_and_fresh_connections_show_their_phases(
    rig, https_server, certificate
):
    url = https_server.url.replace("127.0.0.1", "localhost")
    assert "certificate" in rig.run("--url", url, status=1).err
    spec = {"target": {"url": url, "ca_file": str(certificate)}, "load": {"requests": 3}}
    reused = rig.run(*SHORT, spec=spec).records
    assert {(r["reused"], r["tls_ms"]) for r in reused} == {(True, None)}
    fresh = rig.run(*SHORT, "--connection", "fresh", spec=spec).records
    assert len({request.peer for request in https_server.log[3:]}) == 3
    for record in fresh:
        phases = [record[f"{name}_ms"] for name in ("dns", "connect", "tls", "upload", "headers")]
        assert not record["reused"]
        assert min(phases[:3]) > 0
        assert sum(phases) <= record["ttft_ms"]


@pytest.mark.parametrize("tokens_per_word", [1, 1.37])
def test_prompts_are_fitted_to_the_servers_count(rig, server, tokens_per_word):
    server.tokens_per_word = tokens_per_word
    spec = {"prompt": {"tokens": {"dist": "uniform", "min": 150, "max": 6000}}}
    for record in rig.run("--url", server.url, *SHORT, spec=spec).records:
        assert record["input_tokens"] == pytest.approx(record["asked_input_tokens"], rel=0.01)


def test_a_second_run_has_the_same_shape_and_other_words(rig, server):
    spec = {
        "prompt": {"tokens": {"dist": "normal", "mean": 90, "stddev": 30}},
        "load": {"rate": 200, "requests": 20},
    }
    shapes = []
    for seed in (1, 1, 2):
        run = rig.run("--url", server.url, *SHORT, "--seed", seed, spec=spec)
        start = run.summary["run"]["started_at"]
        shapes.append([(round((r["due"] - start) * 1e6), r["input_tokens"]) for r in run.records])
    assert shapes[0] == shapes[1] != shapes[2]
    assert len({request.text[:40] for request in server.log}) == 60


def test_given_text_is_marked_unless_the_cache_may_have_it(rig, server):
    flags = ["--url", server.url, *SHORT, "--requests", 3, "--prompt", '¿Qué "tal"?']
    rig.run(*flags)
    rig.run(*flags, "--cache", "full")
    texts = [request.text for request in server.log]
    assert len(set(texts[:3])) == 3
    assert all(text.endswith('] ¿Qué "tal"?') for text in texts[:3])
    assert texts[3:] == ['¿Qué "tal"?'] * 3


def test_flags_override_the_spec_and_extra_fields_merge(rig, server):
    spec = {
        "target": {"url": "http://localhost:1", "headers": {"x-team": "old"}},
        "output": {"exact": True},
        "load": {"duration": "1h"},
    }
    extra = '{"temperature": 0.7, "stream_options": null}'
    flags = ["--url", server.url, "--requests", 1, "--header", "X-Team: new", "--extra-body", extra]
    rig.run(*flags, *SHORT, spec=spec)
    (request,) = server.log
    assert request.headers.get_all("X-Team") == ["new"]
    assert (request.body["temperature"], request.body["ignore_eos"]) == (0.7, True)
    assert "stream_options" not in request.body


def test_warmup_is_on_top_and_kept_out_of_the_statistics(rig, server):
    run = rig.run("--url", server.url, *SHORT, "--warmup", 3, "--requests", 5)
    assert [record["warmup"] for record in run.records] == [True] * 3 + [False] * 5
    assert run.summary["all"]["requests"] == run.summary["all"]["ttft_ms"]["count"] == 5


def test_requests_in_flight_at_the_end_finish_but_add_no_throughput(rig, server):
    server.ttft = 0.7
    flags = ["--concurrency", 2, "--duration", "1s", "--no-preflight"]
    totals = rig.run("--url", server.url, *SHORT, *flags).summary["all"]
    assert (totals["ok"], totals["requests_per_s"], totals["output_tokens_per_s"]) == (4, 2, 8)


def test_an_overloaded_server_misses_its_slo_though_a_cap_keeps_ttft_low(rig, server):
    server.ttft = 0.1
    flags = ["--url", server.url, *SHORT, "--concurrency", 2, "--slo", "ttft p95 < 900ms"]
    assert rig.run(*flags, "--requests", 6).summary["slo"][0]["met"]
    run = rig.run(*flags, "--rate", 100, "--arrival", "constant", "--duration", "2s", status=3)
    totals = run.summary["all"]
    assert totals["ttft_ms"]["p95"] < 900 < totals["ttft_from_due_ms"]["p95"]
    assert totals["requests"] + totals["unsent"] == 200
    assert (run.summary["slo"][0]["value"], run.summary["slo"][0]["met"]) == (None, False)
    assert "MISSED" in run.out


def test_a_token_limit_holds_preflights_included(rig, server):
    spec = {"limits": {"tokens": 5000}, "load": {"concurrency": 3, "duration": "1m"}}
    run = rig.run("--url", server.url, *SHORT, spec=spec, status=4)
    assert (
        4000
        < sum(request.input_tokens + request.output_tokens for request in server.requests)
        <= 5000
    )
    assert "token limit" in run.summary["run"]["reason"]


def test_a_limit_is_not_reached_by_reservations_alone_nor_dilutes_throughput(rig, server):
    def answer_briefly(_, request):
        request.body["max_tokens"] = 2
        time.sleep(3 if len(server.log) == 5 else 0)

    server.behaviour = answer_briefly
    spec = {"limits": {"tokens": 20_000}, "load": {"concurrency": 8, "duration": "1m"}}
    flags = ["--url", server.url, "--output-tokens", 3000, "--prompt-tokens", 200, "--no-preflight"]
    run = rig.run(*flags, spec=spec, status=4)
    assert 13_000 < sum(v.input_tokens + v.output_tokens for v in server.requests) <= 20_000
    lasted = run.summary["agents"][0]["ended_after_s"]
    assert run.summary["all"]["requests_per_s"] == pytest.approx(len(run.records) / lasted, rel=0.2)


def test_users_who_hang_from_the_warmup_on_miss_the_slo(rig, server):
    server.behaviour = lambda *_: len(server.log) == 1 and time.sleep(3)
    flags = ["--concurrency", 2, "--warmup", "0.5s", "--duration", "1s", "--timeout", "2s"]
    run = rig.run("--url", server.url, *SHORT, *flags, "--slo", "ttft max < 1.9s", status=3)
    assert run.summary["all"]["errors"] == {"timeout": 1}


def test_a_generator_that_stood_still_says_so(rig, server):
    run = rig.start_run("--url", server.url, *SHORT, "--duration", "2s")
    wait_until(lambda: server.log)
    with frozen(run.popen.pid):
        time.sleep(1.2)  # a stall shows as its length, less up to 100 ms
    assert "stood still for 1" in run.wait().out


def test_cost_is_reported_and_limited(rig, server):
    target = {"url": server.url, "price": {"input": 1000, "output": 2000}}
    run = rig.run(
        *SHORT, "--no-preflight", spec={"target": target, "limits": {"cost": 2}}, status=4
    )
    assert run.summary["all"]["cost"] == pytest.approx(3 * (0.519 + 0.008))


def test_an_interrupt_keeps_and_prints_what_was_measured(rig, server):
    server.behaviour = lambda *_: len(server.log) > 5 and time.sleep(20)
    run = rig.start_run("--url", server.url, *SHORT, "--duration", "1h")
    wait_until(lambda: len(server.log) == 6)
    run.popen.send_signal(signal.SIGINT)
    run.wait(4, seconds=10)
    assert [record["status"] for record in run.records] == ["ok"] * 5 + ["cancelled"]
    assert run.summary["all"]["errors"] == {}
    assert ["TTFT", "5"] in [line.split()[:2] for line in run.out.splitlines()]
    assert "incomplete" in rig.ttfleet("runs").out


def test_a_report_can_be_made_again_in_every_format(rig, server):
    run = rig.run("--url", server.url, *SHORT, "--requests", 3, "--name", "first")
    rig.run("--url", server.url, *SHORT, "--requests", 1)
    assert rig.ttfleet("report", "first@last").out == run.out
    assert rig.stored_summary(1) == run.summary
    assert rig.stored_records(1) == run.records
    rows = list(csv.DictReader(io.StringIO(rig.ttfleet("report", 1, "--format", "csv").out)))
    assert [float(row["ttft_ms"]) for row in rows] == [r["ttft_ms"] for r in run.records]
    assert rig.stored_summary()["run"]["id"] == 2
    assert "no run '9'" in rig.ttfleet("report", 9, status=2).err


def test_a_terminal_gets_a_live_view_and_a_pipe_plain_lines(rig, server):
    flags = ["--url", server.url, *SHORT, "--duration"]
    piped = rig.start_run(*flags, "5.5s")
    screen, terminal = pty.openpty()
    command = list(map(str, [TTFLEET, "run", *flags, "1s"]))
    environment = {**rig.environment, "TERM": "xterm"}
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment, check=True)
    drawn = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    for part in ("\x1b[J", "left", "in flight", "failed", "TTFT p50"):
        assert part in drawn
    assert "in flight" in piped.wait().err
    assert "\x1b" not in piped.err


def test_check_prints_the_plan_and_sends_nothing(rig, server):
    spec = (
        f"target: {{url: '{server.url}', price: {{input: 2, output: 10}}}}\nregions: {{a: 3, b: 1}}"
    )
    flags = ["--rate", 10, "--arrival", "constant", "--duration", "100s", "--prompt-tokens", 1000]
    text = rig.ttfleet("check", rig.write("spec.yaml", spec), *flags).out
    assert "1,000 requests, about 1,000,000 in and at most 256,000 out" in text
    assert "up to 4.56" in text
    assert "a 75%, b 25%" in text
    assert server.connections == []


def test_the_demo_shows_three_simulated_regions_in_100_columns(rig):
    demo = rig.ttfleet("demo")
    regions = rig.stored_summary()["regions"]
    medians = [
        regions[f"sim-{name}"]["ttft_ms"]["p50"] for name in ("us-east", "eu-west", "ap-south")
    ]
    assert medians == sorted(medians)
    assert demo.out.split("\n\n")[0].splitlines()[-1].startswith("SIMULATED")
    assert max(map(len, demo.out.splitlines())) <= 100


def test_the_simulator_queues_prefills_caches_slows_and_misbehaves(rig):
    def measure(simulator_flags, *flags):
        url = rig.simulator("--ttft", "1ms", *simulator_flags.split())
        return rig.run("--url", url, "--output-tokens", 6, "--no-preflight", *flags).records

    def median(records, key):
        return percentile([record[key] for record in records], 50)

    crowd = ["--concurrency", 4, "--requests", 8]
    assert median(measure("--slots 1 --itl 40ms", *crowd), "ttft_ms") > 500
    assert median(measure("--itl 20ms --slowdown 100%", *crowd), "tpot_ms") > 60
    text = ["--prompt", "word " * 1000, "--cache", "full", "--requests", 2]
    cold, warm = measure("--prefill 500ms", *text)
    assert (cold["cached_tokens"], warm["cached_tokens"]) == (0, 992)
    assert cold["ttft_ms"] > 500 > warm["ttft_ms"]
    assert median(measure("--stalls 100% --stall 300ms", *crowd), "itl_max_ms") > 250
    failing = measure("--errors 50%", "--rate", 200, "--requests", 40)
    assert {record["http_status"] for record in failing} == {200, 503}
