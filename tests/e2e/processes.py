"""Starts the real programs in a scratch folder, and ends each of them after the test."""

import contextlib
import copy
import itertools
import json
import math
import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from forbid_skips import NO_TEST_DATA

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("TTFLEET_BIN", ROOT / "build/bin")).resolve()
DEPLOY = ROOT / "deploy"
TTFLEET = PROGRAMS / "ttfleet"
SANITIZED = "ASAN_OPTIONS" in os.environ or "TSAN_OPTIONS" in os.environ
COMMAND_SECONDS = 90  # after which a command counts as hung
HEAVY_WORK_SECONDS = 300  # the same for one that takes a minute under the sanitizers

# Ports below the kernel's ephemeral range, in a separate block for each pytest worker.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
PORTS = itertools.count(12000 + 2000 * WORKER + os.getpid() % 1000)


def free_port():
    for port in PORTS:
        with socket.socket() as attempt:
            try:
                attempt.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise AssertionError("unreachable")


def is_listening(port):
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


def outside_file(name):
    """A large or third-party file that is not in the repository. Without it the test is skipped."""
    folder = Path(os.environ.get("TTFLEET_TEST_DATA", ROOT.parent / "shared")).resolve()
    if not folder.exists():
        pytest.skip(NO_TEST_DATA)
    path = folder / name
    if not path.exists():
        pytest.skip(f"no {name} under TTFLEET_TEST_DATA")
    return path


def fetch(url, body=None):
    """The page, or None while the server is not up."""
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, body) as page:
            return page.read().decode()
    except OSError:
        return None


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the wait timed out"
        time.sleep(0.02)
    return result


def has_stopped(process_id):
    for thread in Path(f"/proc/{process_id}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            if "State:\tT" not in (thread / "status").read_text():
                return False
    return True


@contextlib.contextmanager
def frozen(process_id):
    """Threads run on for a moment after SIGSTOP is sent, so this waits until all have stopped."""
    os.kill(process_id, signal.SIGSTOP)
    try:
        wait_until(lambda: has_stopped(process_id))
        yield
    finally:
        os.kill(process_id, signal.SIGCONT)


def percentile(values, percent):
    ordered = sorted(values)
    return ordered[max(1, math.ceil(round(percent * len(ordered) / 100, 9))) - 1]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Process:
    """A started program. Its output, summary and records are in files named STEM.SUFFIX."""

    def __init__(self, command, stem, folder, environment):
        self.stem = stem
        with open(f"{stem}.out", "w") as out, open(f"{stem}.err", "w") as err:
            self.popen = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=folder,
                env=environment,
            )

    def read(self, suffix):
        return Path(f"{self.stem}.{suffix}").read_text()

    out = property(lambda self: self.read("out"))
    err = property(lambda self: self.read("err"))
    summary = property(lambda self: json.loads(self.read("json")))
    records = property(lambda self: json_lines(self.read("jsonl")))
    findings = property(lambda self: [finding["code"] for finding in self.summary["findings"]])

    def wait(self, status=0, seconds=COMMAND_SECONDS):
        assert self.popen.wait(seconds) == status, self.err
        return self

    def says(self, text):
        """Waits until the text is in its standard error."""
        wait_until(lambda: text in self.err or self.popen.poll() is not None)
        assert text in self.err
        return self

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Rig:
    """One test's scratch folder, store, coordinator address and processes."""

    def __init__(self, folder):
        self.folder = folder
        self.programs = PROGRAMS
        self.processes = []
        self.address = f"127.0.0.1:{free_port()}"
        self.store = folder / "data/ttfleet/ttfleet.db"
        self.environment = {
            **os.environ,
            "XDG_DATA_HOME": str(folder / "data"),
            "XDG_STATE_HOME": str(folder / "state"),
            "TTFLEET_URL": "",
            "TTFLEET_TOKEN": "",
        }

    def using(self, programs):
        """The same folder, store and address, with the programs of another build."""
        other = copy.copy(self)
        other.programs = programs
        return other

    def next_stem(self):
        return self.folder / f"process{len(self.processes)}"

    def start(self, *command, env=None):
        environment = {**self.environment, **(env or {})}
        self.processes.append(Process(command, self.next_stem(), self.folder, environment))
        return self.processes[-1]

    def start_ttfleet(self, *words, under=(), env=None):
        return self.start(*under, self.programs / "ttfleet", *words, env=env)

    def ttfleet(self, *words, status=0, env=None, seconds=COMMAND_SECONDS):
        return self.start_ttfleet(*words, env=env).wait(status, seconds)

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def start_run(self, *flags, spec=None, under=(), env=None):
        stem = self.next_stem()
        files = [self.write(f"{stem.name}.spec", json.dumps(spec))] if spec else []
        outputs = ["--json", f"{stem}.json", "--records", f"{stem}.jsonl"]
        return self.start_ttfleet("run", *files, *flags, *outputs, under=under, env=env)

    def run(self, *flags, status=0, **options):
        return self.start_run(*flags, **options).wait(status)

    def coordinate(self, agents, *flags, **options):
        """Starts a run that waits for this many agents to dial in."""
        return self.start_run("--listen", self.address, "--agents", agents, *flags, **options)

    def start_agent(self, *flags, under=(), env=None):
        return self.start(*under, self.programs / "ttfleet-agent", *flags, env=env)

    def agent(self, region, *flags, address=None, **options):
        joining = ["--coordinator", address or self.address, "--region", region, "--name", region]
        return self.start_agent(*joining, *flags, **options)

    def invite(self, name, region=None, fleet="fleet", address=None):
        if not (self.folder / fleet).exists():
            self.ttfleet("fleet", "init", "--fleet", fleet)
        where = ["--region", region or name, "--coordinator", address or self.address]
        text = self.ttfleet("fleet", "invite", name, "--fleet", fleet, *where).out
        return self.write(f"{fleet}-{name}.invite", text)

    def stored_records(self, run="last"):
        return json_lines(self.ttfleet("report", run, "--format", "jsonl").out)

    def stored_summary(self, run="last", *flags):
        return json.loads(self.ttfleet("report", run, "--format", "json", *flags).out)

    def simulator(self, *flags):
        process = self.start_ttfleet("sim", "--port", 0, *flags)
        return wait_until(lambda: process.out.strip())

    def nginx(self, port, server_block):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path .;" for kind in kinds)
        settings = f"""daemon off; master_process off; pid {port}.pid; events {{}}
            http {{ access_log off; {temporary} server {{ {server_block} }} }}"""
        file = self.write(f"{port}.conf", settings)
        self.start(program("nginx"), "-e", "stderr", "-p", self.folder, "-c", file)
        wait_until(lambda: is_listening(port))

    def close(self):
        for process in self.processes:
            process.popen.terminate()
        for process in self.processes:
            try:
                process.popen.wait(20)
            finally:
                process.kill()
        for process in self.processes:
            assert "Sanitizer" not in process.err, process.err
            assert "runtime error" not in process.err, process.err
