"""Production logs as a workload, against a server that logs what it gets."""

import base64
import gzip
import json
import os
import zlib

import pytest

from processes import outside_file
from serve_process import Serve

NINE_UTC = 1_706_691_600  # on 31 January 2024
PRIVATE = "confidential"
TOOLS = [{"type": "function", "function": {"name": f"{PRIVATE}_tool"}}]
SYSTEM = {"role": "system", "content": f"{PRIVATE} rules " * 40}
FIRST = [SYSTEM, {"role": "user", "content": f"{PRIVATE} question " * 10}]
SECOND = [
    *FIRST,
    {"role": "assistant", "content": f"{PRIVATE} answer"},
    {"role": "user", "content": f"{PRIVATE} thanks"},
]
OTHER = [SYSTEM, {"role": "user", "content": f"another {PRIVATE} matter " * 10}]


def litellm_call(seconds, session, messages, tokens, **more):
    return {
        "call_type": "acompletion",
        "trace_id": f"{PRIVATE}-{session}@example.com",
        "startTime": NINE_UTC + seconds,
        "prompt_tokens": tokens,
        "completion_tokens": 3,
        "messages": messages,
        "response": {"choices": [{"message": {"content": PRIVATE}}]},
        "model_parameters": {"tools": TOOLS},
        **more,
    }


@pytest.fixture
def litellm_log(rig):
    calls = [
        litellm_call(-600, "early", [{"role": "user", "content": PRIVATE}], 50),
        litellm_call(0.25, "b", OTHER, 420),
        litellm_call(0, "a", FIRST, 400),
        litellm_call(0.1, "a", FIRST, 400, cache_hit=True),
        litellm_call(0.2, "c", [], 9, call_type="aembedding"),
        litellm_call(3600, "a", SECOND, 440),
    ]
    return str(rig.write("litellm.jsonl", "\n".join(map(json.dumps, calls))))


def replay_of(server, path, **keys):
    trace = {"file": path, "from": "9h", "max_idle": "500ms", **keys}
    return {"target": {"url": server.url, "model": "m"}, "load": {"trace": trace}}


def in_order(run, server):
    """The records and what the server got for them, by due time."""
    records = sorted(run.records, key=lambda record: record["due"])
    served = {request.id: request for request in server.log}
    return records, [served[record["request_id"]] for record in records]


def offsets(records):
    return [record["due"] - records[0]["due"] for record in records]


def test_lengths_alone_keep_the_times_and_the_shared_prefixes(rig, server, litellm_log):
    spec = replay_of(server, litellm_log)
    records, requests = in_order(rig.run(spec=spec), server)
    assert offsets(records) == pytest.approx([0, 0.25, 0.75], abs=1e-5)
    assert [(r["input_tokens"], r["output_tokens"]) for r in records] == [
        (400, 3),
        (420, 3),
        (440, 3),
    ]
    assert records[0]["conversation"] == records[2]["conversation"] != records[1]["conversation"]
    first, other, second = (request.text.split() for request in requests)
    assert len(os.path.commonprefix([first, second])) == pytest.approx(400, abs=16)
    assert len(os.path.commonprefix([first, other])) == pytest.approx(310, abs=16)
    assert not any(PRIVATE in json.dumps(request.body) for request in server.requests)

    shown = " ".join(rig.ttfleet("report", "last").out.split())
    assert "its text is not sent (`content: true` sends it)" in shown
    assert "from 2024-01-31 09:00:00 UTC" in shown


def test_content_sends_the_real_requests_at_the_real_times(rig, server, litellm_log):
    spec = {**replay_of(server, litellm_log, content=True), "prompt": {"cache": "full"}}
    records, requests = in_order(rig.run(spec=spec), server)
    assert offsets(records) == pytest.approx([0, 0.25, 0.75], abs=1e-5)
    assert [request.body["messages"] for request in requests] == [FIRST, OTHER, SECOND]
    assert all(request.body["tools"] == TOOLS for request in requests)
    assert "random words" not in rig.ttfleet("report", "last").out
    assert [record["output_tokens"] for record in records] == [3, 3, 3]


def test_a_table_with_named_columns_sends_its_prompts(rig, server):
    rows = "at;who;question\n2024-01-31 09:00:00,0;7;Why?\n2024-01-31 09:00:00,2;7;¿Cómo?\n"
    fields = {"time": "at", "prompt": "question", "conversation": "who"}
    spec = replay_of(server, str(rig.write("day.csv", rows)), fields=fields)
    records, requests = in_order(rig.run("--output-tokens", 2, spec=spec), server)
    assert offsets(records) == pytest.approx([0, 0.2], abs=1e-5)
    assert [request.text.split()[-1] for request in requests] == ["Why?", "¿Cómo?"]
    assert records[0]["conversation"] == records[1]["conversation"]


def test_an_access_log_gives_the_arrivals(rig, server):
    line = '10.0.0.7 - - [31/Jan/2024:09:00:00 +0100] "POST /v1/messages HTTP/1.1" 200 5 "-" "a"\n'
    flags = ["--url", server.url, "--trace", rig.write("access.log", line * 2), "--speed", 5]
    assert "--prompt-tokens" in rig.ttfleet("check", *flags, status=2).err
    records, _ = in_order(rig.run(*flags, "--prompt-tokens", 30, "--output-tokens", 2), server)
    assert offsets(records) == pytest.approx([0, 0.1], abs=1e-5)
    assert [record["input_tokens"] for record in records] == [30, 30]


@pytest.mark.parametrize(("name", "count"), [("simple_chain", 3), ("parallel_requests", 5)])
def test_recorded_spans_send_their_messages(rig, server, name, count):
    server.itl = 0
    path = outside_file(f"samples/otel/{name}.json")
    spans = json.loads(path.read_text())["spans"]
    load = {"trace": {"file": str(path), "content": True}, "speed": 20}
    rig.run("--url", server.url, spec={"load": load, "prompt": {"cache": "full"}})
    logged = [json.loads(span["attributes"]["gen_ai.input.messages"]) for span in spans]
    assert len(server.log) == count
    assert all(messages in [r.body["messages"] for r in server.log] for messages in logged)


def test_what_cannot_be_replayed_is_refused_before_the_start(rig, server, litellm_log):
    def refusal(*flags, **keys):
        spec = rig.write("spec.yaml", json.dumps(replay_of(server, litellm_log, **keys)))
        return rig.ttfleet("run", spec, *flags, status=2).err

    assert "content: true" in refusal("--prompt-file", litellm_log)
    assert "2024-01-31 08:50:00 to 2024-01-31 10:00:00 UTC" in refusal(**{"from": "11h"})
    assert "tools" in refusal("--api", "completions", content=True)
    assert server.requests == []


def test_recorded_messages_are_not_sent_against_the_spec(rig, server):
    line = {"conversation_id": "a", "turn": 1, "role": "user", "content": PRIVATE}
    flags = ["--url", server.url, "--trace", rig.write("agentic.jsonl", json.dumps(line))]
    refusal = rig.ttfleet("run", *flags, "--set", "load.trace.content=false", status=2).err
    assert "only with its text" in refusal
    assert server.requests == []


@pytest.mark.parametrize(("text", "message"), [("", ": it is empty"), ('{"id": "b", "mod', ":1: ")])
def test_a_session_that_was_cut_at_its_start_is_not_passed_over(rig, server, text, message):
    (rig.folder / "corpus").mkdir()
    session = {"block_size": 64, "requests": [{"t": 0, "in": 9, "out": 2}]}
    rig.write("corpus/a.json", json.dumps(session))
    rig.write("corpus/about.json", json.dumps({"sessions": 2}))
    rig.write("corpus/b.json", text)
    refusal = rig.ttfleet("check", "--url", server.url, "--trace", "corpus", status=2).err
    assert f"corpus/b.json{message}" in refusal


def unpacked(submission):
    """A submission, with what its packed trace holds in base64 spelled out."""
    (text,) = submission["files"].values()
    opening, data = text.split("\n", 1)
    facts = base64.b64decode(opening.split()[1])
    rows = data.encode() if json.loads(facts)["is_csv"] else zlib.decompress(base64.b64decode(data))
    return json.dumps(submission).encode() + facts + rows


@pytest.mark.parametrize("content", [False, True])
def test_text_is_submitted_only_with_content(rig, server, other_server, litellm_log, content):
    submissions = []

    def refuse(handler, request):
        submissions.append(request.body)
        handler.reply(400, {"error": "only recorded"})
        return True

    other_server.behaviour = refuse
    spec = rig.write("spec.yaml", json.dumps(replay_of(server, litellm_log, content=content)))
    rig.ttfleet("run", spec, "--on", other_server.url.removesuffix("/v1"), status=2)
    (submission,) = submissions
    assert (PRIVATE.encode() in unpacked(submission)) == content
    assert b"@example.com" not in unpacked(submission)


def test_serve_replays_and_schedules_a_log_that_it_never_sees(rig, server, litellm_log):
    serve = Serve(rig, regions=["eu"])
    spec = replay_of(server, litellm_log)
    run = rig.run("--on", serve.url, "--speed", 2, spec=spec)
    records, _ = in_order(run, server)
    assert offsets(records) == pytest.approx([0, 0.125, 0.375], abs=1e-5)
    assert "a LiteLLM log" in " ".join(serve.ttfleet("report", "last").out.split())

    serve.add({**spec, "name": "day", "schedule": {"cron": "0 3 29 2 *"}})
    os.remove(litellm_log)
    assert serve.run_schedule("day")["state"] == "ran"
    assert [request.input_tokens for request in server.log] == [400, 420, 440] * 2
    kept = [path.read_bytes() for path in rig.folder.rglob("*") if path.is_file()]
    assert any(b"ttfleet-packed-trace" in content for content in kept)
    assert not any(PRIVATE.encode() in content for content in kept)


def test_a_folder_and_a_log_over_the_limit_of_a_submission_reach_serve(rig, server):
    serve = Serve(rig)
    request = {"t": 0, "type": "s", "in": 130, "out": 2, "hash_ids": [1, 2]}
    (rig.folder / "corpus").mkdir()
    for name in "ab":
        session = {"id": name, "block_size": 64, "hash_id_scope": "local", "requests": [request]}
        rig.write(f"corpus/{name}.json", json.dumps(session))
    call = json.dumps(litellm_call(0, "a", FIRST, 400))
    padded = (call + " " * (33 << 20) + "\n") * 2
    (rig.folder / "day.gz").write_bytes(gzip.compress(padded.encode(), compresslevel=1))

    flags = ["--on", serve.url, "--url", server.url, "--requests", 2]
    for path, tokens in [("corpus/", 130), ("day.gz", 400)]:
        run = rig.run(*flags, "--trace", path)
        assert [record["input_tokens"] for record in run.records] == [tokens, tokens]


@pytest.mark.compatibility
@pytest.mark.parametrize("old_side", ["serve", "client"])
def test_a_plain_trace_is_submitted_to_and_from_a_release(rig, old, server, old_side):
    serve_rig, client = (old, rig) if old_side == "serve" else (rig, old)
    rows = [
        {"timestamp": 0, "input_length": 600, "output_length": 2, "hash_ids": [1, 2]},
        {"timestamp": 201, "input_length": 700, "output_length": 3, "hash_ids": [1, 3]},
    ]
    path = rig.write("trace.jsonl", "\n".join(map(json.dumps, rows)))
    flags = ["--on", Serve(serve_rig).url, "--url", server.url, "--trace", path, "--speed", 2]
    records, requests = in_order(client.run(*flags), server)
    assert offsets(records) == pytest.approx([0, 0.1005], abs=1e-5)
    assert [(r["input_tokens"], r["output_tokens"]) for r in records] == [(600, 2), (700, 3)]
    shared = os.path.commonprefix([request.text.split() for request in requests])
    assert len(shared) == pytest.approx(512, abs=2)


@pytest.mark.compatibility
def test_an_agent_of_a_release_replays_a_log_without_conversations(rig, old, server):
    calls = [litellm_call(0, "a", FIRST, 700), litellm_call(0.1, "b", SECOND, 740)]
    path = str(rig.write("litellm.jsonl", "\n".join(map(json.dumps, calls))))
    old.agent("eu")
    run = rig.coordinate(1, spec=replay_of(server, path, block_size=512)).wait()
    _, requests = in_order(run, server)
    shared = os.path.commonprefix([request.text.split() for request in requests])
    assert len(shared) == pytest.approx(512, abs=2)
