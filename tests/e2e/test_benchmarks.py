"""The benchmarks' own measuring tools, at small sizes. Nothing here is timed."""

import importlib
from pathlib import Path

import pytest


@pytest.fixture
def bench(monkeypatch):
    """Imports a module of tests/bench."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "bench")
    return importlib.import_module


@pytest.mark.parametrize(("https", "http"), [(False, "1.1"), (True, "1.1"), (True, "2")])
def test_the_referee_logs_each_request_and_no_token_is_early(bench, tmp_path, https, http):
    harness, accuracy = bench("harness"), bench("accuracy")
    load = "--concurrency 4 --requests 8 --prompt-tokens 30000 --output-tokens 3"
    with harness.referee(tmp_path, 5, 0, 1, https=https, core=None) as server:
        flags = [*server.flags, *load.split(), "--set", f"target.http={http}"]
        outcome = harness.ttfleet_run(tmp_path, *flags, core=None)
    records = accuracy.good_records(outcome, tokens=3)
    assert [record["input_tokens"] for record in records] == [30000] * 8
    assert set(server.log) == {record["request_id"] for record in records}
    for row in server.log.values():
        assert (row.outcome, row.tokens, row.wait_ns) == ("ok", 3, 5_000_000)
        assert row.arrived_ns <= row.uploaded_ns <= row.first_ns - row.wait_ns < row.last_ns
    assert bench("run").faults_of(accuracy.errors(server.log, records)) == []


def test_bytes_behind_a_lost_packet_are_there_when_it_is(bench):
    flow = bench("lossy").Flow(first_sequence=2**32 - 150)
    for offset, time_ns in ((0, 1), (200, 3), (100, 7), (200, 8), (300, 9)):
        flow.add((flow.first_sequence + offset) % 2**32, 100, time_ns)
    assert [flow.time_ns(count) for count in (1, 100, 101, 300, 400)] == [1, 1, 7, 7, 9]


@pytest.mark.parametrize(("mb_a_minute", "is_flat"), [(0, True), (0.1, False)])
def test_a_soak_tells_a_leak_from_settling_and_noise(bench, mb_a_minute, is_flat):
    soak = bench("soak")
    memory = soak.Watched("agent", process_id=0).memory
    for sample in range(soak.SAMPLES):
        minute = 30 * sample / soak.SAMPLES
        memory.add(minute, 10 * min(minute, 5) + sample % 3 + mb_a_minute * minute)
    assert memory.judge("agent") == is_flat
