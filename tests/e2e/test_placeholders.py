"""{{conversation}} and {{request_id}} in a target's headers and body."""

import json
from collections import defaultdict

import pytest

TARGET = {
    "headers": {"X-Session-ID": "{{conversation}}", "X-Trace": "id={{request_id}};"},
    "extra_body": {"prompt_cache_key": "{{conversation}}", "metadata": {"of": ["{{request_id}}"]}},
}


def run(rig, server, *flags, target=TARGET):
    flags = ["--url", f"127.0.0.1:{server.port}", "--model", "m", "--output-tokens", 3, *flags]
    return rig.run(*flags, spec={"target": target})


def names_of(server):
    return [request.headers["X-Session-ID"] for request in server.log]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_conversations_requests_have_its_name_and_no_other_has(rig, server, workers):
    flags = ["--turns", 3, "--requests", 12, "--concurrency", 2, "--warmup", 3]
    records = run(rig, server, *flags, "--workers", workers, "--prompt-tokens", 20).records
    opening_of = defaultdict(set)
    for request in server.log:
        name = request.headers["X-Session-ID"]
        assert request.body["prompt_cache_key"] == name
        assert request.headers["X-Trace"] == f"id={request.id};"
        assert request.body["metadata"] == {"of": [request.id]}
        opening_of[name].add(request.body["messages"][0]["content"])
    assert {record["request_id"] for record in records} == {request.id for request in server.log}
    assert [len(openings) for openings in opening_of.values()] == [1] * 5


def test_another_run_has_other_names_and_the_preflight_has_its_own(rig, server):
    for _ in range(2):
        run(rig, server, "--requests", 2)
    assert len(set(names_of(server))) == 4
    assert not any("{{" in str(r.headers) + json.dumps(r.body) for r in server.requests)


def test_the_rows_of_one_history_are_one_conversation(rig, server):
    first = [{"role": "user", "content": "One?"}]
    second = [*first, {"role": "assistant", "content": "Yes."}, {"role": "user", "content": "Two?"}]
    rows = [{"messages": first}, {"prompt": "Other"}, {"messages": second}]
    path = rig.write("log.jsonl", "\n".join(map(json.dumps, rows)))
    run(rig, server, "--prompt-file", path, "--requests", 3)
    names = names_of(server)
    assert names[0] == names[2] != names[1]


def test_a_body_template_has_them_and_a_prompt_keeps_its_own(rig, server):
    target = {
        "headers": TARGET["headers"],
        "body": {"id": "{{conversation}}", "prompt": "{{prompt}}"},
    }
    server.behaviour = lambda handler, request: handler.reply(200, "fine") or True
    flags = ["--prompt", "{{request_id}}", "--cache", "full", "--requests", 1]
    run(rig, server, *flags, target=target)
    assert server.log[0].body == {"id": names_of(server)[0], "prompt": "{{request_id}}"}


def test_another_tools_placeholder_is_refused(rig):
    check = rig.ttfleet("check", "--url", "gpu", "--header", "X-Session-ID: {{session}}", status=2)
    assert "{{session}} is no placeholder; write {{conversation}}" in " ".join(check.err.split())
