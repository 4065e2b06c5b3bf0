"""Where skips are forbidden, each way to skip a test fails the suite, but for the named reasons."""

import shutil
import sys
from pathlib import Path

import pytest

from forbid_skips import NO_MOUNTS

SKIPS = {
    "in-test": "def test_it(): pytest.skip(REASON)",
    "in-fixture": "@pytest.fixture\ndef tool(): pytest.skip(REASON)\ndef test_it(tool): pass",
    "by-mark": "@pytest.mark.skipif(True, reason=REASON)\ndef test_it(): pass",
    "whole-module": "pytest.skip(REASON, allow_module_level=True)",
}


def run_suite(rig, code, reason, forbid):
    """Beside a test that passes, with this folder's own settings and conftest.py."""
    suite = rig.folder / "suite"
    shutil.copytree(
        Path(__file__).parent,
        suite,
        ignore=shutil.ignore_patterns("test_*", "fixtures"),
        dirs_exist_ok=True,
    )
    rig.write("suite/test_passes.py", "def test_it(): pass")
    rig.write("suite/test_skips.py", f"import pytest\nREASON = {reason!r}\n{code}")
    return rig.start(sys.executable, "-m", "pytest", suite, env={"TTFLEET_FORBID_SKIPS": forbid})


@pytest.mark.parametrize("way", SKIPS)
def test_a_skip_fails_only_where_it_is_forbidden(rig, way):
    assert "1 skipped" in run_suite(rig, SKIPS[way], "no tool", forbid="").wait().out
    assert "1 skipped" in run_suite(rig, SKIPS[way], NO_MOUNTS, forbid="1").wait().out
    forbidden = run_suite(rig, SKIPS[way], "no tool", forbid="1")
    assert "does not allow: no tool" in forbidden.wait(2 if way == "whole-module" else 1).out


def test_an_expected_failure_is_no_way_round_it(rig):
    code = "@pytest.mark.xfail(reason=REASON)\ndef test_it(): assert False"
    assert "expected to fail: later" in run_suite(rig, code, "later", forbid="1").wait(1).out
