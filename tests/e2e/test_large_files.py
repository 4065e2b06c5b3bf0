"""Files at the limit of what `serve` takes, and files of very many prompts.

What they cost in time and memory is measured by tests/bench/large_files.py.
"""

import json

import pytest

from processes import HEAVY_WORK_SECONDS, wait_until
from serve_process import Serve, spec_for

MIB = 2**20
LIMIT_BYTES = 64 * MIB

# JSON writes each quotation mark and tab as two bytes, so the request is far above the limit.
LINE = 'say "owl"\t"or"\t' * 4096 + "\n"


def text_of_size(size):
    whole_lines, rest = divmod(size, len(LINE))
    return LINE * whole_lines + "x" * rest


def file_spec(server, file, **more):
    return spec_for(server, **{"prompt": {"file": file}, "load": {"requests": 2}, **more})


def question_of(request):
    """Without the tag against the cache."""
    return request.body["messages"][-1]["content"].rpartition("] ")[2]


@pytest.mark.timeout(2 * HEAVY_WORK_SECONDS)
def test_serve_takes_a_file_of_just_the_limit(rig, server):
    serve = Serve(rig, regions=["eu"])
    rig.write("prompts.txt", text_of_size(LIMIT_BYTES))
    number = serve.detach(file_spec(server, "prompts.txt"), seconds=HEAVY_WORK_SECONDS)
    run = serve.ended(number, seconds=HEAVY_WORK_SECONDS)
    assert (run["state"], run["ok"]) == ("complete", 2)
    assert [question_of(request).strip() for request in server.log] == [LINE.strip()] * 2


@pytest.mark.parametrize(
    "command", [["run"], ["schedule", "add", "--every", "1h"]], ids=["run", "schedule"]
)
def test_a_client_refuses_files_past_the_limit_before_it_sends_them(rig, server, command):
    """The mock stands in for `serve`, to show that nothing is sent."""

    def refusal(name):
        spec = rig.write("spec.yaml", json.dumps(file_spec(server, name, name="large")))
        return rig.ttfleet(*command, spec, "--on", server.url, status=2).err

    rig.write("prompts.txt", text_of_size(LIMIT_BYTES + 1))
    assert "prompts.txt is larger than the limit of 64 MiB" in refusal("prompts.txt")

    names = ["a.png", "b.png", "c.png"]
    for name in names:
        rig.write(name, b"\x89PNG\r\n\x1a\n".ljust(22 * MIB))
    rows = [json.dumps({"prompt": "what is it?", "image": name}) for name in names]
    rig.write("images.jsonl", "\n".join(rows))
    assert "66.1 MiB together, more than the limit of 64 MiB" in refusal("images.jsonl")
    assert server.connections == []


@pytest.mark.parametrize("size", [LIMIT_BYTES + 1, 2 * LIMIT_BYTES], ids=["just", "far"])
def test_the_api_refuses_files_past_the_limit(rig, server, size):
    serve = Serve(rig)
    body = {"spec": file_spec(server, "prompts.txt"), "files": {"prompts.txt": "x" * size}}
    status, text = serve.request("POST", "runs", body)
    assert (status, "limit of 64 MiB" in json.loads(text)["error"]) == (413, True)
    assert serve.get("runs")["runs"] == []


@pytest.mark.parametrize("is_scheduled", [False, True], ids=["run", "schedule"])
def test_many_short_prompts_reach_an_agent_whole_and_in_order(rig, server, is_scheduled):
    """The warm-up takes its prompts from the end of the file."""
    questions = [f'question {row}: "¿qué?"' if row % 2 else f"row {row}." for row in range(100_000)]
    rig.write("prompts.txt", "\n".join(questions))
    serve = Serve(rig, regions=["eu"])
    spec = file_spec(server, "prompts.txt", name="many", load={"requests": 4, "warmup": 2})
    if is_scheduled:
        serve.add(spec, "--every", "1s")
    else:
        serve.detach(spec)
    wait_until(lambda: len(server.log) >= 6, 60)
    sent = [question_of(request) for request in server.log[:6]]
    assert sent == [questions[-1], questions[-2], *questions[:4]]


def test_the_steps_of_a_sweep_share_one_reading_of_their_file(rig, server):
    """Settling `reasoning_effort` for one step must leave the prompts whole for the next."""
    rows = [{"prompt": "owls", "reasoning_effort": "low", "note": 1}, {"prompt": "bats"}]
    rig.write("prompts.jsonl", "\n".join(map(json.dumps, rows)))
    serve = Serve(rig)
    number = serve.detach(file_spec(server, "prompts.jsonl"), "--sweep", "concurrency=1,1,1")
    assert serve.ended(number)["state"] == "complete"
    sent = [(question_of(request), request.body.get("reasoning_effort")) for request in server.log]
    assert sent == [("owls", "low"), ("bats", None)] * 3
    for step in range(number + 1, number + 4):
        report = " ".join(serve.ttfleet("report", step).out.split())
        assert "request fields from reasoning_effort; not used: note " in report
