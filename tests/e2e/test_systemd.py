"""The systemd units: what systemd says of them, and their command lines as a fleet."""

import re
import shlex
from string import Template

import pytest

from container_sandbox import check_that_sigterm_loses_nothing
from processes import DEPLOY, PROGRAMS, program

pytestmark = pytest.mark.deploy

UNITS = ["ttfleet.service", "ttfleet-agent.service"]


def settings_of(unit):
    return dict(re.findall(r"^(\w+)=(.*)$", (DEPLOY / "systemd" / unit).read_text(), re.MULTILINE))


def words_of(line, environment):
    return shlex.split(Template(line).substitute(environment))


def start_unit(sandbox, unit, user, flags="", credential=None):
    settings = settings_of(unit)
    state = f"/var/lib/{settings['StateDirectory']}"
    environment = {"FLAGS": flags, "CREDENTIALS_DIRECTORY": f"/run/credentials/{unit}"}
    container = sandbox.container(words_of(settings["ExecStart"], environment), user)
    container.writable = {
        state: sandbox.volume(f"{user}", user),
        "/tmp": sandbox.volume(f"{user}-tmp", user),
    }
    if "LoadCredential" in settings:
        files = {settings["LoadCredential"].split(":")[0]: credential}
        container.read_only[environment["CREDENTIALS_DIRECTORY"]] = sandbox.volume(
            f"{user}-in", user, files
        )
    for _ in range(2 if "ExecStartPre" in settings else 0):  # as after a restart
        container.run(*words_of(settings["ExecStartPre"], environment))
    return container.start()


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_finds_nothing_wrong_and_little_exposed(rig, unit):
    installed = [program("bwrap"), "--dev-bind", "/", "/", "--bind", PROGRAMS, "/usr/local/bin"]
    analyze, path = program("systemd-analyze"), DEPLOY / "systemd" / unit
    verified = rig.start(*installed, analyze, "verify", "--man=no", path).wait()
    assert verified.out + verified.err == ""
    rig.start(*installed, analyze, "security", "--offline=true", "--threshold=15", path).wait()


def test_the_units_make_a_fleet_that_sigterm_costs_nothing(sandbox):
    coordinator = start_unit(sandbox, "ttfleet.service", 990)
    coordinator.process.says("listening on")
    agents = []
    for user, region in enumerate(["ap", "eu", "us"], 61200):
        where = ["--coordinator", "localhost:7400", "--fleet", "/var/lib/ttfleet/fleet"]
        invite = coordinator.run("ttfleet", "fleet", "invite", region, "--region", region, *where)
        flags = "--allow-target 127.0.0.1"
        agents.append(start_unit(sandbox, "ttfleet-agent.service", user, flags, invite))
    summary = check_that_sigterm_loses_nothing(sandbox, coordinator, agents)
    assert sorted(summary["regions"]) == ["ap", "eu", "us"]


def test_root_may_not_leave_files_that_the_coordinator_cannot_read(sandbox):
    sandbox.rig.invite("paris")
    sandbox.volume("../fleet", 990)
    refused = sandbox.rig.ttfleet("fleet", "revoke", "paris", "--fleet", "fleet", status=1)
    assert "sudo -u" in refused.err
    assert not (sandbox.rig.folder / "fleet/revoked").exists()
