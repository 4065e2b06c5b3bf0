"""Traces of recorded conversations, as a server sees them. Pauses are checked as lower bounds."""

import gzip
import importlib
import itertools
import json
import os
import threading
from pathlib import Path

import pytest

from processes import outside_file
from serve_process import Serve
from test_real_servers import llama_counts

BLOCK = 64
NO_PREFLIGHT = ["--model", "m", "--no-preflight"]


@pytest.fixture
def bench(monkeypatch):
    """Imports a module of tests/bench."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "bench")
    return importlib.import_module


def call(out, ids, t=0, think=0):
    """Its output limit names it at the server."""
    lengths = {"in": BLOCK * len(ids) + 20, "out": out, "hash_ids": list(ids)}
    return {"t": t, "type": "s", **lengths, "api_time": 0.1, "think_time": think}


def session(name, *requests):
    return {"id": name, "block_size": BLOCK, "hash_id_scope": "local", "requests": requests}


def three_turns(name, first_out=1):
    """The last drops a part of the history."""
    ids = ([1, 2, 3, 4], [1, 2, 3, 4, 5, 6], [1, 2, 7])
    return session(name, *(call(first_out + turn, ids[turn], t=turn) for turn in range(3)))


def write_lines(rig, name, rows):
    return rig.write(name, "".join(f"{json.dumps(row)}\n" for row in rows))


def by_limit(server):
    return {request.body["max_tokens"]: request for request in server.log}


def shared_words(first, second):
    return len(os.path.commonprefix([first.text.split(), second.text.split()]))


def shown(process):
    return " ".join(process.out.split())


def test_subagents_run_beside_each_other_and_the_parent_waits_for_both(rig, server):
    both_are_there = threading.Barrier(2, timeout=30)

    def hold_first_requests_of_subagents(_, request):
        if request.body["max_tokens"] in (2, 4):
            both_are_there.wait()

    server.behaviour = hold_first_requests_of_subagents
    first = [call(2, [10, 11]), call(3, [10, 11, 12], t=0.4, think=0.3)]
    trace = session(
        "s",
        call(1, [1, 2, 3]),
        {"type": "subagent", "t": 0.2, "requests": first},
        {"type": "subagent", "t": 0.2, "requests": [call(4, [10, 20])]},
        call(5, [1, 2, 3, 4], t=0.9, think=0.8),
    )
    file = rig.write("s.json", json.dumps(trace, indent=2))
    run = rig.run("--url", server.url, *NO_PREFLIGHT, "--trace", file)

    got = by_limit(server)
    assert run.summary["all"]["ok"] == len(server.log) == 5
    for earlier, later, pause in ((1, 2, 0.1), (1, 4, 0.1), (2, 3, 0.3), (3, 5, 0.2), (4, 5, 0.2)):
        assert got[later].arrived >= got[earlier].first_token + pause
    for first, second, blocks in ((1, 5, 3), (2, 3, 2), (2, 4, 1), (1, 2, 0)):
        assert abs(shared_words(got[first], got[second]) - blocks * BLOCK) < BLOCK


def test_each_replay_has_its_own_text_and_drops_history_where_the_trace_does(rig, server):
    file = rig.write("s.json", json.dumps(three_turns("s")))
    rig.run("--url", server.url, *NO_PREFLIGHT, "--trace", file, "--requests", 6)

    assert [request.body["max_tokens"] for request in server.log] == [1, 2, 3, 1, 2, 3]
    for replay in (server.log[:3], server.log[3:]):
        assert [len(request.text.split()) for request in replay] == [276, 404, 212]
        assert abs(shared_words(replay[0], replay[1]) - 4 * BLOCK) < BLOCK
        assert abs(shared_words(replay[1], replay[2]) - 2 * BLOCK) < BLOCK
    assert shared_words(server.log[0], server.log[3]) < 4


def test_each_conversation_of_a_folder_stays_on_one_agent(rig, server):
    (rig.folder / "corpus").mkdir()
    rig.write("corpus/LICENSE", "Some terms.")
    for number in range(6):
        text = json.dumps(three_turns(f"s{number}", first_out=3 * number + 1))
        rig.write(f"corpus/{number}.json.gz", gzip.compress(text.encode()))
    for region in ("eu", "us", "asia"):
        rig.agent(region)
    flags = ["--url", server.url, *NO_PREFLIGHT, "--trace", "corpus/", "--concurrency", 3]
    run = rig.coordinate(3, *flags).wait()

    got = by_limit(server)
    assert sorted(request.body["max_tokens"] for request in server.log) == list(range(1, 19))
    region_of = {record["request_id"]: record["region"] for record in run.records}
    for first in range(1, 19, 3):
        assert len({region_of[got[out].id] for out in range(first, first + 3)}) == 1
    assert set(region_of.values()) == {"eu", "us", "asia"}
    assert shared_words(got[1], got[4]) < 4
    assert "3 conversations at once for one pass over its 6 conversations" in shown(run)
    assert "corpus: WEKA; conversations: 6; requests: 18" in shown(run)
    assert "passed over, as no WEKA trace: LICENSE" in shown(run)


def test_tracelab_sessions_have_their_pauses_and_cached_prefixes(rig, server):
    def round_of(name, index, total, prefix, out, sent, answered):
        events = [
            {"event_type": kind, "timestamp": f"2026-06-01T05:00:{second:06.3f}Z"}
            for kind, second in (("tool_result", sent), ("text", answered))
        ]
        lengths = {"input_tokens_total": total, "prefix_tokens": prefix, "output_tokens": out}
        return {"session_id": name, "round_index": index, **lengths, "timing_events": events}

    rows = [
        round_of("a", 0, 700, 0, 1, 0, 5),
        round_of("b", 0, 300, 0, 4, 1, 2),
        round_of("a", 1, 900, 690, 2, 5.2, 9),
        round_of("a", 2, 500, 200, 3, 59, 59.5),
    ]
    file = write_lines(rig, "rounds.jsonl", rows)
    trace = ["--trace", file, "--set", "load.trace.max_idle=300ms"]
    run = rig.run("--url", server.url, *NO_PREFLIGHT, *trace)

    got = by_limit(server)
    assert [request.body["max_tokens"] for request in server.log] == [1, 2, 3, 4]
    assert [len(request.text.split()) for request in server.log] == [700, 900, 500, 300]
    assert got[2].arrived >= got[1].first_token + 0.2
    assert got[3].arrived >= got[2].first_token + 0.3
    assert abs(shared_words(got[1], got[2]) - 690) < BLOCK
    assert abs(shared_words(got[2], got[3]) - 200) < BLOCK
    assert "pauses cut to `max_idle`: 1" in shown(run)


def test_bailian_chats_keep_their_times_and_wait_for_their_parents(rig, server):
    def chat(number, parent, time, ids):
        lengths = {"input_length": 16 * len(ids), "output_length": number, "hash_ids": ids}
        return {"chat_id": number, "parent_chat_id": parent, "timestamp": time, **lengths}

    server.ttft = 0.2
    rows = [
        chat(1, -1, 0, [1, 2, 3, 4]),
        chat(2, 1, 0.01, [1, 2, 3, 4, 5, 6]),
        chat(3, 1, 0.02, [1, 2, 3, 4, 7]),
        chat(4, -1, 0.7, [1, 2, 8]),
    ]
    run = rig.run("--url", server.url, *NO_PREFLIGHT, "--trace", write_lines(rig, "b.jsonl", rows))

    got = by_limit(server)
    assert min(got[2].arrived, got[3].arrived) > got[1].first_token
    due = {record["request_id"]: record["due"] for record in run.records}
    assert due[got[4].id] - due[got[1].id] == pytest.approx(0.7, abs=0.001)
    for first, second, blocks in ((1, 2, 4), (2, 3, 4), (1, 4, 2)):
        assert abs(shared_words(got[first], got[second]) - 16 * blocks) < 16


TOOLS = [{"type": "function", "function": {"name": "ls", "parameters": {"type": "object"}}}]
TOOL_CALL = {"id": "c1", "type": "function", "function": {"name": "ls", "arguments": "{}"}}
RESULT = {"tool_call_id": "c1", "content": "main.c"}
MLPERF_TURNS = [
    {"role": "user", "content": "Fix the build.", "system": "Be brief.", "tools": TOOLS},
    {"role": "assistant", "tool_calls": [TOOL_CALL]},
    {"role": "tool", "tool_results": [RESULT], "delay_seconds": 0.2},
    {"role": "assistant", "content": "It is fixed."},
]


def write_mlperf(rig):
    numbered = enumerate(MLPERF_TURNS, start=1)
    rows = [{"conversation_id": "fix", "turn": number, **turn} for number, turn in numbered]
    return write_lines(rig, "agentic.jsonl", rows)


def test_mlperf_conversations_send_their_own_messages_and_tools(rig, server):
    flags = ["--trace", write_mlperf(rig), "--output-tokens", 2, "--requests", 3]
    rig.run("--url", server.url, *NO_PREFLIGHT, *flags)

    first, second, replayed = server.log
    system, user = first.body["messages"]
    assert "Be brief." in system["content"]
    assert "Fix the build." in user["content"]
    assert second.body["messages"] == [
        system,
        user,
        {"role": "assistant", "content": None, "tool_calls": [TOOL_CALL]},
        {"role": "tool", **RESULT},
    ]
    assert first.body["tools"] == second.body["tools"] == TOOLS
    assert second.arrived >= first.first_token + 0.2
    assert replayed.body["messages"] != first.body["messages"]


def test_what_a_trace_or_its_target_cannot_do_is_refused_before_the_start(rig, server):
    weka = ["--trace", rig.write("s.json", json.dumps(three_turns("s")))]
    rows = ["--trace", rig.write("rows.csv", "timestamp,input_tokens,output_tokens\n0.5,9,9\n")]
    search = ["--find-capacity", "--slo", "errors < 1%"]
    middle = ["--set", "load.trace.start=middle"]
    for folder in ("empty", "cut"):
        (rig.folder / folder).mkdir()
    rig.write("cut/1.json", json.dumps(three_turns("s"), indent=1)[:200])
    for flags, message in (
        (["--trace", write_mlperf(rig), "--api", "completions"], "conversation fix in agentic"),
        (["--trace", write_mlperf(rig), "--prompt-tokens", 9], "own messages are sent"),
        (["--trace", "empty"], "empty: this folder has no WEKA trace"),
        (["--trace", "cut"], "cut/1.json:"),
        ([*weka, "--turns", 2], "a trace gives each request's whole prompt"),
        ([*weka, "--set", "prompt.think_time=1s"], "the trace gives the pauses"),
        ([*weka, *middle, "--rate", 1], "goes with a `concurrency`"),
        ([*rows, *middle], "goes with a trace of conversations"),
        ([*weka, *search], "give each step a `duration`"),
        ([*weka, *search, "--rate", 1, "--duration", 1], "needs a closed loop"),
        ([*rows, *search], "this trace gives the arrivals"),
    ):
        assert message in rig.run("--url", server.url, *flags, status=2).err
    assert server.requests == []


@pytest.mark.parametrize("has_trace", [True, False])
def test_the_search_finds_the_highest_concurrency(rig, server, has_trace):
    """The server refuses the steps above three users. A pipe can be read only once."""
    steps = []

    def refuse_in_large_steps(handler, request):
        run_id = request.id.partition("-")[0]
        if run_id not in steps:
            steps.append(run_id)
        if steps.index(run_id) != 1:
            return False
        handler.reply(503, "busy")
        return True

    server.behaviour = refuse_in_large_steps
    flags = ["--sweep", "concurrency", "--prompt-tokens", 20, "--output-tokens", 2]
    if has_trace:
        os.mkfifo(rig.folder / "pipe")
        text = json.dumps(three_turns("s"))
        threading.Thread(target=rig.write, args=("pipe", text), daemon=True).start()
        flags = ["--trace", "pipe"]
    search = ["--find-capacity", "--slo", "errors < 1%", "--concurrency", 2, "--duration", 1]
    run = rig.run("--url", server.url, *NO_PREFLIGHT, *flags, *search)

    sweep = run.summary["sweep"]
    assert sweep["parameter"] == "concurrency"
    assert [step["value"] for step in sweep["steps"]] == [2, 3, 4]
    assert (sweep["capacity"]["offered"], sweep["capacity"]["fails_at"]) == (3, 4)
    assert sweep["capacity"]["rate"] == sweep["steps"][1]["all"]["requests_per_s"]
    assert "a concurrency of 3 meets the SLOs in every region" in run.summary["verdict"]["text"]


def test_a_sweep_replays_the_trace_at_each_concurrency(rig, server):
    file = write_lines(rig, "s.jsonl", [three_turns("a"), three_turns("b")])
    run = rig.run("--url", server.url, *NO_PREFLIGHT, "--trace", file, "--sweep", "concurrency=1,2")
    steps = run.summary["sweep"]["steps"]
    assert [(step["value"], step["all"]["ok"]) for step in steps] == [(1, 6), (2, 6)]
    openings = [request for request in server.log if request.body["max_tokens"] == 1]
    assert all(shared_words(*pair) < 4 for pair in itertools.combinations(openings, 2))


@pytest.mark.parametrize(
    ("name", "reader", "count"),
    [("weka", "read_weka", 39), ("tracelab/round_trace.jsonl", "read_tracelab", 19)],
)
def test_a_published_sample_replays_as_it_was_recorded(bench, name, reader, count):
    accuracy, trace = bench("replay_accuracy"), outside_file(f"samples/{name}")
    requests = getattr(accuracy, reader)(trace)
    figures = accuracy.replay(trace, requests, speed=200, max_idle_s=10, core=None)
    assert figures["requests"] == count
    assert bench("run").faults_of(figures) == []
    assert figures["prefix_error_max_blocks"] <= 1
    assert figures["length_error_max_tokens"] == 0


def test_the_benchmarks_made_up_corpus_is_read_whole(rig, bench):
    bench("agentic_corpus").write_corpus(rig.folder / "corpus", 5)
    sessions = [json.loads(path.read_text()) for path in (rig.folder / "corpus").iterdir()]
    tokens = sum(request["in"] for each in sessions for request in each["requests"])
    assert f"about {tokens:,} in" in shown(rig.ttfleet("check", "--url", "x", "--trace", "corpus"))


def test_llama_server_caches_what_an_agentic_replay_shares(rig, llama):
    file = rig.write("s.json", json.dumps(three_turns("s")))
    run = rig.run("--url", llama, "--trace", file, "--no-preflight")
    totals = run.summary["all"]["total_tokens"]
    assert [totals["input"] - totals["cached"], totals["output"]] == llama_counts(llama)
    cached = [record["cached_tokens"] for record in run.records]
    assert cached == pytest.approx([0, 4 * BLOCK, 2 * BLOCK], abs=BLOCK)


@pytest.mark.compatibility
def test_a_released_agent_refuses_conversations(rig, old, server):
    old.agent("eu")
    file = rig.write("s.json", json.dumps(three_turns("s")))
    run = rig.coordinate(1, "--url", server.url, "--trace", file).wait(status=1)
    assert "the run needs" in run.err
    assert server.requests == []


def test_a_folder_reaches_serve(rig, server):
    (rig.folder / "corpus").mkdir()
    rig.write("corpus/a.json", json.dumps(three_turns("a")))
    rig.write("corpus/b.json", json.dumps(three_turns("b", first_out=4)))
    serve = Serve(rig)
    rig.agent("eu")
    flags = ["--url", server.url, *NO_PREFLIGHT, "--trace", "corpus", "--agents", 1]
    run = rig.run("--on", serve.url, *flags)
    assert [request.body["max_tokens"] for request in server.log] == [1, 2, 3, 4, 5, 6]
    assert "corpus: WEKA; conversations: 2" in shown(run)
