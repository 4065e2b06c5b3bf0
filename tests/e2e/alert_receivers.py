"""Where `serve` sends alerts: a webhook that records them, and a real Prometheus Alertmanager."""

import json

from mock_llm_server import MockServer
from processes import fetch, free_port, program, wait_until


def news_of(message):
    """Each alert of a webhook's message as (event, target, region, status), in a fixed order.

    An alert of the schedule itself has its kind in place of the target, and no region."""
    return sorted(
        (alert["event"], alert["target"] or alert["kind"], alert["region"], alert["status"])
        for alert in message["alerts"]
    )


class Webhook:
    """Answers each post with `status`. `attempts` has every body, and `messages` those it took."""

    def __init__(self):
        self.status = 200
        self.attempts = []
        self.messages = []
        self.server = MockServer()
        self.server.behaviour = self.answer
        self.url = f"http://127.0.0.1:{self.server.port}/hook"

    def answer(self, handler, request):
        status = self.status
        self.attempts.append(request.body)
        if status == 200:
            self.messages.append(request.body)
        handler.reply(status, "ok")
        return True

    def message(self, number):
        """Waits for the message of that number, counted from 1."""
        wait_until(lambda: len(self.messages) >= number, 90)
        return self.messages[number - 1]

    @property
    def news(self):
        return [news_of(message) for message in self.messages]

    def stop(self):
        self.server.stop()


class Alertmanager:
    """On loopback, with no cluster. It passes each alert on to `receiver`, alone and at once."""

    def __init__(self, rig):
        self.rig = rig
        self.program = program("prometheus-alertmanager")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.receiver = Webhook()
        route = {"receiver": "hook", "group_by": ["..."], "group_wait": "0s"}
        settings = {
            "route": {**route, "group_interval": "200ms"},
            "receivers": [{"name": "hook", "webhook_configs": [{"url": self.receiver.url}]}],
        }
        self.file = rig.write(f"alertmanager-{self.port}.yml", json.dumps(settings))
        self.start()

    def start(self):
        self.process = self.rig.start(
            self.program,
            f"--config.file={self.file}",
            f"--storage.path={self.file.with_suffix('')}",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--cluster.listen-address=",
        )
        wait_until(lambda: fetch(f"{self.url}/-/ready"))

    @property
    def alerts(self):
        """Those that fire now, as its API gives them."""
        return json.loads(fetch(f"{self.url}/api/v2/alerts"))

    @property
    def firing(self):
        """The place of each alert that fires now."""
        return {place_of(alert) for alert in self.alerts}

    @property
    def notifications(self):
        """What it has passed on: for each place, "firing" and "resolved" in the order sent."""
        statuses = {}
        for message in list(self.receiver.messages):
            for alert in message["alerts"]:
                statuses.setdefault(place_of(alert), []).append(alert["status"])
        return statuses


def place_of(alert):
    """(target, region) of an alert in Alertmanager, or (alertname, None) if it has neither."""
    labels = alert["labels"]
    return labels.get("target", labels["alertname"]), labels.get("region")
