"""With TTFLEET_FORBID_SKIPS=1, as in CI, a skipped test fails unless its reason is named here."""

import os

import pytest

# The test machine may lack these through no fault of the change under test.
NO_TEST_DATA = "the folder TTFLEET_TEST_DATA, whose files are not in the repository, is missing"
NO_NAMESPACES = "this machine does not let this user make network namespaces"
NO_MOUNTS = "this machine does not let this user mount a small disk"
# These tests run in the builds that have no sanitizer.
SANITIZER_BREAKS_FAKETIME = "libfaketime does not work under the sanitizers"
SANITIZER_IS_SLOW = "the sanitizers slow the agent"

ALLOWED_REASONS = {
    NO_TEST_DATA,
    NO_NAMESPACES,
    NO_MOUNTS,
    SANITIZER_BREAKS_FAKETIME,
    SANITIZER_IS_SLOW,
}


def fail_unless_allowed(report: pytest.TestReport | pytest.CollectReport) -> None:
    if not report.skipped or os.environ.get("TTFLEET_FORBID_SKIPS") != "1":
        return
    if hasattr(report, "wasxfail"):
        reason = f"expected to fail: {report.wasxfail}"
        del report.wasxfail  # or pytest would not count the failure
    else:
        reason = report.longrepr[2].removeprefix("Skipped: ")
    if reason not in ALLOWED_REASONS:
        report.outcome = "failed"
        report.longrepr = f"skipped, for a reason that forbid_skips.py does not allow: {reason}"
