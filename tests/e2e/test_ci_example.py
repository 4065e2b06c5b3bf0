"""The CI example: actionlint accepts it, and its steps pass a quick server and stop a slow one."""

import os

import pytest
import yaml

from processes import DEPLOY, PROGRAMS, program

pytestmark = pytest.mark.deploy

WORKFLOW = DEPLOY / "github-actions.yaml"


def test_actionlint_accepts_it(rig):
    assert rig.start(program("actionlint"), WORKFLOW).wait().out == ""


@pytest.mark.parametrize(("ttft", "status"), [("30ms", 0), ("600ms", 3)])
def test_its_steps_gate_on_the_slo(rig, ttft, status):
    _, measure, show = yaml.safe_load(WORKFLOW.read_text())["jobs"]["gate"]["steps"]
    environment = {
        "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
        "STAGING_URL": rig.simulator("--ttft", ttft),
        "LLM_KEY": "a-key",
        "GITHUB_STEP_SUMMARY": "summary.md",
    }
    rig.start("sh", "-ec", measure["run"], env=environment).wait(status)
    rig.start("sh", "-ec", show["run"], env=environment).wait()
    assert "ttft p95" in (rig.folder / "summary.md").read_text()
