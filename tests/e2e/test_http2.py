"""A stream that an HTTP/2 server never processed is sent again, and no other is."""

import socket
import time

import pytest

from http2_server import INTERNAL_ERROR, REFUSED_STREAM, Http2Server, answer, goaway, reset
from processes import free_port, frozen

SMALL = ["--no-preflight", "--prompt-tokens", 30, "--output-tokens", 1]
HANG_UP = None


@pytest.fixture(params=["cleartext", "tls"])
def own_certificate(request, certificate):
    return certificate if request.param == "tls" else None


@pytest.fixture
def http2(own_certificate):
    server = Http2Server(own_certificate)
    yield server
    server.stop()


def run_requests(rig, http2, count, *flags, status=0):
    spec = {"target": http2.target}
    return rig.run(*SMALL, "--requests", count, *flags, spec=spec, status=status).records


def outcomes(records):
    return [(record["status"], record["resends"]) for record in records]


def upset_one_request(http2, upset, steps_for):
    """Answers all the others. Each step is bytes to send, or HANG_UP."""

    def behaviour(connection, stream, number):
        for step in steps_for(stream) if number == upset else [answer(stream)]:
            if step is HANG_UP:
                connection.shutdown(socket.SHUT_RDWR)
            else:
                connection.sendall(step)

    http2.behaviour = behaviour


def test_a_healthy_server_gets_each_request_once_on_one_connection(rig, http2):
    records = run_requests(rig, http2, 6)
    assert outcomes(records) == [("ok", 0)] * 6
    assert [record["reused"] for record in records] == [False] + [True] * 5
    assert (len(http2.prompts), len(http2.connections)) == (6, 1)


REFUSALS = {
    "refused": lambda stream: [reset(stream, REFUSED_STREAM)],
    "goaway": lambda stream: [goaway(max(0, stream - 2))],
    "goaway and close": lambda stream: [goaway(max(0, stream - 2)), HANG_UP],
    "two goaways": lambda stream: [goaway(2**31 - 1), goaway(max(0, stream - 2))],
}


@pytest.mark.parametrize("upset", [1, 3], ids=["new", "reused"])
@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_refused_stream_is_sent_again_with_its_clock_running(rig, http2, refusal, upset):
    def refuse_slowly(stream):
        time.sleep(0.2)
        return REFUSALS[refusal](stream)

    upset_one_request(http2, upset, refuse_slowly)
    records = run_requests(rig, http2, 4)
    assert outcomes(records) == [("ok", int(number == upset)) for number in (1, 2, 3, 4)]
    assert records[upset - 1]["ttft_ms"] >= 200
    assert http2.prompts[upset - 1] == http2.prompts[upset]


FAILURES = {
    "close": lambda _: [HANG_UP],
    "reset": lambda stream: [reset(stream, INTERNAL_ERROR)],
    "reset and close": lambda stream: [reset(stream, INTERNAL_ERROR), HANG_UP],
    "goaway that includes it": lambda stream: [goaway(stream), HANG_UP],
    "goaway and reset": lambda stream: [goaway(stream) + reset(stream, INTERNAL_ERROR)],
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_stream_that_may_have_been_processed_is_not_sent_again(rig, http2, failure):
    upset_one_request(http2, 3, FAILURES[failure])
    assert outcomes(run_requests(rig, http2, 3)) == [("ok", 0), ("ok", 0), ("truncated", 0)]
    assert len(http2.prompts) == 3


def test_a_server_that_refuses_every_stream_fails_the_request(rig, http2):
    def refuse_after_the_first(connection, stream, number):
        connection.sendall(answer(stream) if number == 1 else reset(stream, REFUSED_STREAM))

    http2.behaviour = refuse_after_the_first
    records = run_requests(rig, http2, 2)
    assert outcomes(records) == [("ok", 0), ("truncated", 5)]
    assert "refused the HTTP/2 stream" in records[1]["error"]
    assert len(http2.prompts) == 7


@pytest.mark.parametrize("together", [False, True], ids=["answers apart", "answers in one write"])
def test_a_goaway_spares_the_streams_up_to_its_last_id(rig, http2, together):
    held = []

    def keep_two_of_four(connection, stream, number):
        if number not in (2, 3, 4, 5):
            connection.sendall(answer(stream))
            return
        held.append(stream)
        if number == 5:
            kept = sorted(held)[:2]
            writes = [goaway(kept[1]), *map(answer, kept)]
            for data in [b"".join(writes)] if together else writes:
                connection.sendall(data)
                time.sleep(0.05)

    http2.behaviour = keep_two_of_four
    records = run_requests(rig, http2, 5, "--rate", 5, "--arrival", "constant")
    assert sorted(outcomes(records)) == [("ok", 0)] * 3 + [("ok", 1)] * 2
    assert len(http2.prompts) == 7


def test_nginx_retires_connections_without_an_error(rig, server, own_certificate):
    port = free_port()
    target = {"url": f"http://127.0.0.1:{port}", "http": 2}
    listen = f"listen 127.0.0.1:{port} http2;"
    if own_certificate:
        target |= {"url": f"https://127.0.0.1:{port}", "ca_file": str(own_certificate)}
        listen = f"""listen 127.0.0.1:{port} ssl http2; ssl_certificate {own_certificate};
            ssl_certificate_key {own_certificate.with_suffix(".key")};"""
    proxy = f"proxy_pass http://127.0.0.1:{server.port}; proxy_buffering off;"
    rig.nginx(
        port, f"{listen} keepalive_requests 20; location / {{ {proxy} proxy_http_version 1.1; }}"
    )
    load = ["--concurrency", 16, "--requests", 600, "--prompt-tokens", 30, "--output-tokens", 3]
    records = rig.run(*load, spec={"target": target}).records
    assert {(record["status"], record["chunks"]) for record in records} == {("ok", 3)}
    assert all(record["rtt_ms"] is not None for record in records)
    assert sorted(request.id for request in server.log) == sorted(r["request_id"] for r in records)


def test_a_token_is_timed_by_its_arrival_and_not_by_a_late_read(rig, http2):
    agent = rig.agent("eu")
    waits = []

    def answer_a_frozen_agent(connection, stream, _):
        began = time.time()
        time.sleep(0.3)
        with frozen(agent.popen.pid):
            connection.sendall(answer(stream))
            waits.append(time.time() - began)
            time.sleep(1)

    http2.behaviour = answer_a_frozen_agent
    run = rig.coordinate(1, *SMALL, "--requests", 1, spec={"target": http2.target})
    [record] = run.wait().records
    after_sending_ms = record["ttft_ms"] - record["connect_ms"] - (record["tls_ms"] or 0)
    assert 300 <= after_sending_ms <= 1000 * waits[0] + 500
