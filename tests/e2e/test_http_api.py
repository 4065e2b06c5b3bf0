"""The HTTP side of serve: who is let in, what it promises, and Prometheus."""

import json
import socket
import sqlite3
import subprocess
import urllib.parse

import pytest

from processes import TTFLEET, fetch, free_port, percentile, program, wait_until
from serve_process import Serve, spec_for


def test_a_page_from_elsewhere_cannot_start_a_run(rig, server):
    serve = Serve(rig)
    body = {"spec": spec_for(server)}
    rebound = f"pages.example:{serve.port}"
    for headers, status in [
        ({"Origin": "http://pages.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": rebound, "Origin": f"http://{rebound}"}, 403),
        ({"Host": "127.0.0.1.pages.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ]:
        assert serve.request("POST", "runs", body, headers)[0] == status
    assert serve.request("GET", "runs", headers={"Host": rebound})[0] == 403
    assert serve.get("runs")["runs"] == []
    assert serve.request("POST", "runs", body, {"Origin": serve.url})[0] == 201


def test_a_token_guards_all_but_the_pages_that_hold_no_data(rig):
    refusal = rig.ttfleet("serve", "--local-agent", "--http", f":{free_port()}", status=2).err
    assert "TTFLEET_TOKEN" in refusal
    serve = Serve(rig, token="right")
    for token in ("", "Bearer wrong", "Bearer righ", "right"):
        for path in ("agents", "runs", "schedules", "/metrics"):
            assert serve.request("GET", path, headers={"Authorization": token})[0] == 401
    for path in ("/", "/healthz", "openapi.json"):
        assert serve.request("GET", path, headers={"Authorization": ""})[0] == 200
    assert "local" in serve.ttfleet("agents").out
    assert "bearer token" in serve.ttfleet("agents", status=1, env={"TTFLEET_TOKEN": ""}).err


def test_it_serves_https(rig, certificate):
    port = free_port()
    files = ["--tls-cert", certificate, "--tls-key", certificate.with_suffix(".key")]
    token = ["--token-file", rig.write("token", "\ufeffright\r\n")]
    serve = rig.start(
        TTFLEET, "serve", "--local-agent", "--http", f"127.0.0.1:{port}", *files, *token
    )
    serve.says("listening on https://")
    client = {"TTFLEET_URL": f"https://localhost:{port}", "TTFLEET_TOKEN": "right"}
    assert "TTFLEET_CA_FILE" in rig.ttfleet("runs", status=1, env=client).err
    assert "state" in rig.ttfleet("runs", env={**client, "TTFLEET_CA_FILE": str(certificate)}).out


def test_a_damaged_store_is_not_taken_for_a_missing_run(rig, server):
    serve = Serve(rig)
    rig.run(spec=spec_for(server))
    with sqlite3.connect(rig.store) as store:
        store.execute("DROP TABLE samples")
    status, text = serve.request("GET", "runs/1/report")
    assert (status, "no such table" in text) == (500, True)


def test_bad_requests_are_refused_with_their_cause(rig, server):
    serve = Serve(rig)
    rig.run(spec=spec_for(server))
    records = urllib.parse.quote(str(rig.folder / "process1.jsonl"), safe="")
    for method, path, body, status, cause in [
        ("POST", "runs", "{", 400, "not a JSON object"),
        ("POST", "runs", {"spek": {}}, 400, "did you mean 'spec'"),
        ("POST", "runs", {"spec": "target: [1"}, 400, "spec:"),
        ("POST", "runs", '{"spec": ' + '{"a":' * 99 + "1" + "}" * 100, 400, "nested deeper"),
        ("POST", "schedules", {"spec": spec_for(server)}, 400, "when should it run"),
        ("GET", "runs?limt=1", None, 400, "no parameter 'limt'"),
        ("GET", "runs?limit=-1", None, 400, "whole number"),
        ("GET", f"runs/{records}/report", None, 404, "has no run"),
        ("GET", "runs/%ff", None, 404, "has no run"),
        ("GET", "history/run?timezone=/etc/passwd", None, 400, "IANA"),
        ("DELETE", "runs", None, 405, "DELETE"),
        ("GET", "nothing", None, 404, "no such route"),
    ]:
        got, text = serve.request(method, path, body)
        assert (got, cause in json.loads(text)["error"]) == (status, True), text
    assert serve.request("POST", "runs", headers={"Content-Length": str(500 << 20)})[0] == 413


def test_an_idle_connection_is_closed_and_holds_nobody_up(rig):
    serve = Serve(rig)
    idle = [socket.create_connection(("127.0.0.1", serve.port), timeout=60) for _ in range(20)]
    assert serve.get("/healthz")["status"] == "ok"
    for connection in idle:
        with connection:
            assert connection.recv(1) == b""


def test_a_real_prometheus_scrapes_what_the_records_hold(rig, server):
    prometheus, promtool = program("prometheus"), program("promtool")
    serve = Serve(rig, regions=["eu", "us"], token="right")
    name = 'say "hi" \\ ñ'
    server.ttft = 0.09
    flags = ["--on", serve.url, "--requests", 20, "--concurrency", 4, "--warmup", 4]
    run = rig.run(*flags, spec=spec_for(server, name=name), env={"TTFLEET_TOKEN": "right"})
    page = serve.request("GET", "/metrics")[1]
    subprocess.run([promtool, "check", "metrics"], input=page, text=True, check=True)

    job = {
        "job_name": "ttfleet",
        "scrape_interval": "1s",
        "authorization": {"credentials": "right"},
        "static_configs": [{"targets": [f"127.0.0.1:{serve.port}"]}],
    }
    settings = rig.write("prometheus.yml", json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    places = [f"--config.file={settings}", "--storage.tsdb.path=series"]
    rig.start(prometheus, *places, f"--web.listen-address={address}")

    def query(text):
        answer = fetch(f"http://{address}/api/v1/query?query={urllib.parse.quote(text)}")
        rows = json.loads(answer)["data"]["result"] if answer else []
        return {row["metric"].get("region"): float(row["value"][1]) for row in rows}

    ttft = "gen_ai_client_operation_time_to_first_chunk_seconds"
    chosen = f'test={json.dumps(name, ensure_ascii=False)},target="default"'
    assert wait_until(lambda: query(f"{ttft}_count{{{chosen}}}"), 60) == {"eu": 10, "us": 10}
    measured = [row for row in run.records if row["region"] == "eu" and not row["warmup"]]
    seconds = [row["ttft_ms"] / 1000 for row in measured]
    assert query(f"{ttft}_sum")["eu"] == pytest.approx(sum(seconds))
    assert query(f'{ttft}_bucket{{le="0.1"}}')["eu"] == sum(value <= 0.1 for value in seconds)
    median = query(f"histogram_quantile(0.5, {ttft}_bucket)")["eu"]
    assert median == pytest.approx(percentile(seconds, 50), rel=0.6)
    assert query("gen_ai_client_operation_time_per_output_chunk_seconds_count")["eu"] == 20
    assert query('gen_ai_client_token_usage_sum{gen_ai_token_type="output"}')["eu"] == 30
    assert query('ttfleet_requests_total{status="ok"}') == {"eu": 10, "us": 10}
    assert query("ttfleet_agents") == {"eu": 1, "us": 1}
