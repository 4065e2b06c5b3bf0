"""Against real inference servers with a tiny model; skipped where they are not installed."""

import re

import pytest

from rig import fetch


def llama_counts(url):
    """Prompt tokens that were not cached, and generated tokens, by the server's own meters."""
    page = fetch(f"{url}/metrics")
    names = ("prompt_tokens_total", "tokens_predicted_total")
    return [float(re.search(rf"^llamacpp:{name} (\S+)", page, re.MULTILINE)[1]) for name in names]


def test_three_regions_report_llama_servers_own_counts_at_the_asked_lengths(rig, llama):
    for region in ("eu", "us", "asia"):
        rig.agent(region)
    flags = ["--url", llama, "--output-tokens", 16, "--concurrency", 3, "--requests", 6]

    run = rig.coordinate(3, *flags, "--no-preflight").wait()
    totals = run.summary["all"]["total_tokens"]
    assert [totals["input"] - totals["cached"], totals["output"]] == llama_counts(llama)
    assert [group["ok"] for group in run.summary["regions"].values()] == [2, 2, 2]

    for length in (128, 1000, 8000):
        run = rig.coordinate(3, *flags, "--prompt-tokens", length).wait()
        print(length, [record["input_tokens"] for record in run.records])
        assert run.summary["all"]["ok"] == 6
        for record in run.records:
            assert record["input_tokens"] == pytest.approx(length, rel=0.01)
            assert (record["output_tokens"], record["token_source"]) == (16, "usage")
