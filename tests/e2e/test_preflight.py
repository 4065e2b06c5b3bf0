"""The preflight lets every valid run go ahead, and output limits are those that were sent."""

import time

import pytest

from test_apis import replaying

SHORT = ["--model", "m", "--prompt-tokens", 200, "--output-tokens", 4]
LIMITS = {
    "chat": lambda body: body.get("max_tokens") or body["max_completion_tokens"],
    "completions": lambda body: body["max_tokens"],
    "responses": lambda body: body["max_output_tokens"],
    "anthropic": lambda body: body["max_tokens"],
    "gemini": lambda body: body["generationConfig"]["maxOutputTokens"],
    "ollama": lambda body: body["options"]["num_predict"],
}


def refuse(handler, status, message, headers=None):
    handler.reply(status, {"error": {"message": message}}, headers)
    return True


def preflights(server):
    return [request for request in server.requests if request.id.startswith("preflight")]


def finding_texts(run):
    return " ".join(finding["text"] for finding in run.summary["findings"])


def run_api(rig, server, api, *flags, **options):
    url = f"127.0.0.1:{server.port}"
    return rig.run("--url", url, "--api", api, "--model", "m", *flags, **options)


@pytest.mark.parametrize("api", LIMITS)
@pytest.mark.parametrize("budget", [0, 1024])
def test_a_thinking_budget_is_checked_with_the_runs_own_limit(rig, server, api, budget):
    def think(handler, request):
        if LIMITS[api](request.body) <= budget:
            return refuse(handler, 400, "max_tokens must be above the thinking budget")
        return replaying(f"{api}-plain")(handler, request)

    server.behaviour = think
    run = run_api(rig, server, api, "--output-tokens", 2000, "--requests", 1)
    assert run.summary["all"]["ok"] == 1
    assert "max_completion_tokens" not in server.log[0].body
    assert LIMITS[api](preflights(server)[-1].body) == (2000 if budget else 16)


def test_a_thinking_budget_is_checked_with_the_limits_of_a_files_rows(rig, server):
    def think(handler, request):
        return request.body["max_tokens"] <= 1024 and refuse(handler, 400, "no room to think")

    server.behaviour = think
    server.itl = 0
    prompts = rig.write("rows.jsonl", '{"prompt": "When?", "output_tokens": 1100}')
    run = rig.run("--url", server.url, "--prompt-file", prompts, "--requests", 1)
    assert run.records[0]["output_tokens"] == 1100


def test_a_reasoning_model_may_reject_both_the_field_and_its_value(rig, server):
    def reason(handler, request):
        if "max_tokens" in request.body:
            return refuse(handler, 400, "'max_tokens' is not supported; use max_completion_tokens")
        if request.body["max_completion_tokens"] < 50:
            return refuse(handler, 400, "max_tokens or the model's output limit was reached")
        return False

    server.behaviour = reason
    run = rig.run("--url", server.url, "--output-tokens", 60, "--requests", 1)
    assert run.records[0]["output_tokens"] == 60


def test_a_rejection_that_no_limit_cures_still_fails_the_run(rig, server):
    server.behaviour = lambda handler, _: refuse(handler, 400, "no such parameter: top_q")
    assert "HTTP 400: no such parameter" in rig.run("--url", server.url, status=1).err
    assert len(server.requests) == 2


def test_a_low_quota_is_waited_for_and_left_free_for_the_first_request(rig, server):
    accepted = []

    def one_a_second(handler, _):
        if accepted and time.monotonic() < accepted[-1] + 1:
            return refuse(handler, 429, "slow down", {"Retry-After": 1})
        accepted.append(time.monotonic())
        return False

    server.behaviour = one_a_second
    server.tokens_per_word = 2
    (record,) = rig.run("--url", server.url, *SHORT, "--requests", 1).records
    assert record["status"] == "ok"
    assert record["input_tokens"] == pytest.approx(200, abs=2)


def test_a_wait_beyond_the_bound_fails_at_once_and_says_so(rig, server):
    server.behaviour = lambda handler, _: refuse(handler, 429, "come back", {"Retry-After": 500})
    error = rig.run("--url", server.url, *SHORT, status=1).err
    assert "HTTP 429: come back; it asks for a wait of" in error
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [None, "rejected", "constant"])
def test_a_fit_that_fails_is_a_warning_without_the_key(rig, server, fault):
    def reject_the_fit(handler, request):
        is_fit = request.id.startswith("preflight") and len(request.text.split()) > 50
        return is_fit and refuse(handler, 400, "hushword may not send that much")

    server.behaviour = reject_the_fit if fault == "rejected" else None
    server.tokens_per_word = 0 if fault == "constant" else 1
    flags = ["--url", server.url, *SHORT, "--requests", 1, "--api-key-env", "KEY"]
    run = rig.run(*flags, env={"KEY": "hushword"})
    assert run.summary["all"]["ok"] == 1
    assert ("were not fitted" in finding_texts(run)) == bool(fault)
    assert ("*** may not send" in finding_texts(run)) == (fault == "rejected")


@pytest.mark.parametrize(("asked", "sent"), [(5, 16), (40, 40)])
def test_a_limit_is_raised_to_the_least_that_the_api_takes(rig, server, asked, sent):
    server.behaviour = replaying("responses-plain")
    run = run_api(rig, server, "responses", "--output-tokens", asked, "--requests", 1)
    assert {request.body["max_output_tokens"] for request in preflights(server)} == {16}
    assert server.log[0].body["max_output_tokens"] == run.records[0]["asked_output_tokens"] == sent


@pytest.mark.parametrize(
    ("api", "extra_body"),
    [
        ("chat", {"max_completion_tokens": 300}),
        ("chat", {"n_predict": 300}),
        ("anthropic", {"max_tokens": 300}),
        ("ollama", {"options": {"num_predict": 300, "num_ctx": 4096}}),
        ("gemini", {"generationConfig": {"maxOutputTokens": 300}}),
        ("gemini", {"generation_config": {"max_output_tokens": 300}}),
    ],
)
def test_a_limit_in_the_extra_body_is_the_runs_and_not_the_preflights(rig, server, api, extra_body):
    server.behaviour = replaying(f"{api}-plain")
    spec = {"target": {"extra_body": extra_body}}
    run = run_api(rig, server, api, "--requests", 1, spec=spec)
    body = server.log[0].body
    assert LIMITS[api](body) == run.records[0]["asked_output_tokens"] == 300
    assert ("num_ctx" in body.get("options", {})) == (api == "ollama")
    assert not {"generation_config", "n_predict"} & set(body)
    assert {LIMITS[api](request.body) for request in preflights(server)} == {16}
    twice = run_api(rig, server, api, "--output-tokens", 8, spec=spec, status=2)
    assert "it would override `output.tokens`" in twice.err


def test_the_runs_own_limit_is_not_tried_beyond_the_token_limit(rig, server):
    server.behaviour = lambda handler, _: refuse(handler, 400, "the limit is too low to think")
    flags = ["--url", server.url, "--output-tokens", 4000]
    run = rig.start_run(*flags, spec={"limits": {"tokens": 1000}})
    run.says("the token limit is too small even for the preflight")
    assert [request.body["max_tokens"] for request in server.requests] == [16]


@pytest.mark.parametrize("limit", [1000, 10])
def test_tokens_that_show_only_in_the_total_stay_within_the_token_limit(rig, server, limit):
    """Whether the server counts its thinking against the output limit, or not."""
    spent = []

    def think_unseen(handler, request):
        words = len(request.text.split())
        spent.append(words + 10 + (0 if request.id.startswith("preflight") else 900))
        usage = {"prompt_tokens": words, "completion_tokens": 10, "total_tokens": spent[-1]}
        handler.reply(200, {"choices": [{"message": {"content": "word " * 10}}], "usage": usage})
        return True

    server.behaviour = think_unseen
    flags = ["--url", server.url, "--prompt-tokens", 100, "--output-tokens", limit]
    run = rig.start_run(*flags, "--requests", 20, spec={"limits": {"tokens": 5000}})
    run.says("the token limit was reached").popen.wait(30)
    assert 4000 < sum(spent) <= 5000
    assert {(r["output_tokens"], r["reasoning_tokens"]) for r in run.records} == {(910, 900)}


@pytest.mark.parametrize(
    ("preflight", "flags", "is_tried"),
    [(True, [], True), (False, [], False), (True, ["--no-preflight"], False)],
)
def test_the_spec_or_the_flag_turns_the_preflight_off(rig, server, preflight, flags, is_tried):
    spec = {"preflight": preflight}
    run = rig.run("--url", server.url, *SHORT, "--requests", 2, *flags, spec=spec)
    assert bool(preflights(server)) == is_tried
    assert ("; no preflight" in " ".join(run.out.split())) != is_tried
    assert len(server.log) == 2


def test_two_flags_cannot_both_set_the_preflight(rig, server):
    run = rig.run("--url", server.url, "--set", "preflight=true", "--no-preflight", status=2)
    assert "both set `preflight`" in run.err
