"""Wrong calls and servers that misbehave: each gets its cause, and nothing leaks or is lost."""

import csv
import io
import itertools
import sqlite3
import time

import pytest

from processes import free_port

TOKEN = 'data: {"choices": [{"delta": {"content": "word"}}]}\n\n'
ONE = ["--model", "m", "--output-tokens", 4, "--requests", 1, "--no-preflight"]


def refusing(status, message, headers=None):
    def behaviour(handler, _):
        handler.reply(status, {"error": {"message": message}}, headers)
        return True

    return behaviour


@pytest.mark.parametrize(
    ("status", "message", "advice"),
    [(401, "bad key", "--api-key-env"), (404, "no such model", "--model"), (307, "moved", "--url")],
)
def test_the_preflight_fails_with_the_servers_own_words(rig, server, status, message, advice):
    server.behaviour = refusing(status, message, {"Location": "/elsewhere"})
    run = rig.run("--url", server.url, status=1)
    assert f"HTTP {status}: {message}" in run.err
    assert advice in run.err
    assert len(server.requests) == 1
    assert (run.summary["run"]["state"], run.records) == ("failed", [])


def test_a_closed_port_fails_the_preflight_and_without_one_is_recorded(rig):
    url = f"127.0.0.1:{free_port()}"
    assert "connect" in rig.run("--url", url, status=1).err
    run = rig.run("--url", url, *ONE, status=1)
    assert run.summary["all"]["errors"] == {"connect": 1}


def test_a_server_with_several_models_must_be_told_which(rig, server):
    server.models = ["small", "large"]
    assert "--model: small, large" in rig.run("--url", server.url, status=1).err


def test_a_model_that_only_thinks_is_told_to_get_more_tokens(rig, server):
    def think_for_100_tokens(handler, request):
        limit = request.body["max_tokens"]
        if limit > 100:
            return False
        usage = {
            "completion_tokens": limit,
            "completion_tokens_details": {"reasoning_tokens": limit},
        }
        handler.reply(
            200, {"choices": [{"message": {}, "finish_reason": "length"}], "usage": usage}
        )
        return True

    server.behaviour = think_for_100_tokens
    flags = ["--url", server.url, "--requests", 1, "--output-tokens"]
    assert "raise --output-tokens" in rig.run(*flags, 64, status=1).err
    assert rig.run(*flags, 128).summary["all"]["ok"] == 1


def test_a_request_on_a_dying_connection_is_not_sent_twice(rig, server):
    def hang_up_on_the_second(handler, _):
        handler.close_connection = len(server.log) == 2
        return handler.close_connection

    server.behaviour = hang_up_on_the_second
    run = rig.run("--url", server.url, "--output-tokens", 2, "--requests", 3)
    assert [record["status"] for record in run.records] == ["ok", "truncated", "ok"]
    assert [record["request_id"] for record in run.records] == [
        request.id for request in server.log
    ]


def test_a_server_that_closes_after_each_answer_unannounced_fails_no_request(rig, server):
    def close_soon(handler, request):
        handler.generate(request)
        time.sleep(0.003)
        handler.close_connection = True
        return True

    server.behaviour = close_soon
    run = rig.run("--url", server.url, "--output-tokens", 2, "--requests", 30)
    assert (run.summary["all"]["ok"], run.summary["all"]["new_connections"]) == (30, 30)


def test_a_user_pauses_after_a_failure_as_the_server_says(rig, server):
    server.behaviour = refusing(429, "slow down", {"Retry-After": 2})
    run = rig.run("--url", server.url, "--requests", 2, "--no-preflight", status=1)
    assert server.log[1].arrived - server.log[0].arrived >= 2
    assert "2 from local: slow down" in run.out


@pytest.mark.parametrize(
    ("pieces", "status"),
    [
        (lambda: (time.sleep(0.05) or ": ping\n" for _ in range(100)), "timeout"),
        (lambda: itertools.repeat("x" * 65536, 200), "malformed"),
        (lambda: (time.sleep(0.05) or byte for byte in TOKEN * 9), "timeout"),
        (lambda: itertools.repeat(TOKEN * 100, 10**6), "timeout"),
    ],
)
def test_an_answer_that_never_ends_costs_one_request(rig, server, pieces, status):
    def go_on(handler, _):
        handler.begin_stream()
        for piece in pieces():
            handler.chunk(piece)
        return True

    server.behaviour = go_on
    run = rig.run("--url", server.url, *ONE, "--timeout", "2s", status=1)
    assert [record["status"] for record in run.records] == [status]


def test_trailers_that_never_end_are_cut_off(rig, server):
    def go_on(handler, _):
        handler.begin_stream()
        handler.chunk(TOKEN)
        handler.wfile.write(b"0\r\n" + b"X-More: %s\r\n" % (b"x" * 1000) * 5000)
        return True

    server.behaviour = go_on
    [record] = rig.run("--url", server.url, *ONE, "--timeout", "9s", status=1).records
    assert (record["status"], "256 KiB of headers" in record["error"]) == ("truncated", True)


def test_a_server_that_leaves_the_body_open_holds_nobody_up(rig, server):
    def never_close(handler, _):
        handler.begin_stream()
        handler.chunk('data: {"choices":[{"delta":{"content":"a"}}]}\n\ndata: [DONE]\n\n')
        return True

    server.behaviour = never_close
    run = rig.start_run("--url", server.url, "--requests", 200).wait(seconds=9)
    assert run.summary["all"]["ok"] == 200
    assert "tokens_estimated" in run.findings


def test_too_many_errors_stop_the_run(rig, server):
    server.behaviour = lambda *both: len(server.log) > 3 and refusing(500, "down")(*both)
    spec = {"limits": {"errors": "50%", "errors_for": "1s"}, "load": {"rate": 40, "duration": "1m"}}
    run = rig.run("--url", server.url, "--output-tokens", 2, spec=spec, status=4)
    assert "error limit" in run.err
    assert len(run.records) == len(server.log) < 400


def test_keys_reach_no_file_even_when_the_server_echoes_them(rig, server):
    def echo(handler, request):
        told = f"{request.headers['Authorization']} {request.headers['X-Team']} {request.path}"
        return refusing(401, "x" * 280 + told + told)(handler, request)

    server.behaviour = echo
    flags = [
        "--url",
        f"{server.url}?key=hush-query",
        "--api-key-env",
        "KEY",
        "--header",
        "X-Team: ${TEAM}",
    ]
    environment = {"KEY": "hush-key-0123456789-0123456789-0123456789", "TEAM": "hush-team"}
    rig.run(*flags, env=environment, status=1)
    rig.run(*flags, *ONE, env=environment, status=1)
    rig.run("--url", server.url, "--api-key-env", "hush-pasted-key", status=2)
    assert server.log[0].headers["Authorization"] == f"Bearer {environment['KEY']}"
    assert server.log[0].headers["X-Team"] == "hush-team"
    files = [path for path in rig.folder.rglob("*") if path.is_file()]
    assert rig.store in files
    assert [path for path in files if b"hush" in path.read_bytes()] == []


def test_a_servers_text_stays_text(rig, server):
    server.behaviour = refusing(500, '=cmd|"x",\x1b]0;owned\x07\r\nnext\u202e')
    run = rig.run("--url", server.url, *ONE, status=1)
    assert not set(run.out + run.err) & set("\x1b\x07\r\u202e")
    (row,) = csv.DictReader(io.StringIO(rig.ttfleet("report", "--format", "csv").out))
    assert row["error"] == '\'=cmd|"x", ]0;owned next'


def test_a_load_past_the_open_file_limit_is_refused_and_a_soft_limit_is_raised(rig, server):
    flags = ["--url", server.url, "--output-tokens", 2, "--concurrency", 150, "--requests", 150]
    run = rig.run(*flags, under=["prlimit", "--nofile=128:128"], status=1)
    assert "128 open files" in run.err
    assert server.connections == []
    assert rig.run(*flags, under=["prlimit", "--nofile=128:1024"]).summary["all"]["ok"] == 150


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run", "--url"),
        ("rnu", "did you mean 'run'"),
        ("run --url localhost:1 --concurency 2", "did you mean --concurrency"),
        ("run --url localhost:1 --rate 10x", "--rate: '10x' is not a number"),
        ("run --url localhost:1 --rate 1 --rate 2", "given twice"),
        ("run --url localhost:1 --duration 1s --requests 1", "not both"),
        ("run --url localhost:1 --api-key-env UNSET_VARIABLE", "UNSET_VARIABLE is not set"),
        ("run --url localhost:1 --json missing/summary.json", "cannot write missing/summary.json"),
        ("run --url localhost:1 --db x.db --records x.db", "would destroy the store"),
        ("run --url localhost:1 --agents 2", "--listen"),
        ("run missing.yaml", "cannot read missing.yaml"),
    ],
)
def test_a_wrong_call_exits_with_2_and_stores_nothing(rig, words, message):
    assert message in rig.ttfleet(*words.split(), status=2).err
    assert not rig.store.exists()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE theirs (x)", "another program's database"),
        ("PRAGMA application_id = 0x54544654; PRAGMA user_version = 99", "newer ttfleet"),
    ],
)
def test_a_database_that_is_not_ours_to_write_is_left_alone(rig, server, script, message):
    path = rig.folder / "other.db"
    sqlite3.connect(path).executescript(script).connection.close()
    before = path.read_bytes()
    assert message in rig.run("--url", server.url, "--db", path, status=1).err
    assert path.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_spec_as_windows_saves_it_means_the_same(rig, server, encoding):
    text = f"target:\r\n  url: {server.url}\r\nprompt:\r\n  text: Año €\r\n  cache: full\r\n"
    rig.run(rig.write("spec.yaml", text.encode(encoding)), *ONE)
    assert server.log[0].text == "Año €"


def test_a_refused_list_of_models_gives_the_cause_without_the_key(rig, server):
    server.model_list_error = {"error": {"message": "sk-secret-123456 has expired"}}
    key = {"KEY": "sk-secret-123456"}
    run = rig.run("--url", server.url, "--api-key-env", "KEY", env=key, status=1)
    assert "HTTP 401" in run.err
    assert "has expired" in run.err
    assert "sk-secret" not in run.err + run.out
