"""A lost share is taken up by the next agent of its region, judged against the server's own log."""

import signal
import time

import pytest

from processes import frozen, wait_until
from serve_process import Serve, spec_for
from tcp_relay import Relay
from test_replay import chain, write_sessions

RATE = 40
STEADY = {"rate": RATE, "arrival": "constant", "duration": "10m"}


def sent_from(server, region):
    return [request for request in server.log if request.headers["User-Agent"].endswith(region)]


def wait_for_more(server, region, count):
    wanted = len(sent_from(server, region)) + count
    wait_until(lambda: len(sent_from(server, region)) >= wanted)


def stop_and_summarize(serve, number):
    serve.ttfleet("stop", number)
    serve.ended(number)
    return serve.rig.stored_summary(number)


def assert_none_was_sent_twice(server):
    ids = [request.id for request in server.log]
    assert len(set(ids)) == len(ids)


def agents_by_name(summary):
    return {agent["name"]: agent for agent in summary["agents"]}


def finding(summary, code):
    (found,) = [each for each in summary["findings"] if each["code"] == code]
    return found["text"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_restarted_agent_takes_its_share_up_from_the_present(rig, server, ending):
    serve = Serve(rig, regions=["eu", "us"])
    number = serve.detach(spec_for(server, load=STEADY, lease="5m"))
    wait_for_more(server, "us", 20)
    serve.agents["us"].popen.send_signal(ending)
    serve.agents["us"].popen.wait()
    wait_for_more(server, "eu", 40)
    rig.agent("us")
    wait_for_more(server, "us", 40)
    summary = stop_and_summarize(serve, number)

    assert_none_was_sent_twice(server)
    agents = agents_by_name(summary)
    assert (agents["us"]["successor"], agents["us-2"]["predecessor"]) == ("us-2", "us")
    assert agents["us"]["gap_s"] > 1.5
    assert "Agent us-2 took its share over after a gap of" in finding(summary, "agent_lost")
    records = [row for row in rig.stored_records(number) if row["agent"] == "us-2"]
    due_ms = sorted(1000 * (row["due"] - summary["run"]["started_at"]) for row in records)
    assert due_ms[0] >= 1000 * agents["us-2"]["took_over_after_s"] - 50
    assert {round(later - one) for one, later in zip(due_ms, due_ms[1:], strict=False)} == {50}
    assert len(records) == agents["us-2"]["started"] >= 40


@pytest.mark.parametrize("start", ["beginning", "middle"])
def test_a_replay_that_is_taken_over_goes_on_with_new_conversations(rig, server, start):
    serve = Serve(rig, regions=["us"])
    trace = {"file": str(write_sessions(rig, 3, chain(8))), "start": start}
    spec = spec_for(server, load={"trace": trace, "concurrency": 2, "duration": "10m"}, lease="5m")
    spec["target"]["headers"] = {"X-Session-ID": "{{conversation}}"}
    number = serve.detach(spec)
    wait_for_more(server, "us", 20)
    serve.agents["us"].popen.terminate()
    serve.agents["us"].wait()
    before = list(server.log)
    rig.agent("us")
    wait_for_more(server, "us", 20)
    summary = stop_and_summarize(serve, number)

    assert_none_was_sent_twice(server)
    assert agents_by_name(summary)["us-2"]["predecessor"] == "us"
    after = server.log[len(before) :]
    for name_of in (lambda sent: sent.headers["X-Session-ID"], lambda sent: sent.text[:200]):
        assert set(map(name_of, before)).isdisjoint(map(name_of, after))
    assert {sent.id for sent in server.log} <= {r["request_id"] for r in rig.stored_records(number)}


def test_a_spare_agent_waits_until_the_lease_of_a_silent_one_has_ended(rig, server):
    serve = Serve(rig, regions=["eu"])
    relay = Relay(rig.address)
    rig.agent("us", address=relay.address)
    wait_until(lambda: len(serve.get("agents")["agents"]) == 2)
    number = serve.detach(spec_for(server, load=STEADY, lease="3s"), "--agents", 2)
    wait_for_more(server, "us", 10)
    rig.start_agent("--coordinator", rig.address, "--region", "us", "--name", "spare")
    serve.process.says("agent spare in us joined")
    relay.freeze()
    serve.process.says("agent spare takes over from us")
    wait_for_more(server, "us", 20)
    relay.close()
    summary = stop_and_summarize(serve, number)

    assert_none_was_sent_twice(server)
    of_spare = {row["request_id"] for row in rig.stored_records(number) if row["agent"] == "spare"}
    arrivals = {True: [], False: []}
    for request in sent_from(server, "us"):
        arrivals[request.id in of_spare].append(request.arrived)
    assert max(arrivals[False]) < min(arrivals[True])
    assert agents_by_name(summary)["spare"]["predecessor"] == "us"


def test_a_closed_loop_gets_its_users_back_and_its_gap_is_no_outage(rig, server):
    def fail_until_the_restart(handler, request):
        if len(server.log) > 30 and not restarted:
            handler.reply(500, "a passing fault")
            return True
        return False

    restarted = False
    server.behaviour = fail_until_the_restart
    serve = Serve(rig, regions=["us"])
    load = {"concurrency": 4, "duration": "10m"}
    number = serve.detach(spec_for(server, load=load, lease="5m"))
    wait_until(lambda: len(server.log) >= 34)
    serve.agents["us"].popen.terminate()
    serve.agents["us"].wait()
    time.sleep(4)  # the gap, which is longer than the shortest outage
    restarted = True
    rig.agent("us")
    wait_for_more(server, "us", 100)
    summary = stop_and_summarize(serve, number)

    assert_none_was_sent_twice(server)
    assert len({request.peer for request in server.log[-50:]}) == 4
    assert agents_by_name(summary)["us"]["gap_s"] > 4
    assert summary["regions"]["us"]["outages"]["total_s"] < 3


def test_a_token_limit_holds_across_a_takeover(rig, server):
    serve = Serve(rig, regions=["us"])
    number = serve.detach(spec_for(server, load=STEADY, lease="5m", limits={"tokens": 8000}))
    wait_for_more(server, "us", 80)
    serve.agents["us"].kill()
    rig.agent("us")
    serve.ended(number)

    spent = sum(request.input_tokens + request.output_tokens for request in server.requests)
    assert 5000 < spent <= 8000
    assert agents_by_name(rig.stored_summary(number))["us-2"]["state"] == "limit"


def test_a_share_is_not_handed_on_while_its_spending_is_unknown(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    number = serve.detach(spec_for(server, load=STEADY, lease="2s", limits={"tokens": 1e6}))
    wait_for_more(server, "us", 10)
    serve.agents["us"].kill()
    rig.agent("us", "--state", "elsewhere")
    serve.process.says("no agent can take over from us: it is not known how much of `limits`")
    summary = stop_and_summarize(serve, number)
    assert list(agents_by_name(summary)) == ["eu", "us"]
    assert "Its load was not handed on" in finding(summary, "agent_lost")


def test_an_agent_whose_lease_ended_while_serve_was_away_goes_on_after_it(rig, server):
    serve = Serve(rig, regions=["us"])
    number = serve.detach(spec_for(server, load=STEADY, lease="2s"))
    wait_for_more(server, "us", 10)
    serve.process.kill()
    serve.agents["us"].says("its lease ended")
    serve.start()
    wait_for_more(server, "us", 20)
    summary = stop_and_summarize(serve, number)

    assert_none_was_sent_twice(server)
    assert [agent["state"] for agent in summary["agents"]] == ["lease", "stopped"]
    recorded = {row["request_id"] for row in rig.stored_records(number)}
    assert {request.id for request in server.log} <= recorded


def test_a_run_for_a_count_loses_nothing_to_a_goodbye(rig, server):
    server.ttft = 0.05
    serve = Serve(rig, regions=["us"])
    number = serve.detach(spec_for(server, load={"concurrency": 1, "requests": 100, "warmup": 0}))
    wait_for_more(server, "us", 10)
    serve.agents["us"].popen.terminate()
    serve.agents["us"].wait()
    rig.agent("us")
    assert serve.ended(number)["state"] == "complete"

    assert_none_was_sent_twice(server)
    assert sorted(row["conversation"] for row in rig.stored_records(number)) == list(range(100))
    summary = rig.stored_summary(number)
    assert "agent_lost" not in [each["code"] for each in summary["findings"]]
    assert "2 agents" not in serve.ttfleet("report", number, "--format", "full").out


def test_a_run_whose_conversations_were_cut_short_by_a_goodbye_is_not_complete(rig, server):
    server.ttft = 0.05
    serve = Serve(rig, regions=["us"])
    load = {"concurrency": 1, "requests": 100, "warmup": 0}
    number = serve.detach(spec_for(server, load=load, prompt={"tokens": 20, "turns": 10}))
    wait_for_more(server, "us", 12)
    serve.agents["us"].popen.terminate()
    serve.agents["us"].wait()
    rig.agent("us")
    assert serve.ended(number)["state"] == "incomplete"
    assert_none_was_sent_twice(server)
    assert rig.stored_summary(number)["agents"][-1]["state"] == "done"


def test_a_takeover_that_fails_is_in_the_report(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    number = serve.detach(spec_for(server, load=STEADY, lease="5m"))
    wait_for_more(server, "us", 10)
    serve.agents["us"].kill()
    rig.agent("us", "--allow-target", "other.example").says("ended after 0 requests")
    wait_until(lambda: rig.stored_summary(number)["agents"][-1]["state"] == "refused")
    summary = stop_and_summarize(serve, number)
    assert "Agent us-2 could not take its share over" in finding(summary, "agent_lost")


def test_an_agent_that_wakes_after_its_lease_does_not_catch_up(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    number = serve.detach(spec_for(server, load=STEADY, lease="2s"))
    wait_for_more(server, "us", 10)
    with frozen(serve.agents["us"].popen.pid):
        serve.process.says("gave up on agent us")
    wait_for_more(server, "us", 20)
    summary = stop_and_summarize(serve, number)

    assert_none_was_sent_twice(server)
    assert agents_by_name(summary)["us"]["gap_s"] > 0
    late = [row for row in rig.stored_records(number) if row["agent"] == "us-2"]
    assert len(late) >= 20
    assert max(row["lag_ms"] for row in late) < 2000
