"""Two providers and three regions go through an outage, a dark region, rolling restarts and
recovery. A webhook and a real Alertmanager get exactly the right messages.

The test starts each probe itself, so what a probe finds does not depend on the machine's speed.
Messages go out in order, so a wrong one would show before the next that is expected."""

import contextlib
import threading
from collections import Counter

import pytest

from mock_llm_server import MockServer
from processes import wait_until
from serve_process import SHORT, Serve

PROVIDERS = ("acme", "zen")
REGIONS = ("ap", "eu", "us")
REQUESTS_PER_CELL = 3
PATIENCE_S = 90


class Provider(MockServer):
    def __init__(self):
        super().__init__()
        self.is_down = False
        self.holds = lambda region, is_preflight: False
        self.is_holding = threading.Event()
        self.released = threading.Event()
        self.behaviour = self.answer

    def answer(self, handler, request):
        region = request.headers["User-Agent"].rpartition("region/")[2]
        if self.holds(region, request.id.startswith("preflight")):
            released = self.released
            self.is_holding.set()
            released.wait(PATIENCE_S)
        if self.is_down:
            handler.reply(503, {"error": {"message": "no healthy upstream"}})
        return self.is_down

    @contextlib.contextmanager
    def holding(self, region, is_preflight):
        """Leaves such requests unanswered, and gives an event that the first of them sets."""
        self.is_holding, self.released = threading.Event(), threading.Event()
        self.holds = lambda *request: request == (region, is_preflight)
        yield self.is_holding
        self.holds = lambda *_: False
        self.released.set()


class Fleet:
    def __init__(self, rig, providers, webhook, alertmanager):
        self.rig = rig
        self.providers = providers
        self.webhook = webhook
        self.alertmanager = alertmanager
        self.probes = 0
        self.news = []
        receivers = ["--webhook", webhook.url, "--alertmanager", alertmanager.url]
        self.serve = Serve(rig, *receivers, regions=REGIONS)
        spec = {
            "name": "probe",
            "targets": [
                {"name": name, "url": provider.url, "model": "m"}
                for name, provider in providers.items()
            ],
            "regions": REGIONS,
            "load": {"concurrency": len(REGIONS), "requests": len(REGIONS) * REQUESTS_PER_CELL},
            "slo": ["errors < 1%"],
            "schedule": {"cron": "0 0 29 2 *"},
            **SHORT,
        }
        self.serve.add(spec)

    def start_probe(self):
        self.serve.ttfleet("schedule", "run", "probe")
        self.probes += 1

    def end_probe(self):
        """Gives the status of each cell that is not ok. One that is ok must have made all of its
        requests, of which a restart may cancel the one in flight."""
        wait_until(lambda: self.serve.slots("probe")[-1]["state"] == "ran", PATIENCE_S)
        cells = self.rig.stored_summary(self.probes)["verdict"]["cells"]
        statuses = {(cell["target"], cell["region"]): cell["status"] for cell in cells}
        assert sorted(statuses) == [(name, region) for name in PROVIDERS for region in REGIONS]
        answers = Counter(
            (record["target"], record["region"])
            for record in self.rig.stored_records(self.probes)
            if record["status"] in ("ok", "cancelled")
        )
        well = [place for place, status in statuses.items() if status == "ok"]
        assert [answers[place] for place in well] == [REQUESTS_PER_CELL] * len(well)
        return {place: status for place, status in statuses.items() if status != "ok"}

    def probe(self):
        self.start_probe()
        return self.end_probe()

    def stop_agent(self, region):
        self.serve.agents[region].popen.terminate()
        self.serve.agents[region].wait()

    def start_agent(self, region):
        self.serve.agents[region] = self.rig.agent(region)

    def probe_while_agent_is_away(self, region):
        self.stop_agent(region)
        self.start_probe()
        self.start_agent(region)
        return self.end_probe()

    def probe_across_restart(self, region, in_preflight):
        with self.providers["zen"].holding(region, in_preflight) as is_holding:
            self.start_probe()
            assert is_holding.wait(PATIENCE_S)
            self.stop_agent(region)
        self.start_agent(region)
        return self.end_probe()

    def restart_agents(self, regions):
        """Restarts an agent before a probe, in a preflight, and amid requests. Gives each probe."""
        return [
            self.probe_while_agent_is_away(regions[0]),
            self.probe_across_restart(regions[1], in_preflight=True),
            self.probe_across_restart(regions[2], in_preflight=False),
        ]

    def told(self, *news):
        """Checks that the webhook's next message has that news, and gives its lines."""
        self.news.append(sorted(news))
        message = self.webhook.message(len(self.news))
        assert self.webhook.news == self.news
        assert message["run"] == self.probes
        *lines, link = message["text"].splitlines()
        assert link == f"{self.serve.url}/#/runs/{self.probes}"
        return lines

    def paged(self, firing=(), resolved=()):
        """Checks that Alertmanager has passed on each of those alerts once, and no other."""
        wanted = {place: ["firing"] for place in firing}
        wanted |= {place: ["firing", "resolved"] for place in resolved}
        count = sum(map(len, wanted.values()))
        wait_until(lambda: len(self.alertmanager.receiver.messages) >= count, PATIENCE_S)
        assert self.alertmanager.notifications == wanted
        assert self.alertmanager.firing == set(firing)


@pytest.fixture
def fleet(rig, webhook, alertmanager):
    providers = {name: Provider() for name in PROVIDERS}
    yield Fleet(rig, providers, webhook, alertmanager)
    for provider in providers.values():
        provider.stop()


def test_an_outage_a_dark_region_rolling_restarts_and_recovery(fleet):
    acme = [("acme", region) for region in REGIONS]
    acme_elsewhere = [("acme", "eu"), ("acme", "us")]
    ap = [("acme", "ap"), ("zen", "ap")]

    # While all is well, a rolling restart costs no probe and sends no message.
    assert fleet.probe() == {}
    assert fleet.restart_agents(REGIONS) == [{}] * 3

    # One provider fails everywhere. The other is still measured.
    fleet.providers["acme"].is_down = True
    outage = dict.fromkeys(acme, "down")
    assert fleet.probe() == outage
    headline, line = fleet.told(*(("firing", *place, "down") for place in acme))
    assert headline == "probe is down and misses its SLO in run 5"
    assert line.startswith("- acme in ap, eu, us: down: ")
    assert "no healthy upstream" in line
    fleet.paged(firing=acme)
    assert fleet.probe() == outage

    # A failing region goes dark, which is no recovery.
    fleet.serve.agents["ap"].kill()
    wait_until(lambda: len(fleet.serve.get("agents")["agents"]) == 2)
    dark = dict.fromkeys(ap, "no_data")
    assert fleet.probe() == outage | dark
    assert fleet.told(("changed", "acme", "ap", "no_data"), ("firing", "zen", "ap", "no_data")) == [
        "probe has no data in run 7",
        "- zen in ap: no data: it had no agent",
        "- acme in ap: changed from down to no data: it had no agent",
        "2 other alerts are still firing.",
    ]
    fleet.paged(firing=acme + ap)

    # Restarts in the middle of all that change nothing.
    assert fleet.restart_agents(["eu", "us", "eu"]) == [outage | dark] * 3

    # The provider recovers, where anyone can see it.
    fleet.providers["acme"].is_down = False
    assert fleet.probe() == dark
    assert fleet.told(*(("resolved", *place, "ok") for place in acme_elsewhere)) == [
        "probe has partly recovered in run 11",
        "- acme in eu, us: ok (was down)",
        "2 other alerts are still firing.",
    ]
    fleet.paged(firing=ap, resolved=acme_elsewhere)
    assert fleet.serve.get("schedules/probe")["misses_slo"]

    # The dark region comes back.
    fleet.start_agent("ap")
    wait_until(lambda: len(fleet.serve.get("agents")["agents"]) == 3)
    assert fleet.probe() == {}
    assert fleet.told(*(("resolved", *place, "ok") for place in ap)) == [
        "probe meets its SLO again in run 12",
        "- acme in ap: ok (was no data)",
        "- zen in ap: ok (was no data)",
    ]
    fleet.paged(resolved=acme + ap)
    assert not fleet.serve.get("schedules/probe")["misses_slo"]
    assert [slot["run"] for slot in fleet.serve.slots("probe")] == list(range(1, 13))
    sent = [request.id for provider in fleet.providers.values() for request in provider.log]
    assert len(sent) == len(set(sent))
