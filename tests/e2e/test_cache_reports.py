"""What reports say of conversations and the prefix cache."""

import json
import random

import pytest

from processes import fetch, free_port, outside_file, program, wait_until

FAST = ["--ttft", "1ms", "--itl", "1ms", "--prefill", "1ms"]


def findings_of(summary):
    return {finding["code"]: finding["text"] for finding in summary["findings"]}


def words_of(text):
    return " ".join(text.split())


def write_trace(rig, name, lengths):
    """A WEKA conversation whose prompts have these numbers of blocks, and only grow."""
    requests = [
        {"t": 0, "type": "s", "in": 64 * blocks, "out": 2, "hash_ids": list(range(1, blocks + 1))}
        for blocks in lengths
    ]
    conversation = {"id": name, "block_size": 64, "hash_id_scope": "local", "requests": requests}
    (rig.folder / "traces").mkdir(exist_ok=True)
    rig.write(f"traces/{name}.json", json.dumps(conversation))
    return str(rig.folder / "traces")


def test_cache_expires_brackets_the_simulators_lifetime(rig, page):
    url = rig.simulator(*FAST, "--cache-lifetime", "3s")
    prompt = {"tokens": 200, "prefix": {"tokens": 1000}, "turns": 2, "think_time": ["0s", "4s"]}
    load = {"concurrency": 24, "requests": 48}
    run = rig.run("--url", url, spec={"prompt": prompt, "output": {"tokens": 2}, "load": load})

    idle = run.summary["idle"]
    assert idle["expiry"]["kept_s"] <= 3 < idle["expiry"]["forgotten_s"]
    assert idle["expiry"]["after"]["hits"] == 0
    assert not idle["expiry"]["goes_by_ttft"]
    assert sum(row["judged"] for row in idle["rows"]) == 24
    assert (idle["rows"][0]["hit_share"], idle["rows"][-1]["hit_share"]) == (1, 0)
    whole = run.summary["conversations"]["all"]
    assert (whole["began"], whole["completed"], whole["requests"]["mean"]) == (24, 24, 2)
    assert whole["duration_s"]["max"] >= whole["waiting_s"]["min"] + 4

    finding = findings_of(run.summary)["cache_expires"]
    for report in (run.out, rig.ttfleet("report", "--format", "md").out):
        assert finding in words_of(report)
        assert "By idle time" in report
        assert "24 of 24 conversations completed" in words_of(report)
    from_file = rig.stored_summary(rig.write("records.jsonl", run.read("jsonl")))
    assert findings_of(from_file)["cache_expires"] == finding

    html = rig.write("report.html", rig.ttfleet("report", "--format", "html").out)
    for width in (400, 1200):
        page.open(html, width)
    assert page.table("Conversations")["local"]["completed"] == "24"
    assert page.table("By idle time")[idle["rows"][-1]["name"]]["hits"] == "0%"
    assert page.table("Prefix cache")["local"]["requests"] == "24"
    assert {"Cache hits by idle time", "TTFT by idle time"} <= set(page.charts)


def test_a_replay_names_the_conversation_that_outgrows_the_context(rig, page):
    write_trace(rig, "fits", range(2, 62))
    folder = write_trace(rig, "outgrows", [10, 20, 100, 101])
    url = rig.simulator(*FAST, "--context-length", 5000)
    run = rig.run("--url", url, spec={"load": {"trace": folder, "concurrency": 2}})

    whole = run.summary["conversations"]["regions"]["local"]
    assert [whole[key] for key in ("began", "completed", "failed", "cut_off")] == [2, 1, 1, 0]
    assert whole["tokens_out"]["mean"] == 120
    overflow = run.summary["context_exceeded"]
    assert (overflow["conversations"], overflow["shortest"][0]["input_tokens"]) == (1, 6400)
    findings = findings_of(run.summary)
    assert "outgrows at turn 3 (6,400 tokens)" in findings["context_exceeded"]
    assert not {"cache_expires", "cache_hits", "prompt_truncated", "outage"} & set(findings)
    cache = run.summary["prefix_cache"]["all"]
    assert cache["cacheable_share"] > 0.9
    assert cache["cached_share"] == pytest.approx(cache["cacheable_share"], abs=0.02)

    assert "turns" not in run.summary
    ranges = {name: group["requests"] for name, group in run.summary["turn_ranges"].items()}
    assert ranges == {
        "1": 2,
        "2": 2,
        "3-5": 4,
        "6-10": 5,
        "11-20": 10,
        "21-30": 10,
        "31-50": 20,
        "51-75": 10,
    }
    request = rig.ttfleet("report", "--request", run.summary["failed"][0]["request_id"]).out
    assert "Turn 3 of 4, conversation 1, replaying outgrows, idle for" in words_of(request)
    assert "1,280 cacheable" in request
    page.open(rig.write("report.html", rig.ttfleet("report", "--format", "html").out))
    assert "One failed request fails its conversation" in page.card("Conversations").text


def test_a_single_request_that_is_too_long_is_explained(rig):
    url = rig.simulator(*FAST, "--context-length", 1000)
    flags = ["--prompt-tokens", 990, "--output-tokens", 20, "--requests", 1, "--no-preflight"]
    run = rig.run("--url", url, "--model", "ttfleet-sim", *flags, status=1)
    assert "1 of 1 requests did not fit" in findings_of(run.summary)["context_exceeded"]
    assert not {"conversations", "prefix_cache", "idle", "turn_ranges"} & set(run.summary)


def test_llama_servers_refusal_is_recognized(rig):
    port = free_port()
    model = outside_file("models/tiny-gpt2.gguf")
    flags = "-a m --host 127.0.0.1 -t 1 -c 2048 -np 1 --offline --no-ui"
    rig.start(program("llama-server"), "-m", model, "--port", port, *flags.split())
    wait_until(lambda: fetch(f"http://127.0.0.1:{port}/health"))
    load = {"trace": write_trace(rig, "outgrows", [8, 16, 64]), "concurrency": 1}
    summary = rig.run("--url", f"http://127.0.0.1:{port}", spec={"load": load}).summary
    assert "outgrows at turn 3" in findings_of(summary)["context_exceeded"]
    cache = summary["prefix_cache"]["all"]
    assert cache["cached_share"] == pytest.approx(cache["cacheable_share"], abs=0.05)


def agent_records(pause_of, lifetime_s):
    """Of a server that has a cache, and reports no cached tokens. Conversations never overlap."""
    generator = random.Random(1)
    now_s = 1_700_000_000
    for conversation in range(30):
        for turn in range(1, 13):
            pause_s = pause_of(conversation + turn) if turn > 1 else 0
            tokens = 20_000 + 500 * turn + 1000 * conversation
            cacheable = tokens - 500 if turn > 1 else 0
            uncached = tokens - cacheable if pause_s < lifetime_s else tokens
            ttft_ms = (50 + uncached / 20) * generator.uniform(1, 1.1)
            now_s += pause_s + 4
            yield {
                "request_id": f"{conversation}-{turn}",
                "region": "eu",
                "target": "default",
                "status": "ok",
                "due": now_s,
                "start": now_s,
                "ttft_ms": round(ttft_ms, 3),
                "e2e_ms": 4000,
                "conversation": conversation,
                "conversation_requests": 12,
                "turn": turn,
                "idle_ms": 1000 * pause_s if turn > 1 else None,
                "input_tokens": tokens,
                "output_tokens": 100,
                "cacheable_tokens": cacheable,
            }


@pytest.mark.parametrize("lifetime_s", [300, 9999])
def test_a_cache_that_the_server_does_not_report_misleads_no_finding(rig, lifetime_s):
    records = agent_records(lambda index: [1, 240, 360][index % 3], lifetime_s)
    file = rig.write("records.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    summary = rig.stored_summary(file)
    assert summary["prefix_cache"]["all"]["cached_share"] is None
    assert [row["hit_share"] for row in summary["idle"]["rows"]] == [None] * 3
    parts = summary["all"]["ttft_breakdown"]
    assert (parts["prefill_ms"], parts["unknown_reason"]) == (None, "unreported_cache")
    findings = findings_of(summary)
    assert not {"cold_start", "queueing", "prefill_dominates"} & set(findings)
    if lifetime_s == 300:
        assert "between 4m and 6m" in findings["cache_expires"]
        assert "goes by TTFT" in findings["cache_expires"]
    else:
        assert "cache_expires" not in findings


def test_refusals_of_long_prompts_make_no_outage(rig):
    records = list(agent_records(lambda index: 60, 9999))
    refusal = {"status": "http", "http_status": 400, "ttft_ms": None, "e2e_ms": None}

    def outages_with(message):
        for record in records[100:110]:
            record.update(refusal, error=message, failed_after_ms=5)
        file = rig.write("records.jsonl", "".join(json.dumps(record) + "\n" for record in records))
        return rig.stored_summary(file)["all"]["outages"]["count"]

    assert outages_with("the model is not loaded") == 1
    assert outages_with("prompt is too long: 213462 tokens > 200000 maximum") == 0
