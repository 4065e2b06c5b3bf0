"""Bad answers: a server that gives garbage only when busy, and a healthy one that stays silent."""

import csv
import io
import json
import threading
import time

import pytest

from processes import outside_file
from test_hosted_streams import API_OF_CALL, events_of, true_status

CHECKS = ["--check", "json", "--check", "repetition"]
LOOP = "I must look it up again. " * 20


def answer(handler, *deltas, reason="stop"):
    handler.begin_stream()
    for delta in deltas:
        handler.event({"choices": [{"delta": delta}]})
    usage = {"prompt_tokens": 1000, "completion_tokens": len(deltas)}
    handler.event({"choices": [{"finish_reason": reason}], "usage": usage})
    handler.chunk("data: [DONE]\n\n")
    handler.chunk("")
    return True


def call(handler, *pieces):
    first = {"index": 0, "id": "a", "function": {"name": "find"}}
    rest = ({"index": 0, "function": {"arguments": piece}} for piece in pieces)
    deltas = ({"tool_calls": [part]} for part in (first, *rest))
    return answer(handler, {"reasoning_content": "Look it up."}, *deltas, reason="tool_calls")


class BatchingServer:
    """Answers the requests of 30 ms together, and breaks their calls if they are too many."""

    def __init__(self, most):
        self.most = most
        self.batch = None
        self.lock = threading.Lock()
        self.broken = set()

    def close(self, batch):
        with self.lock:
            self.batch = None
        batch["closed"].set()

    def __call__(self, handler, request):
        with self.lock:
            if not self.batch:
                self.batch = {"size": 0, "closed": threading.Event()}
                threading.Timer(0.03, self.close, [self.batch]).start()
            batch = self.batch
            batch["size"] += 1
        batch["closed"].wait()
        if batch["size"] <= self.most:
            return call(handler, '{"port":', '"Dover"}')
        self.broken.add(request.id)
        return call(handler, '{"port":', '"Dov}')


def findings_of(summary):
    codes = ("bad_answers", "nothing_checked", "check_unused")
    return {item["code"]: item["text"] for item in summary["findings"] if item["code"] in codes}


def words(text):
    return " ".join(text.split())


def test_garbage_that_comes_only_when_busy_is_found_and_misses_the_slo(rig, server):
    server.behaviour = busy = BatchingServer(most=2)
    spec = {
        "name": "ferry",
        "target": {"url": server.url, "model": "m"},
        "load": {"stages": [{"concurrency": users, "duration": "1.5s"} for users in (2, 12)]},
        "slo": ["bad_answers < 1%"],
        "capture": "slowest",
    }
    run = rig.run(*CHECKS, "--workers", 2, spec=spec, status=3)
    answered = [record for record in run.records if record["status"] == "ok"]
    bad = [record["request_id"] for record in answered if record["check"] == "json"]
    assert set(bad) == busy.broken & {record["request_id"] for record in answered}
    assert run.summary["all"]["bad_answers"] == {
        "checked": len(answered),
        "count": len(bad),
        "share": pytest.approx(len(bad) / len(answered)),
        "by_check": {"json": len(bad)},
        "checked_by_check": {"json": len(answered), "repetition": len(answered) - len(bad)},
    }
    assert run.summary["verdict"]["status"] == "missed"
    assert run.summary["all"]["goodput_per_s"] < run.summary["all"]["requests_per_s"] / 2

    text = findings_of(run.summary)["bad_answers"]
    assert "The share grows with the requests in flight" in text
    assert "The share grows with the stage's concurrency" in text
    first = run.summary["bad"][0]["request_id"]
    assert f"--request {first}`" in text
    for request_id in (first, bad[len(bad) // 2]):
        shown = rig.ttfleet("report", "last", "--request", request_id).out
        assert '{"port":"Dov}' in shown
        assert "the check json" in words(shown)

    history = ["history", "ferry", "--metric", "bad_answers", "--format"]
    (row,) = json.loads(rig.ttfleet(*history, "json").out)["rows"]
    assert row["all"]["count"] == len(answered)
    assert row["all"]["value"] == pytest.approx(100 * len(bad) / len(answered), abs=0.01)
    assert "Bad answers (%)" in rig.ttfleet(*history, "md").out.replace("\\", "")


def test_a_sweep_says_that_the_share_grows_over_its_steps(rig, server):
    server.behaviour = BatchingServer(most=2)
    flags = ["--url", server.url, "--model", "m", "--requests", 40, "--sweep", "concurrency=2,20"]
    run = rig.run(*flags, *CHECKS)
    (text,) = [item["text"] for item in run.summary["findings"] if item["code"] == "bad_answers"]
    assert "Of 80 checked answers" in text
    assert "The share grows with concurrency: 0 of 40 at 2 " in text


def test_without_an_slo_bad_answers_pass_but_the_verdict_names_them(rig, server):
    server.behaviour = lambda handler, _: answer(handler, {"content": LOOP}, reason="length")
    run = rig.run("--url", server.url, "--model", "m", "--requests", 5, *CHECKS)
    assert run.summary["verdict"]["text"] == "5 of 5 requests succeeded, but 5 had a bad answer."
    text = findings_of(run.summary)["bad_answers"]
    assert "all with runaway repetition. The load hardly varied" in text


def test_fast_garbage_is_not_called_better_than_slow_answers(rig, server):
    def answer_slowly(handler, _):
        time.sleep(0.2)
        return answer(handler, {"content": "Dover"})

    flags = ["--url", server.url, "--model", "m", "--no-preflight", *CHECKS]
    flags += ["--requests", 100, "--concurrency", 20]
    server.behaviour = answer_slowly
    rig.run(*flags, "--name", "good")
    server.behaviour = lambda handler, _: answer(handler, {"content": LOOP})
    rig.run(*flags, "--name", "garbage")
    said = words(rig.ttfleet("compare", "good@last", "garbage@last").out)
    assert "100% of the second run's checked answers were bad" in said
    assert "garbage (run 2) is better" not in said


def test_a_gate_bounds_the_rise_of_bad_answers(rig, server):
    flags = ["--url", server.url, "--model", "m", "--no-preflight", "--requests", 10]
    for name, loops in [("good", []), ("worse", [LOOP, LOOP])]:
        server.behaviour = lambda handler, _, loops=loops: answer(
            handler, {"content": loops.pop() if loops else "Dover"}
        )
        rig.run(*flags, *CHECKS, "--name", name)
    rig.run(*flags, "--name", "unchecked")

    def judge(name, allowed, status):
        rule = ["--fail-over", f"bad_answers {allowed}%", "--format", "json"]
        compared = rig.ttfleet("compare", "good@last", f"{name}@last", *rule, status=status)
        (gate,) = json.loads(compared.out)["gates"]
        return gate

    failed = judge("worse", 19, status=3)
    assert (failed["before"], failed["after"], failed["passed"]) == (0, 20, False)
    assert judge("worse", 20, status=0)["passed"]
    assert judge("unchecked", 100, status=3)["reason"] == "unchecked (run 3) has no checked answer"

    compared = rig.ttfleet("compare", "good@last", "worse@last", "--format", "json")
    (result,) = json.loads(compared.out)["answers"]
    assert result["text"].endswith("Of the checked answers of worse (run 2), 20% were bad.")


def test_a_gate_does_not_pass_because_a_check_was_dropped(rig, server):
    server.behaviour = lambda handler, _: answer(handler, {"content": "Dover"})
    target = {"url": server.url, "extra_body": {"response_format": {"type": "json_object"}}}
    for check in ("json", "repetition"):
        rig.run("--requests", 3, "--check", check, spec={"target": target})
    said = words(rig.ttfleet("compare", 1, 2, "--fail-over", "bad_answers 1%", status=3).out)
    assert "the checks differ: `json` applied to no answer of" in said


def test_a_target_that_gives_garbage_is_not_ranked(rig, server, other_server):
    server.behaviour = lambda handler, _: answer(handler, {"content": "Dover"})
    other_server.behaviour = lambda handler, _: answer(handler, {"content": LOOP})
    targets = [{"name": "good", "url": server.url}, {"name": "junk", "url": other_server.url}]
    verdict = rig.run("--requests", 4, *CHECKS, spec={"targets": targets}).summary["verdict"]
    assert verdict["ranking"]["unranked"] == [{"name": "junk", "reason": "garbage"}]
    assert "junk is not ranked, since over 5% of its checked answers" in verdict["text"]


def test_a_healthy_server_stays_silent(rig, server):
    server.behaviour = BatchingServer(most=100)
    flags = ["--url", server.url, "--model", "m", "--requests", 40, "--concurrency", 10]
    run = rig.run(*flags, *CHECKS, "--slo", "bad_answers < 1% every 1s")
    assert findings_of(run.summary) == {}
    assert "0 bad of 40 checked answers" in run.out
    assert run.summary["all"]["goodput_per_s"] == run.summary["all"]["requests_per_s"]

    unchecked = rig.run(*flags)
    assert unchecked.summary["all"]["bad_answers"]["share"] is None
    assert {record["checked"] for record in unchecked.records} == {None}


def test_a_run_that_could_check_nothing_does_not_pass(rig, server):
    server.behaviour = lambda handler, _: answer(handler, {"content": LOOP}, reason="length")
    spec = {
        "target": {"url": server.url, "extra_body": {"response_format": {"type": "json_object"}}},
        "output": {"exact": True},
        "slo": ["bad_answers < 1%"],
    }
    run = rig.run(*CHECKS, "--requests", 3, spec=spec, status=3)
    assert run.summary["all"]["bad_answers"]["share"] is None
    assert list(findings_of(run.summary)) == ["nothing_checked"]
    assert "no answer could be checked" in run.summary["verdict"]["text"]
    assert "repetition is not checked under output.exact" in words(run.out)


def test_a_check_that_applied_to_no_answer_or_to_few_is_named(rig, server):
    flags = ["--url", server.url, "--model", "m", "--requests", 10, "--no-preflight", *CHECKS]
    server.behaviour = lambda handler, _: answer(handler, {"content": "Dover"})
    run = rig.run(*flags)
    assert {record["checks"] for record in run.records} == {"repetition"}
    assert "0 bad of 10 checked answers; json applied to none of them" in words(run.out)
    assert "No answer was checked for `json`" in findings_of(run.summary)["check_unused"]

    broken_calls = ['{"port":']
    server.behaviour = lambda handler, _: (
        call(handler, broken_calls.pop(), '"Dov}')
        if broken_calls
        else answer(handler, {"content": "Dover"})
    )
    run = rig.run(*flags)
    assert run.summary["all"]["bad_answers"]["checked_by_check"] == {"json": 1, "repetition": 9}
    (text,) = findings_of(run.summary).values()
    assert "`json` applied to only 1, and 1 (100.0%) of those failed it." in text


def checks_by_prompt(rig, server, prompt):
    """The server repeats what it was last told."""
    server.requests.clear()
    server.behaviour = lambda handler, request: answer(
        handler, {"content": request.body["messages"][-1]["content"]}
    )
    spec = {"target": {"url": server.url, "model": "m"}, "prompt": {"cache": "full", **prompt}}
    run = rig.run("--requests", 12, spec=spec)
    assert not any("expect" in json.dumps(request.body) for request in server.requests)
    said = {request.id: request.body["messages"][-1]["content"] for request in server.log}
    return {
        said[record["request_id"]]: (record["check"] or "passed") if record["checked"] else None
        for record in run.records
    }


def test_each_turn_is_checked_for_its_own_expected_texts(rig, server):
    rows = [
        {"prompt": "a 42", "expect": 42},
        {"prompt": "b c", "expect": ["b", "x"]},
        {"prompt": "d"},
        {"turns": [{"text": "e", "expect": "x"}, {"text": "f"}, {"text": "g"}], "expect": "g"},
        {"messages": [{"role": "user", "content": "h", "expect": "x"}]},
        {"session_id": 1, "text_input": "i"},
        {"session_id": 1, "text_input": "j", "expect": "j"},
    ]
    path = rig.write("prompts.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    assert checks_by_prompt(rig, server, {"file": str(path)}) == {
        "a 42": "passed",
        "b c": "expect",
        "d": None,
        "e": "expect",
        "f": None,
        "g": "passed",
        "h": "expect",
        "i": None,
        "j": "passed",
    }

    table = io.StringIO()
    csv.writer(table).writerows([("prompt", "gold"), ("k l", '["k", "l"]'), ("m", "n"), ("o", "")])
    prompt = {"file": str(rig.write("table.csv", table.getvalue())), "fields": {"expect": "gold"}}
    assert checks_by_prompt(rig, server, prompt) == {"k l": "passed", "m": "expect", "o": None}


def test_tool_calls_reach_the_next_turn_from_every_worker(rig, server):
    server.behaviour = BatchingServer(most=100)
    flags = ["--url", server.url, "--model", "m", "--requests", 8, "--concurrency", 4]
    rig.run(*flags, "--set", "prompt.turns=2", "--workers", 2)
    later = [request.body["messages"] for request in server.log if request.body["messages"][1:]]
    function = {"name": "find", "arguments": '{"port":"Dover"}'}
    wanted = [{"id": "a", "type": "function", "function": function}]
    assert later
    assert all(messages[1]["tool_calls"] == wanted for messages in later)
    assert all(messages[1]["reasoning_content"] == "Look it up." for messages in later)


def test_no_recorded_answer_of_a_hosted_api_is_called_bad(rig, server):
    by_api = {}
    for path in sorted(outside_file("samples/hosted-streams").glob("*/*.sse")):
        text = path.read_bytes().decode()
        if true_status(events_of(text)) == "ok":
            by_api.setdefault(API_OF_CALL[path.name.split(".")[-3]], []).append(text)
    with_calls = 0
    for api, texts in by_api.items():
        flags = ["--url", f"127.0.0.1:{server.port}", "--api", api, "--model", "m"]
        for check in ("repetition", "json"):
            left = list(texts)

            def replay(handler, _, left=left):
                handler.reply(200, left.pop(), {"Content-Type": "text/event-stream"})
                return True

            server.behaviour = replay
            run = rig.run(*flags, "--requests", len(texts), "--no-preflight", "--check", check)
            counts = run.summary["all"]["bad_answers"]
            assert counts["count"] == 0
            assert check == "json" or counts["checked"] == len(texts)
        with_calls += counts["checked"]
    assert with_calls >= 7
