"""The preflight opens the connections that the load needs, with requests that cost no tokens."""

import socket
import threading

import pytest

from mock_llm_server import Handler
from serve_process import spec_for

USERS = 70  # more than one of libcurl's multi handles takes


def answer_other_methods(server, options=(204, {}), get=(200, {})):
    """Each is a status and headers, or a function of the handler. Gives a log of the requests."""
    log = []

    def respond(handler, response):
        log.append((handler.command, handler.headers["Authorization"]))
        if callable(response):
            response(handler)
        else:
            handler.reply(response[0], "", response[1])

    class OtherMethods(Handler):
        def do_OPTIONS(self):
            respond(self, options)

        def do_GET(self):
            respond(self, get)

    server.RequestHandlerClass = OtherMethods
    return log


def hold_until_all_have_come(server, count):
    """So that no user can take over another's connection."""
    barrier = threading.Barrier(count)

    def behave(handler, request):
        if not request.id.startswith("preflight"):
            barrier.wait(30)

    server.behaviour = behave


def run_users(rig, server, users, *flags, **target):
    hold_until_all_have_come(server, users)
    load = ["--concurrency", users, "--requests", users, "--api-key-env", "KEY", *flags]
    spec = spec_for(server, target=target)
    records = rig.run(*load, spec=spec, env={"KEY": "secret-key"}).records
    assert [record["status"] for record in records] == ["ok"] * users
    return [record for record in records if not record["reused"]]


@pytest.mark.parametrize("scheme", ["server", "https_server"])
def test_every_user_finds_an_open_connection(rig, request, certificate, scheme):
    server = request.getfixturevalue(scheme)
    log = answer_other_methods(server)
    assert run_users(rig, server, USERS, ca_file=str(certificate)) == []
    assert log == [("OPTIONS", None)] * (USERS - 1)
    assert len(server.connections) == USERS


def close_without_saying(handler):
    """Corked, so that the close leaves with the answer however busy the machine is."""
    handler.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
    handler.reply(405, "")
    handler.connection.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    "options", [(401, {}), (501, {}), (405, {"Connection": "close"}), close_without_saying]
)
def test_the_list_of_models_serves_where_options_does_not(rig, server, options):
    log = answer_other_methods(server, options)
    assert run_users(rig, server, 5) == []
    assert log == [("OPTIONS", None), *[("GET", "Bearer secret-key")] * 4]


@pytest.mark.parametrize(
    ("options", "get", "methods"),
    [
        ((429, {}), (200, {}), ["OPTIONS"]),
        ((204, {"X-RateLimit-Remaining-Minute": 59}), (200, {}), ["OPTIONS"]),
        ((501, {}), (200, {"x-ratelimit-remaining-requests": 59}), ["OPTIONS", "GET"]),
        ((403, {}), (403, {}), ["OPTIONS", "GET"]),
        ((501, {}), lambda handler: handler.reply(200, "x" * 100_000), ["OPTIONS", "GET"]),
    ],
)
def test_it_stops_at_a_trial_that_is_counted_refused_or_dear(rig, server, options, get, methods):
    log = answer_other_methods(server, options, get)
    assert len(run_users(rig, server, 8)) >= 5
    assert [method for method, _ in log] == methods


@pytest.mark.parametrize("workers", [1, 3])
def test_a_quota_that_counts_in_silence_stops_it_early_and_is_reported(rig, server, workers):
    log = answer_other_methods(
        server, lambda handler: handler.reply(429 if len(log) > 8 else 204, "")
    )
    load = ["--concurrency", 100, "--requests", 100, "--workers", workers]
    run = rig.run(*load, spec=spec_for(server))
    assert 9 <= len(log) <= 20
    assert "preflight_warning" in run.findings
    assert "met a quota" in " ".join(run.out.split())


def test_a_server_that_never_answers_a_trial_still_gets_its_run(rig, server):
    log = answer_other_methods(server, lambda handler: handler.rfile.read(1))
    assert len(run_users(rig, server, 3, timeout="2s")) == 2
    assert len(log) == 1
    texts = [finding["text"] for finding in rig.stored_summary()["findings"]]
    assert any("were not all answered" in text for text in texts)


@pytest.mark.parametrize("flags", [["--no-preflight"], ["--connection", "fresh"]])
def test_none_is_opened_without_a_preflight_or_without_reuse(rig, server, flags):
    log = answer_other_methods(server)
    assert len(run_users(rig, server, 4, *flags)) == 4
    assert log == []


def test_it_can_be_turned_off(rig, server):
    log = answer_other_methods(server)
    assert len(run_users(rig, server, 4, preconnect=False)) == 3
    assert log == []


def test_a_count_of_requests_bounds_the_pool(rig, server):
    log = answer_other_methods(server)
    rig.run("--concurrency", 50, "--requests", 3, spec=spec_for(server))
    assert len(log) == 2


def test_an_open_loop_gets_as_many_as_its_rate_and_its_answers_need(rig, server):
    log = answer_other_methods(server)
    server.ttft = 0.3
    load = ["--rate", 50, "--arrival", "constant", "--requests", 100]
    records = rig.run(*load, spec=spec_for(server)).records
    assert sum(record["reused"] for record in records) >= 90
    assert 29 <= len(log) <= 99


def test_an_owners_limit_on_the_rate_leaves_the_pool_closed(rig, server):
    log = answer_other_methods(server)
    rig.agent("eu", "--max-rate", 1000)
    rig.coordinate(1, "--concurrency", 4, "--requests", 4, spec=spec_for(server)).wait()
    assert log == []
