"""`ttfleet demo --serve`: the web app on a simulated fleet with a made-up past."""

import json
import re
import signal
import statistics
import time

import pytest

from processes import COMMAND_SECONDS, HEAVY_WORK_SECONDS, free_port, json_lines, wait_until
from serve_process import Serve
from web_app import App

pytestmark = pytest.mark.timeout(3 * HEAVY_WORK_SECONDS)

DAY_S = 24 * 3600
REGIONS = ["sim-ap-south", "sim-eu-west", "sim-us-east"]


def start_demo(rig, *flags, env):
    """Its temporary folders are made in the rig's `tmp`."""
    (rig.folder / "tmp").mkdir()
    temporary = {"TMPDIR": str(rig.folder / "tmp")}
    # Under nohup it would inherit that SIGHUP is ignored, and rightly go on.
    under = ["env", "--default-signal=HUP"]
    return rig.start_ttfleet("demo", "--serve", *flags, under=under, env={**temporary, **env})


def stop_and_check_nothing_is_left(rig, process, stop_signal):
    assert list((rig.folder / "tmp").glob("ttfleet-demo-*"))
    process.popen.send_signal(stop_signal)
    process.wait(0, HEAVY_WORK_SECONDS)
    assert list((rig.folder / "tmp").iterdir()) == []
    assert not (rig.folder / "data").exists()
    assert not (rig.folder / "state").exists()


class Demo(Serve):
    """It is reached at the address that it prints."""

    def __init__(self, rig, env):
        self.rig = rig
        self.token = None
        self.process = process = start_demo(rig, env=env)
        wait_until(lambda: "listening" in process.err or process.popen.poll(), HEAVY_WORK_SECONDS)
        address = re.search(r"listening on (http://127\.0\.0\.1:(\d+))", process.err)
        assert address, process.err
        self.url, self.port = address[1], int(address[2])

    def runs(self, query):
        return self.get(f"runs?{query}")["runs"]

    def run_id(self, query):
        return self.runs(query)[-1]["id"]

    def download(self, path):
        status, text = self.request("GET", path)
        assert status == 200, text
        return text

    def records(self, run):
        return json_lines(self.download(f"runs/{run}/report?format=jsonl"))


def sweep_ids(demo):
    return [run["id"] for run in demo.runs("name=capacity") if run["sweep"]]


def check_the_present(demo):
    wait_until(lambda: [agent["region"] for agent in demo.get("agents")["agents"]] == REGIONS)
    assert [agent["name"] for agent in demo.get("agents")["departed"]] == ["sim-eu-west-old"]

    problems = {(each["schedule"], each["region"]): each for each in demo.get("status")["problems"]}
    missed = problems["providers", "sim-ap-south"]
    assert (missed["kind"], missed["target"], missed["alert"]) == ("missed", "provider-b", "firing")
    assert 5 * 3600 - 60 < time.time() - missed["since"] < 7 * 3600
    assert problems["long-documents", None]["kind"] == "paused"


def check_the_past(demo):
    slots = demo.get("schedules/providers?limit=1000")["slots"]
    assert time.time() - slots[0]["due_at"] > 13.9 * DAY_S
    assert [slot["skipped"] for slot in slots[:100] if slot["skipped"]] == [
        "serve was not running"
    ] * 3
    assert len(demo.runs("name=providers&status=down")) == 4

    notes = {note["text"].split(",")[0]: note["at"] for note in demo.get("notes")["notes"]}
    missed = demo.runs("name=chat-production&status=missed&limit=100")
    missed_at = [run["started_at"] for run in missed if run["started_at"] < time.time() - DAY_S]
    assert len(missed_at) >= 5
    assert (
        notes["Deployed chat 1.5"] < min(missed_at) < max(missed_at) < notes["Deployed chat 1.5.1"]
    )

    checks = {run["labels"]["build"]: run["status"] for run in demo.runs("name=release-check")}
    assert checks == {"1.4": "ok", "1.5": "missed", "1.5.1": "ok"}
    assert "The SLOs are met up to rate 16" in demo.ttfleet("report", "capacity@last").out
    soak = demo.get("runs/soak@last/report?format=json")
    assert {"outage", "stalls"} <= {finding["code"] for finding in soak["findings"]}
    slowest = re.search(r"Slowest +(\S+)", demo.ttfleet("report", "soak@last").out)[1]
    assert "word word" in demo.ttfleet("report", "soak@last", "--request", slowest).out


def check_downloads_are_marked(demo):
    sweeps = "".join(f"runs={sweep}&" for sweep in sweep_ids(demo))
    for path in ("runs/soak@last/report?", f"comparison?{sweeps}", "history/providers?"):
        for format_name in ("html", "md", "json"):
            text = demo.download(f"{path}format={format_name}")
            assert re.search(r'SIMULATED: |simulated": ?true', text), (path, format_name)


def check_a_past_run_can_be_run_again(demo):
    """The live simulator must answer the same requests as the past's model did."""
    past = demo.run_id("name=chat-production&status=ok&limit=1000")
    spec = demo.get(f"runs/{past}/spec")["spec"]
    status, text = demo.request("POST", "runs", {"spec": spec})
    assert status == 201, text
    again = json.loads(text)["id"]
    assert demo.ended(again, HEAVY_WORK_SECONDS)["state"] == "complete"
    assert "SIMULATED" in demo.download(f"runs/{again}/report?format=md")

    made_up, measured = demo.records(past), demo.records(again)
    fields = ("conversation", "region", "status", "input_tokens", "output_tokens", "backend")
    workloads = [sorted([r[field] for field in fields] for r in run) for run in (made_up, measured)]
    assert workloads[0] == workloads[1]
    assert len(made_up) == 72
    tpots = [statistics.median(r["tpot_ms"] for r in run) for run in (made_up, measured)]
    assert tpots[1] == pytest.approx(tpots[0], rel=0.25)
    for run in (made_up, measured):
        assert min(r["ttft_ms"] for r in run if r["region"] == "sim-ap-south") > 210


def check_a_real_server_is_refused(demo, server):
    simulator = demo.get("access")["simulator_url"]
    targets = [{"name": "a", "url": simulator}, {"name": "b", "url": server.url}]
    real = {"name": "real", "targets": targets}
    for path, spec in (("runs", real), ("schedules", {**real, "schedule": {"every": "1s"}})):
        status, text = demo.request("POST", path, {"spec": spec})
        assert status == 400
        assert f"measures only its own simulators, such as {simulator}" in text
    assert server.requests == []


def check_every_screen_shows_it(demo, page):
    sweeps = ",".join(map(str, sweep_ids(demo)))
    soak = demo.run_id("name=soak")
    screens = {
        "": ["providers: provider-b from sim-ap-south", "alert firing"],
        "runs/ramp@last": ["ramp", "sim-eu-west"],
        "runs?name=release-check": ["1.5.1"],
        f"runs/{soak}": ["There was an outage"],
        "runs/capacity@last": ["The SLOs are met up to rate 16"],
        f"compare?runs={sweeps}": ["a100", "h100"],
        "new": [demo.get("access")["simulator_url"], "For one run from 3 regions"],
        f"new?run={soak}": ["1.17 USD", "The cost is the price by the hour"],
        "schedules": ["chat-production", "long-documents", "providers"],
        "schedules/long-documents": ["paused"],
        "history?name=chat-production": ["Deployed chat 1.5.1", "sim-eu-west"],
        "agents": ["sim-eu-west-old", "replaced"],
    }
    app = App(page, demo)
    for address, texts in screens.items():
        app.open(f"#/{address}")
        app.sees("Simulated.", *texts, seconds=COMMAND_SECONDS)
        app.check_screen()


def test_the_demo_tells_its_story_and_leaves_nothing_behind(rig, server, page):
    """One test, since a start takes seconds of CPU, and many more under a sanitizer."""
    demo = Demo(rig, env={"TTFLEET_TOKEN": "of-the-real-serve", "TTFLEET_URL": server.url})
    access = demo.get("access")
    assert (access["simulated"], access["needs_token"]) == (True, False)
    demo.ttfleet("stop", demo.under_load(wait_until(lambda: demo.runs("name=ramp"))[0]["id"]))
    check_the_present(demo)
    check_the_past(demo)
    check_downloads_are_marked(demo)
    check_every_screen_shows_it(demo, page)
    check_a_past_run_can_be_run_again(demo)
    check_a_real_server_is_refused(demo, server)
    stop_and_check_nothing_is_left(rig, demo.process, signal.SIGTERM)


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGHUP])
def test_an_open_address_takes_the_exported_token_and_an_early_stop_leaves_nothing(
    rig, stop_signal
):
    process = start_demo(rig, "--http", f"0.0.0.0:{free_port()}", env={"TTFLEET_TOKEN": "a-token"})
    process.says("sign in with the token in TTFLEET_TOKEN").says("simulating two weeks")
    stop_and_check_nothing_is_left(rig, process, stop_signal)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--http", "127.0.0.1:1"], "--http goes with --serve"),
        (["--token-file", "token"], "--token-file goes with --serve"),
        (["--serve", "--json", "-"], "--json does not go with --serve"),
        (["--serve", "--db", "mine.db"], "--db does not go with --serve"),
        (["--serve", "--http", "0.0.0.0:1"], "anyone who reaches 0.0.0.0:1 could start runs"),
    ],
)
def test_flags_that_do_not_fit_are_refused(rig, flags, message):
    assert message in rig.ttfleet("demo", *flags, status=2).err
