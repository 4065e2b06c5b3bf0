"""Sweeps, and the search for the highest rate that meets the SLOs."""

import pytest

TINY = ["--output-tokens", 2, "--prompt-tokens", 20]


@pytest.mark.alone
def test_the_search_finds_the_simulators_capacity(rig):
    """A request holds one of 4 slots for 20 gaps of 5 ms, so 40 a second get through."""
    timing = ["--ttft", "0", "--prefill", "0", "--itl", "5ms", "--slowdown", "0%"]
    url = rig.simulator("--slots", 4, *timing)
    load = ["--rate", 15, "--arrival", "constant", "--duration", 3, "--output-tokens", 21]
    run = rig.run("--url", url, *load, "--find-capacity", "--slo", "ttft p95 < 100ms")
    capacity = run.summary["sweep"]["capacity"]
    assert capacity["rate"] == pytest.approx(40, rel=0.1)
    assert capacity["rate"] < capacity["fails_at"] <= 1.05 * capacity["rate"]


def test_a_sweep_gives_a_step_for_each_value_and_is_stored(rig, server):
    run = rig.run("--url", server.url, *TINY, "--requests", 8, "--sweep", "concurrency=1,4,2")
    steps = run.summary["sweep"]["steps"]
    assert [(step["value"], step["all"]["ok"]) for step in steps] == [(1, 8), (2, 8), (4, 8)]
    assert len(server.log) == len(run.records) == 24
    assert rig.stored_summary()["sweep"] == run.summary["sweep"]
    assert rig.stored_summary(steps[1]["id"])["all"]["ok"] == 8


def test_a_sweep_shows_its_steps_findings_and_is_not_read_back_as_one_run(rig, server):
    run = rig.run("--url", server.url, *TINY, "--requests", 4, "--sweep", "concurrency=1,2")
    assert "At concurrency 1: Region local has 4 samples" in run.out
    assert "holds several runs" in rig.ttfleet("report", f"{run.stem}.jsonl", status=2).err


def test_editing_the_spec_does_not_change_later_steps(rig, server):
    file = rig.write("sweep.yaml", "output: {tokens: 2}")
    server.behaviour = lambda *_: file.write_text("output: {tokens: 9}") and False
    run = rig.run(file, "--url", server.url, "--requests", 2, "--sweep", "concurrency=1,2")
    assert [record["output_tokens"] for record in run.records] == [2] * 4


def test_a_sweep_keeps_its_agents(rig, server):
    run = rig.coordinate(2, "--url", server.url, *TINY, "--requests", 8, "--sweep", "rate=20,40")
    rig.agent("east")
    rig.agent("west")
    steps = run.wait().summary["sweep"]["steps"]
    assert [list(step["regions"]) for step in steps] == [["east", "west"]] * 2


def test_the_token_limit_holds_over_all_steps_of_a_search(rig, server):
    search = ["--find-capacity", "--slo", "ttft p95 < 20s", "--rate", 10, "--duration", 1]
    run = rig.run("--url", server.url, *TINY, *search, spec={"limits": {"tokens": 1500}}, status=4)
    assert 750 < sum(request.input_tokens + request.output_tokens for request in server.log) <= 1500
    assert run.summary["sweep"]["capacity"]["fails_at"] is None


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--find-capacity"], "needs an SLO"),
        (["--find-capacity", "--slo", "requests_per_s > 9"], "finds the throughput"),
        (["--sweep", "colour=1,2"], "expected concurrency, rate or prompt-tokens"),
        (["--sweep", "rate=1,,2"], "--sweep"),
        (["--sweep", "concurrency=1,-2"], "is negative"),
    ],
)
def test_a_wrong_sweep_is_refused_before_anything_is_sent(rig, server, flags, cause):
    assert cause in rig.run("--url", server.url, *flags, status=2).err
    assert server.requests == []
