"""Embeddings and rerank: what is sent, what counts as an answer, and what the reports show."""

import json
import re
import time

import pytest

from mock_llm_server import Handler
from processes import fetch, free_port, outside_file, program, wait_until
from serve_process import Serve

SPECIAL_TOKENS = 2
ABOUT_GENERATION = re.compile(r"TTFT|TPOT|\bITL\b|first token|output tokens|tokens/s per user")


def count_tokens(texts):
    return sum(len(text.split()) + SPECIAL_TOKENS for text in texts)


def embed(handler, request):
    texts = request.body["input"]
    request.input_tokens = count_tokens(texts)
    data = [{"index": index, "embedding": [0.5, -1e-3, 2]} for index in range(len(texts))]
    handler.reply(200, {"data": data, "usage": {"prompt_tokens": request.input_tokens}})
    return True


def rank(handler, request):
    count = request.body.get("top_n") or len(request.body["documents"])
    results = [{"index": index, "relevance_score": -0.5} for index in range(count)]
    handler.reply(200, {"results": results})
    return True


@pytest.fixture
def embedder(server):
    server.behaviour = embed
    return f"{server.url}/embeddings"


def test_each_request_has_its_own_texts_and_a_record_without_tokens_out(rig, server, embedder):
    spec = {"target": {"url": embedder, "price": {"input": 2}}}
    flags = ["--documents", 5, "--prompt-tokens", 100, "--requests", 6]
    run = rig.run(*flags, spec=spec)

    texts = [text for request in server.log for text in request.body["input"]]
    assert len(set(texts)) == len(texts) == 30
    assert {len(text.split()) for text in texts} == {100 - SPECIAL_TOKENS}
    assert {request.path for request in server.log} == {"/v1/embeddings"}
    assert {tuple(request.body) for request in server.log} == {("model", "input")}
    for record in run.records:
        assert (record["status"], record["inputs"], record["input_tokens"]) == ("ok", 5, 500)
        assert record["e2e_ms"] > 0
        unknown = ("ttft_ms", "tpot_ms", "itl_max_ms", "output_tokens", "asked_output_tokens")
        assert [record[key] for key in unknown] == [None] * len(unknown)

    group = run.summary["all"]
    assert group["inputs_per_s"] == pytest.approx(5 * group["requests_per_s"])
    assert group["input_tokens_per_s"] == pytest.approx(500 * group["requests_per_s"], rel=1e-3)
    assert (group["output_tokens_per_s"], group["ttft_ms"]["p50"]) == (None, None)
    assert group["cost"] == pytest.approx(3000 * 2 / 1e6)
    assert group["cost_per_million_tokens"] == pytest.approx(2)
    slowest = max(record["e2e_ms"] for record in run.records)
    assert (len(run.summary["slowest"]), run.summary["slowest"][0]["e2e_ms"]) == (5, slowest)

    from_file = rig.stored_summary(f"{run.stem}.jsonl")["all"]
    assert from_file["inputs_per_s"] == pytest.approx(group["inputs_per_s"], rel=0.01)
    assert "about 3,000 in\n" in rig.ttfleet("check", f"{run.stem}.spec", *flags).out


def test_no_report_speaks_of_tokens_that_embeddings_lack(rig, embedder, page):
    spec = {"name": "rag", "target": {"url": embedder, "price": {"input": 2}}}
    flags = ["--documents", 4, "--prompt-tokens", 20, "--slo", "e2e p95 < 30s"]
    run = rig.run(*flags, "--rate", 60, "--duration", "1s", spec=spec)
    rig.run(*flags, "--rate", 60, "--duration", "1s", spec=spec)
    request_id = run.records[0]["request_id"]
    shown = {
        "inputs/s": run.out,
        "E2E from due": rig.ttfleet("report", 1, "--format", "full").out,
        "per 1M input tokens": rig.ttfleet("report", 1, "--format", "md").out,
        "4 texts": rig.ttfleet("report", 1, "--request", request_id).out,
        "E2E p50": rig.ttfleet("runs").out,
        "E2E p95": rig.ttfleet("history", "rag").out,
        "Inputs/s": rig.ttfleet("compare", 1, 2, "--fail-over", "throughput 90%").out,
    }
    for expected, text in shown.items():
        assert expected in text
        assert not ABOUT_GENERATION.search(text), text

    page.open(rig.write("run.html", rig.ttfleet("report", 1, "--format", "html").out))
    assert not ABOUT_GENERATION.search(page.text), page.text
    for title in ("E2E over time", "Inputs a second", "How long people waited for an answer"):
        assert page.series(title)
    page.open(rig.write("both.html", rig.ttfleet("compare", 1, 2, "--format", "html").out))
    assert not ABOUT_GENERATION.search(page.text), page.text
    assert page.series("E2E against load")


def test_a_sweep_ranks_targets_by_inputs_and_e2e(rig, server, other_server, embedder, page):
    other_server.behaviour = lambda handler, request: time.sleep(0.05) or embed(handler, request)
    targets = [
        {"name": "near", "url": embedder},
        {"name": "far", "url": f"{other_server.url}/embeddings"},
    ]
    flags = ["--prompt-tokens", 20, "--sweep", "concurrency=2,4", "--requests", 24]
    run = rig.run(*flags, spec={"targets": targets})
    assert re.search(r"is highest at concurrency \d: [\d,.]+ inputs/s", " ".join(run.out.split()))
    assert not ABOUT_GENERATION.search(run.out), run.out
    assert "e2e" in run.summary["verdict"]["ranking"]["faster"]
    page.open(rig.write("sweep.html", rig.ttfleet("report", "last", "--format", "html").out))
    assert not ABOUT_GENERATION.search(page.text), page.text
    assert page.series("Latency against throughput")
    compared = rig.ttfleet("compare", "last", "last").out
    assert not ABOUT_GENERATION.search(compared), compared


def test_a_run_of_embeddings_is_not_compared_with_one_of_chat(rig, other_server, embedder):
    rig.run("--url", embedder, "--requests", 1)
    rig.run("--url", other_server.url, "--requests", 1, "--output-tokens", 2)
    assert "generates text" in rig.ttfleet("compare", 1, 2, status=2).err
    assert re.search(r"TTFT p50.*\n.*E2E \d", rig.ttfleet("runs").out)


def test_an_answer_far_over_the_size_of_an_event_is_read_to_its_last_byte(rig, server):
    vector = json.dumps({"embedding": [-0.0123456789] * 3072})

    def answer(handler, request):
        handler.begin_stream()
        handler.chunk('{"data": [' + ",".join([vector] * len(request.body["input"])))
        time.sleep(0.2)
        handler.chunk("]}")
        handler.chunk("")
        return True

    server.behaviour = answer
    flags = ["--documents", 512, "--prompt-tokens", 8, "--requests", 1, "--no-preflight"]
    (record,) = rig.run("--url", f"{server.url}/embeddings", *flags).records
    assert 512 * len(vector) > 20e6
    assert (record["status"], record["inputs"], record["input_tokens"]) == ("ok", 512, None)
    assert record["e2e_ms"] >= 200


def test_a_missing_vector_fails_the_request_and_adds_no_throughput(rig, server):
    def answer(handler, request):
        handler.reply(200, {"data": [{"embedding": [1]}]})
        return True

    server.behaviour = answer
    flags = ["--documents", 3, "--requests", 2, "--concurrency", 2, "--capture", "all"]
    run = rig.run("--url", f"{server.url}/embeddings", *flags, status=1)
    assert {record["error"] for record in run.records} == {"the answer has 1 vector for 3 inputs"}
    assert run.summary["all"]["inputs_per_s"] == 0


@pytest.mark.parametrize(
    ("message", "code", "advice"),
    [
        ("Bad request", "unlike_preflight", "It may limit the size of a batch"),
        ("maximum context length", "context_exceeded", "with 150 tokens in all its texts"),
    ],
)
def test_a_refusal_that_the_preflight_did_not_meet_is_explained(rig, server, message, code, advice):
    def answer(handler, request):
        if len(request.body["input"]) == 1:
            return embed(handler, request)
        handler.reply(400, {"error": {"message": message}})
        return True

    server.behaviour = answer
    flags = ["--documents", 3, "--prompt-tokens", 50, "--requests", 1]
    run = rig.run("--url", f"{server.url}/embeddings", *flags, status=1)
    findings = {item["code"]: item["text"] for item in run.summary["findings"]}
    assert findings.keys() & {"unlike_preflight", "context_exceeded"} == {code}
    assert advice in findings[code]


def test_a_file_gives_consecutive_rows_or_whole_requests(rig, server, embedder):
    lines = rig.write("texts.txt", "one\ntwo\nthree\n")
    rig.run("--url", embedder, "--prompt-file", lines, "--documents", 2, "--requests", 2)
    sent = [[text.split("] ")[1] for text in request.body["input"]] for request in server.log]
    assert sent == [["one", "two"], ["three", "one"]]

    server.requests.clear()
    server.behaviour = rank
    rows = [{"query": "who?", "documents": ["a", {"text": "b"}]}, {"query": "why?", "texts": ["c"]}]
    path = rig.write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    flags = ["--url", f"{server.url}/rerank", "--prompt-file", path]
    run = rig.run(*flags, "--cache", "full", "--requests", 2)
    assert [request.body for request in server.log] == [
        {"model": "m", "query": "who?", "documents": ["a", "b"]},
        {"model": "m", "query": "why?", "documents": ["c"]},
    ]
    assert [record["inputs"] for record in run.records] == [2, 1]
    assert "its own list" in rig.run(*flags, "--documents", 2, status=2).err

    rig.write("rows.jsonl", '{"texts": ["a"]}\n{"texts": ["a", ""]}\n')
    assert "rows.jsonl:2: item 2" in rig.run(*flags, status=2).err


def test_a_trace_gives_the_length_that_a_requests_texts_share(rig, server, embedder):
    trace = rig.write("trace.csv", "timestamp,input_tokens\n0,90\n0.01,31\n")
    run = rig.run("--url", embedder, "--trace", trace, "--documents", 3)
    assert sorted(record["input_tokens"] for record in run.records) == [31, 90]
    assert not ABOUT_GENERATION.search(run.out), run.out


def test_rerank_takes_the_best_few_if_it_asks_for_them(rig, server):
    server.behaviour = rank
    target = {"url": f"{server.url}/reranking", "extra_body": {"top_n": 1}}
    run = rig.run("--requests", 2, spec={"target": target})
    assert [(record["status"], record["inputs"]) for record in run.records] == [("ok", 20)] * 2
    for request in server.log:
        assert request.path == "/v1/reranking"
        assert len(request.body["query"].split()) == 8
        assert {len(text.split()) for text in request.body["documents"]} == {256}


def test_the_preflight_finds_that_a_server_wants_texts(rig, server):
    """As Text Embeddings Inference does. It also lists no model, and counts in a header."""

    class WithoutModels(Handler):
        def do_GET(self):
            self.reply(404, "")

    server.RequestHandlerClass = WithoutModels

    def answer(handler, request):
        if "texts" not in request.body:
            handler.reply(422, "Failed to deserialize the JSON body: missing field `texts`")
            return True
        pairs = [f"{request.body['query']} {text}" for text in request.body["texts"]]
        scores = [{"index": index, "score": 0.1} for index in range(len(pairs))]
        handler.reply(200, scores, {"x-compute-tokens": count_tokens(pairs)})
        return True

    server.behaviour = answer
    flags = ["--documents", 3, "--prompt-tokens", 100, "--requests", 2, "--workers", 2]
    run = rig.run("--url", f"{server.url}/rerank", *flags)
    assert [record["input_tokens"] for record in run.records] == [3 * (100 + 8)] * 2
    assert {tuple(request.body) for request in server.log} == {("query", "texts")}


def test_serve_takes_a_file_of_texts_and_exports_only_their_durations(rig, embedder):
    serve = Serve(rig)
    path = rig.write("rows.jsonl", '{"documents": ["a b", "c"]}\n')
    flags = ["--prompt-file", path, "--cache", "full", "--requests", 3, "--capture", "all"]
    serve.ttfleet("run", "--url", embedder, *flags)
    (listed,) = serve.get("runs")["runs"]
    assert (listed["ttft_ms"], listed["e2e_ms"][0]["count"]) == (None, 3)

    def exported(name):
        page = serve.request("GET", "/metrics")[1]
        return sum(
            map(float, re.findall(rf"^gen_ai_client_{name}{{.*}} (\S+)", page, re.MULTILINE))
        )

    assert exported("operation_duration_seconds_count") == 3
    assert exported("token_usage_sum") == 3 * count_tokens(["a b", "c"])
    assert exported("operation_time_to_first_chunk_seconds_count") == 0
    assert exported("operation_time_per_output_chunk_seconds_sum") == 0


def test_a_token_limit_counts_every_text_and_no_output(rig, server, embedder):
    spec = {"limits": {"tokens": 3500}, "load": {"requests": 10}}
    flags = ["--url", embedder, "--documents", 10, "--prompt-tokens", 100, "--no-preflight"]
    rig.start_run(*flags, spec=spec).popen.wait(60)
    assert len(server.log) == 3


@pytest.mark.parametrize(("api", "tokens"), [("embeddings", 3 * 50), ("rerank", 3 * (50 + 8))])
def test_the_simulator_answers_both_calls(rig, api, tokens):
    flags = ["--api", api, "--documents", 3, "--prompt-tokens", 50, "--requests", 2]
    run = rig.run("--url", rig.simulator(), *flags)
    assert [(each["status"], each["input_tokens"]) for each in run.records] == [("ok", tokens)] * 2


def test_llama_servers_own_counts_are_reported_at_the_asked_length(rig):
    port = free_port()
    flags = "--host 127.0.0.1 -t 1 -c 2048 --embeddings --pooling mean --offline --no-ui"
    model = outside_file("models/tiny-gpt2.gguf")
    rig.start(program("llama-server"), "-m", model, "--port", port, *flags.split())
    wait_until(lambda: fetch(f"http://127.0.0.1:{port}/health"))
    for encoding in ("float", "base64"):
        target = {
            "url": f"http://127.0.0.1:{port}/v1/embeddings",
            "extra_body": {"encoding_format": encoding},
        }
        flags = ["--documents", 4, "--prompt-tokens", 100, "--requests", 3]
        run = rig.run(*flags, spec={"target": target})
        counts = [(record["status"], record["input_tokens"]) for record in run.records]
        assert counts == [("ok", 400)] * 3
        assert {record["token_source"] for record in run.records} == {"usage"}
