"""What agents do with conversations: scripts, think times, tool calls, and what records say."""

import collections
import json
import os
import time

import pytest

from mock_llm_server import TEMPLATE_TOKENS

BLOCK = 64


def request(start, ids, **more):
    """Its recorded answer took a tenth of a second."""
    lengths = {"in": BLOCK * len(ids) + 20, "out": 3}
    return {"t": start, "type": "s", "hash_ids": ids, "api_time": 0.1, **lengths, **more}


def write_sessions(rig, count, requests):
    (rig.folder / "sessions").mkdir()
    for number in range(count):
        session = {"id": f"s{number}", "block_size": BLOCK, "hash_id_scope": "local"}
        rig.write(f"sessions/{number}.json", json.dumps({**session, "requests": requests}))
    return rig.folder / "sessions"


def chain(count, pause=0.01):
    return [request(0.2 * n + 0.01, list(range(n + 2)), think_time=pause) for n in range(count)]


def subagent(name, ids):
    requests = [request(0.01, ids), request(0.21, [*ids, ids[-1] + 1], think_time=0.01)]
    return {"t": 0.2, "type": "subagent", "agent_id": name, "requests": requests}


def shared_tokens(one, other):
    return TEMPLATE_TOKENS + len(os.path.commonprefix([one.text.split(), other.text.split()]))


def test_a_fleet_keeps_each_conversation_on_one_agent_and_records_its_shape(rig, server):
    requests = [
        request(0.01, [1, 2, 3]),
        subagent("a", [1, 10]),
        subagent("b", [1, 20]),
        request(0.7, [1, 2, 4, 5]),
    ]
    rig.agent("eu", "--workers", 2)
    rig.agent("us")
    flags = ["--url", server.url, "--trace", write_sessions(rig, 4, requests), "--concurrency", 2]
    run = rig.coordinate(2, *flags, "--header", "X-Session-ID: {{conversation}}").wait()
    received = {request.id: request for request in server.log}
    conversations = collections.defaultdict(list)
    for record in sorted(run.records, key=lambda record: record["turn"]):
        conversations[record["conversation_name"]].append(record)
    assert sorted(conversations) == ["s0", "s1", "s2", "s3"]
    for records in conversations.values():
        sent = [received[record["request_id"]] for record in records]
        assert len({record["region"] for record in records}) == 1
        assert len({request.headers["X-Session-ID"] for request in sent}) == 1
        assert [(r["turn"], r["conversation_requests"]) for r in records] == [
            (turn, 6) for turn in range(1, 7)
        ]
        assert [r["subagent"] for r in records] == [None, 1, 1, 2, 2, None]
        assert [r["cacheable_tokens"] // BLOCK for r in records] == [0, 1, 2, 1, 2, 2]
        assert [r["idle_ms"] is None for r in records] == [True, True, False, True, False, False]
        assert all(r["input_tokens"] == r["asked_input_tokens"] for r in records)
        assert 2 * BLOCK <= shared_tokens(sent[0], sent[5]) < 3 * BLOCK
        assert sent[5].arrived > max(request.first_token for request in sent[:5])


def test_a_pass_with_a_failure_ends_and_sends_nothing_that_waited_for_it(rig, server):
    server.behaviour = lambda handler, _: len(server.log) == 2 and not handler.reply(500, "no")
    trace = write_sessions(rig, 2, chain(3))
    run = rig.run("--url", server.url, "--trace", trace, "--concurrency", 1)
    assert [(r["conversation_name"], r["turn"], r["status"] == "ok") for r in run.records] == [
        ("s0", 1, True),
        ("s0", 2, False),
        ("s1", 1, True),
        ("s1", 2, True),
        ("s1", 3, True),
    ]
    assert "are neither sent nor counted" in " ".join(rig.ttfleet("report").out.split())


def test_a_sweep_is_refused_if_one_pass_cannot_fill_a_step(rig, server):
    flags = ["--url", server.url, "--trace", write_sessions(rig, 2, chain(2))]
    refusal = rig.ttfleet("run", *flags, "--sweep", "concurrency=2,3", status=2)
    assert "a concurrency of 3 needs as many conversations, and the trace has 2" in refusal.err
    assert not server.log


def test_a_long_pause_does_not_outlast_a_timed_run(rig, server):
    trace = write_sessions(rig, 1, [request(0, [1]), request(3000.1, [1, 2], think_time=3000)])
    run = rig.run("--url", server.url, "--trace", trace, "--concurrency", 2, "--duration", "1s")
    assert [record["turn"] for record in run.records] == [1, 1]
    assert shared_tokens(*server.log) < BLOCK


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_start_in_the_middle_primes_the_cache_unmeasured_unless_that_fails(
    rig, server, is_refused
):
    if is_refused:
        server.behaviour = lambda handler, _: len(server.log) == 1 and not handler.reply(400, "no")
    load = {"trace": {"file": str(write_sessions(rig, 2, chain(8))), "start": "middle"}}
    run = rig.run("--url", server.url, "--concurrency", 1, spec={"load": load})
    first, second = run.records[:2]
    assert 3 <= first["turn"] <= 7
    assert server.log[0].body["max_tokens"] == 1
    assert first["warmup"] != is_refused
    assert run.summary["all"]["ok"] == (8 if is_refused else 16 - first["turn"])
    assert second["cacheable_tokens"] == (0 if is_refused else BLOCK * (first["turn"] + 1))


def test_the_measured_time_begins_when_every_conversation_is_primed(rig, server):
    def prime_one_slowly(_, request):
        if request.id.endswith("-p1"):
            time.sleep(1.2)

    server.behaviour = prime_one_slowly
    load = {"trace": {"file": str(write_sessions(rig, 2, chain(8))), "start": "middle"}}
    run = rig.run("--url", server.url, "--concurrency", 2, "--duration", "1s", spec={"load": load})
    measured = [record for record in run.records if not record["warmup"]]
    slow = next(request for request in server.log if request.id.endswith("-p1"))
    assert all(request.arrived > slow.first_token for request in server.log[2:])
    assert run.summary["all"]["ok"] == len(measured) == len(server.log) - 2
    assert run.summary["all"]["requests_per_s"] >= len(measured) - 2


@pytest.mark.parametrize("pauses", ["recorded", "listed"])
def test_a_lockout_counts_against_an_slo_when_pauses_vary(rig, server, pauses):
    """One of two users is sent away early, and misses the rest of the run."""

    def send_away(handler, request):
        is_fourth = request in server.log[3:4]
        return is_fourth and not handler.reply(429, "no", {"Retry-After": "60"})

    server.behaviour = send_away
    spec = {"prompt": {"think_time": ["100ms", "100ms"]}}
    if pauses == "recorded":
        spec = {"load": {"trace": str(write_sessions(rig, 1, chain(8, pause=0.1)))}}
    flags = ["--url", server.url, "--output-tokens", 1, "--concurrency", 2, "--duration", "3s"]
    run = rig.run(*flags, "--slo", "errors < 99%", spec=spec)
    # With its pauses, a user makes at most ten requests a second.
    assert 1 <= run.summary["slo"][0]["prevented"] <= 30


def test_a_token_limit_stops_a_replay(rig, server):
    flags = ["--url", server.url, "--trace", write_sessions(rig, 1, chain(30)), "--concurrency", 1]
    run = rig.run(*flags, spec={"limits": {"tokens": 12000}}, status=4)
    assert 0 < len(server.log) < 30
    assert sum(r.input_tokens + r.output_tokens for r in server.requests) <= 12000
    assert len(run.records) == len(server.log)


def test_each_listed_think_time_shows_as_idle_time_after_a_cacheable_turn(rig, server):
    prompt = {"tokens": 50, "turns": 2, "think_time": ["100ms", "400ms"]}
    load = {"concurrency": 4, "requests": 8}
    run = rig.run("--url", server.url, "--output-tokens", 2, spec={"prompt": prompt, "load": load})
    firsts = [record for record in run.records if record["turn"] == 1]
    seconds = [record for record in run.records if record["turn"] == 2]
    idle_times = sorted(record["idle_ms"] for record in seconds)
    assert all(idle >= least for idle, least in zip(idle_times, [100, 100, 400, 400], strict=True))
    answered = {r["conversation"]: 1000 * r["start"] + r["e2e_ms"] for r in firsts}
    for record in seconds:
        since_answer = 1000 * record["start"] - answered[record["conversation"]]
        assert record["idle_ms"] == pytest.approx(since_answer, abs=1)
    assert {(r["idle_ms"], r["cacheable_tokens"]) for r in firsts} == {(None, 0)}
    assert {(r["conversation_requests"], r["cacheable_tokens"]) for r in seconds} == {(2, 50)}
    assert "think times of" in rig.ttfleet("report", "--format", "full").out


def test_a_plain_trace_says_what_was_cacheable(rig, server):
    rows = [
        {"timestamp": 0, "input_length": 1100, "output_length": 1, "hash_ids": ids}
        for ids in ([1, 2, 3], [1, 4, 5], [1, 4, 6])
    ]
    trace = rig.write("trace.jsonl", "\n".join(map(json.dumps, rows)))
    run = rig.run("--url", server.url, "--trace", trace, "--concurrency", 1)
    assert [record["cacheable_tokens"] for record in run.records] == [0, 512, 1024]


def test_a_tool_call_stays_in_the_history_with_a_result_even_if_it_was_broken(rig, server):
    def call_tool(handler, _):
        if len(server.log) != 1:
            return False
        function = {"name": "look", "arguments": '{"where": '}
        call = {"index": 0, "id": "call_1", "type": "function", "function": function}
        handler.begin_stream()
        handler.event({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "length"}]})
        handler.chunk("data: [DONE]\n\n")
        handler.chunk("")
        return True

    server.behaviour = call_tool
    rig.run("--url", server.url, "--turns", 2, "--requests", 2, "--output-tokens", 2)
    messages = server.log[1].body["messages"]
    assert [m["role"] for m in messages] == ["user", "assistant", "tool", "assistant", "user"]
    (call,) = messages[1]["tool_calls"]
    assert (call["id"], call["function"]) == ("call_1", {"name": "look", "arguments": "{}"})
    assert messages[2]["tool_call_id"] == "call_1"
