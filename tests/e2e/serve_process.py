"""Starts a `ttfleet serve`, and talks to it through its HTTP API or the command line."""

import http.client
import json
import signal

from processes import free_port, wait_until

SHORT = {"prompt": {"tokens": 20}, "output": {"tokens": 3}}


def spec_for(server, **more):
    target = {"url": server.url, "model": "m", **more.pop("target", {})}
    return {"target": target, **SHORT, **more}


def probe_for(server, **more):
    """A schedule of one request, whose next slot is on a 29 February, so that it runs by hand."""
    load = {"concurrency": 1, "requests": 1}
    keys = {"name": "probe", "target": {"name": "m"}, "load": load}
    return spec_for(server, **{**keys, "schedule": {"cron": "0 3 29 2 *"}, **more})


class Serve:
    """With regions it has an agent in each, started by `agent_rig`; without, its local agent."""

    def __init__(self, rig, *flags, regions=(), env=None, token=None, agent_rig=None):
        self.rig = rig
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = token
        self.env = {"TTFLEET_TOKEN": token or "", **(env or {})}
        self.flags = ["--listen", rig.address] if regions else ["--local-agent"]
        self.start(*flags)
        self.agents = {region: (agent_rig or rig).agent(region) for region in regions}
        wait_until(lambda: len(self.get("agents")["agents"]) == max(1, len(regions)))

    def start(self, *flags):
        address = ["--http", f"127.0.0.1:{self.port}"]
        self.process = self.rig.start_ttfleet("serve", *address, *self.flags, *flags, env=self.env)
        self.process.says("listening on")

    def stop(self):
        self.process.popen.terminate()
        self.process.wait()

    def reload(self):
        """Sends SIGHUP, and gives what the log says up to the end of the reload."""
        start = len(self.process.err)
        self.process.popen.send_signal(signal.SIGHUP)
        wait_until(lambda: " the schedule files" in self.process.err[start:])
        return self.process.err[start:]

    def request(self, method, path, body=None, headers=None):
        """Gives the status and the text."""
        usual = {"Content-Type": "application/json"}
        if self.token:
            usual["Authorization"] = f"Bearer {self.token}"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        text = json.dumps(body) if isinstance(body, dict) else body
        path = path if path.startswith("/") else f"/api/v1/{path}"
        connection.request(method, path, text, {**usual, **(headers or {})})
        with connection.getresponse() as response:
            answer = response.status, response.read().decode()
        connection.close()
        return answer

    def get(self, path):
        status, text = self.request("GET", path)
        assert status == 200, text
        return json.loads(text)

    def ttfleet(self, *words, env=None, **options):
        client = {"TTFLEET_URL": self.url, "TTFLEET_TOKEN": self.token or "", **(env or {})}
        return self.rig.ttfleet(*words, env=client, **options)

    def spec_file(self, spec):
        return self.rig.write(f"{self.rig.next_stem().name}.yaml", json.dumps(spec))

    def detach(self, spec, *flags, **options):
        return int(self.ttfleet("run", self.spec_file(spec), "--detach", *flags, **options).out)

    def add(self, spec, *flags, **options):
        return self.ttfleet("schedule", "add", self.spec_file(spec), *flags, **options)

    def run(self, number):
        return self.get(f"runs/{number}")

    def under_load(self, number):
        """Waits until the run has stored a request."""
        wait_until(lambda: self.run(number)["requests"] > 0)
        return number

    def ended(self, number, seconds=60):
        """Waits for the run's end, and gives it."""
        wait_until(lambda: self.run(number)["state"] not in ("waiting", "running"), seconds)
        return self.run(number)

    def slots(self, name):
        return self.get(f"schedules/{name}")["slots"]

    def problems(self, *kinds):
        """Waits until the status lists just those kinds of problem, and gives its problems."""
        seen = []

        def matches():
            seen[:] = self.get("status")["problems"]
            return [problem["kind"] for problem in seen] == list(kinds)

        try:
            wait_until(matches, 60)
        except AssertionError:
            raise AssertionError(f"wanted {kinds}, and the status has {seen}") from None
        return seen

    def run_schedule(self, name):
        """Has it run once, and gives the slot when the run has been judged."""
        self.ttfleet("schedule", "run", name)
        wait_until(lambda: self.slots(name)[-1]["state"] in ("ran", "skipped"), 60)
        return self.slots(name)[-1]
