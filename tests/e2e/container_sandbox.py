"""Runs a deployment's own command lines, at its own paths and ports, with no container engine.

Each runs in a container made with bubblewrap: as a plain user, on a read-only root that has only
the volumes it declares. The containers of a sandbox share one network namespace, so nothing outside
can reach them.
"""

import json
import os
import signal
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from mock_llm_server import MockServer
from network_namespaces import Network
from processes import PROGRAMS, json_lines, program, wait_until

SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/ssl"]


class Sandbox:
    def __init__(self, rig):
        self.rig = rig
        self.network = Network(rig)
        self.inside = self.network.inside(self.network.hub)
        self.hosts = rig.write("hosts", "127.0.0.1 localhost\n")
        self.hosts.chmod(0o644)
        self.containers = []

    def add_host(self, name):
        with self.hosts.open("a") as hosts:
            print("127.0.0.1", name, file=hosts)

    def volume(self, name, user, files=None):
        folder = self.rig.folder / "volumes" / name
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in (files or {}).items():
            (folder / file).write_text(text)
        for path in (folder, *folder.iterdir()):
            os.chown(path, user, user)
        return folder

    def container(self, command, user, **parts):
        self.containers.append(Container(self, command, user, **parts))
        return self.containers[-1]

    def close(self):
        for container in self.containers:
            if container.is_running():
                os.kill(container.process_id(), signal.SIGKILL)
        self.network.close()


@dataclass
class Container:
    sandbox: Sandbox
    command: list
    user: int
    writable: dict = field(default_factory=dict)
    read_only: dict = field(default_factory=dict)
    environment: dict = field(default_factory=dict)
    process: object = None

    def launch(self, *command):
        files = {path: path for path in SYSTEM if Path(path).exists()}
        files |= {"/usr/local/bin": PROGRAMS, "/etc/hosts": self.sandbox.hosts, **self.read_only}
        words = ["--die-with-parent", "--dev", "/dev", "--proc", "/proc", "--clearenv"]
        for flag, mounts in (("--ro-bind", files), ("--bind", self.writable)):
            for inside, outside in mounts.items():
                words += ["--dir", Path(inside).parent, flag, outside, inside]
        for name, value in {"PATH": "/usr/local/bin:/usr/bin:/bin", **self.environment}.items():
            words += ["--setenv", name, value]
        as_user = ["setpriv", "--reuid", self.user, "--regid", self.user, "--clear-groups"]
        bwrap = [program("bwrap"), *words, "--remount-ro", "/", "--chdir", "/", *as_user]
        return self.sandbox.rig.start(*self.sandbox.inside, *bwrap, *command)

    def run(self, *command, status=0):
        return self.launch(*command).wait(status).out

    def succeeds(self, *command):
        return self.launch(*command).popen.wait(30) == 0

    def start(self):
        self.process = self.launch(*self.command)
        return self

    def is_running(self):
        return self.process and self.process.popen.poll() is None

    def process_id(self):
        """That of the command, which is bwrap's child."""
        outer = self.process.popen.pid
        return int(subprocess.check_output(["pgrep", "-P", str(outer)]))

    def stop(self):
        os.kill(self.process_id(), signal.SIGTERM)
        self.process.wait(seconds=10)


def check_that_sigterm_loses_nothing(sandbox, coordinator, agents):
    """In mid-run the coordinator is stopped, and then an agent, which must keep its results and
    take its share up again."""

    def ask(*words):
        return coordinator.run("ttfleet", *words, "--on", "http://127.0.0.1:7401")

    def the_run():
        return json.loads(ask("runs", "--name", "stops", "--format", "json"))["runs"][0]

    def report():
        return json.loads(ask("report", "stops@last", "--format", "json"))

    server = sandbox.network.in_hub(MockServer)
    load = ["--rate", 20, "--per", "region", "--duration", "10m", "--agents", len(agents)]
    ask("run", "--url", server.url, "--name", "stops", "--output-tokens", 3, *load, "--detach")
    wait_until(lambda: the_run()["requests"] > 0)
    coordinator.stop()
    asked_so_far = len(server.log)
    wait_until(lambda: len(server.log) > asked_so_far + 30)
    agents[0].stop()
    agents[0].process.says("not delivered yet")
    coordinator.start().process.says("listening on")
    agents[0].start()
    wait_until(lambda: any("predecessor" in one and one["started"] for one in report()["agents"]))
    ask("stop", str(the_run()["id"]))
    wait_until(lambda: the_run()["state"] != "running", 60)
    server.stop()

    summary = report()
    records = json_lines(ask("report", "stops@last", "--format", "jsonl"))
    served = {request.id for request in server.log}
    # One that was cancelled may not have reached the server.
    recorded = [
        record["request_id"]
        for record in records
        if record["status"] != "cancelled" or record["request_id"] in served
    ]
    assert sorted(recorded) == sorted(served)
    states = sorted(agent["state"] for agent in summary["agents"])
    assert states == ["shutdown"] + ["stopped"] * len(agents)
    assert {agent["missing"] for agent in summary["agents"]} == {0}
    return summary
