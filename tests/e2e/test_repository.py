"""The repository's own rules: what each folder may use, read spec keys, and links that hold."""

import re

import pytest

from processes import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def check_folder_rules(rig, path, text, problem):
    """Runs the build's check on a tree with that file. `problem` is None if it must pass."""
    files = {"agent/empty.c": "", "common/empty.c": "", "coordinator/cli/empty.c": "", path: text}
    for name, content in files.items():
        (rig.folder / name).parent.mkdir(parents=True, exist_ok=True)
        rig.write(name, content)
    check = rig.start("cmake", "-P", ROOT / ".ci/folder_rules.cmake").wait(1 if problem else 0)
    if problem:
        assert any(path in line and problem in line for line in check.err.splitlines()), check.err


FORBIDDEN = "may not include"
NOT_BELOW = "not in a layer below"
NOT_FROM_ROOT = "not a path from the root"


@pytest.mark.parametrize(
    ("path", "header", "problem"),
    [
        # Between the top folders, and libraries.
        ("coordinator/cli/new.c", '"agent/agent.h"', None),
        ("coordinator/cli/new.c", '"agent/load/pacer.h"', FORBIDDEN),
        ("coordinator/cli/new.c", '"tests/unit/support.h"', FORBIDDEN),
        ("coordinator/time/new.c", '"common/wire/link.h"', None),
        ("agent/new.c", '"coordinator/time/zone.h"', FORBIDDEN),
        ("agent/new.c", "<yaml.h>", FORBIDDEN),
        ("common/new.c", '"agent/agent.h"', FORBIDDEN),
        ("common/new.c", "<sqlite3.h>", FORBIDDEN),
        ("common/new.c", "<curl/curl.h>", FORBIDDEN),
        ("common/url_origin.h", "<curl/curl.h>", FORBIDDEN),
        ("common/url_origin.c", "<curl/curl.h>", None),
        # The coordinator's layers.
        ("coordinator/run/new.c", '"coordinator/run/job.h"', None),
        ("coordinator/report/new.c", '"coordinator/analysis/summary.h"', None),
        ("coordinator/cli/new.c", '"coordinator/time/zone.h"', None),
        ("coordinator/analysis/new.c", '"coordinator/report/html.h"', NOT_BELOW),
        ("coordinator/analysis/new.h", "<coordinator/report/html.h>", NOT_BELOW),
        ("coordinator/schedule/new.c", '"coordinator/alert/webhook.h"', NOT_BELOW),
        ("coordinator/alert/new.c", '"coordinator/schedule/cron.h"', NOT_BELOW),
        ("coordinator/cli/new.c", '"coordinator/unlisted/new.h"', NOT_BELOW),
        # The agent's.
        ("agent/new.c", '"agent/control/job.h"', None),
        ("agent/llm/new.c", '"agent/llm/dialects/openai.h"', None),
        ("agent/llm/dialects/new.c", '"agent/llm/dialect.h"', None),
        ("agent/llm/dialects/new.c", '"agent/stream/framing.h"', None),
        ("agent/control/new.c", '"agent/agent.h"', NOT_BELOW),
        ("agent/llm/dialects/new.c", '"agent/load/pacer.h"', NOT_BELOW),
        ("agent/stream/new.c", '"agent/http/client.h"', NOT_BELOW),
        # Those of common/.
        ("common/wire/new.c", '"common/log.h"', None),
        ("common/new.c", '"common/wire/link.h"', NOT_BELOW),
        ("common/input/new.c", '"common/plan/plan.h"', NOT_BELOW),
        # A relative path would hide the folder that it names.
        ("coordinator/cli/new.c", '"../../agent/load/pacer.h"', NOT_FROM_ROOT),
        ("coordinator/run/new.c", '"coordinator/run/../cli/commands.h"', NOT_FROM_ROOT),
        ("common/new.c", '"wire/link.h"', NOT_FROM_ROOT),
    ],
)
def test_the_build_checks_what_a_folder_includes(rig, path, header, problem):
    check_folder_rules(rig, path, f"#include <stdio.h>\n#include {header}\n", problem)


@pytest.mark.parametrize(
    "path",
    [
        "coordinator/new.c",
        "coordinator/unlisted/new.c",
        "coordinator/store/nested/new.c",
        "coordinator/web/new.c",
        "agent/unlisted/new.h",
        "common/unlisted/new.c",
    ],
)
def test_the_build_refuses_c_in_a_folder_with_no_layer(rig, path):
    check_folder_rules(rig, path, "", "has no row")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('#include "coordinator/store/sql.h"', FORBIDDEN),
        ("sqlite3_close(database);", "sqlite3_close"),
        ('run("SELECT id FROM runs");', "SELECT"),
        ('run("UPDATE runs SET name = ?");', "UPDATE"),
        ('run("DELETE FROM runs");', "DELETE FROM"),
        ('append(" AND id IN (SELECT run FROM events)");', "SELECT"),
        ('append(" WHERE id = ?");', "WHERE"),
        ("#include <sqlite3.h>\nbool read_runs(sqlite3 *database);", None),
        ('struct route route = {"DELETE", "/schedules/{name}"};', None),
    ],
)
def test_the_build_keeps_the_coordinators_sql_in_the_store(rig, text, problem):
    check_folder_rules(rig, "coordinator/store/new.c", text, None)
    check_folder_rules(
        rig, "agent/control/new.c", text.replace("coordinator/store", "common"), None
    )
    check_folder_rules(rig, "coordinator/analysis/new.c", text, problem)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_of_the_manual_leads_somewhere():
    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text())
    ]
    assert len(links) > len(PAGES)
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), (page, path)
        assert not anchor or anchor in anchors_of(target), (page, path, anchor)


def test_every_page_that_the_code_cites_is_there():
    files = [
        file for name in ("agent", "common", "coordinator") for file in ROOT.glob(f"{name}/**/*.*")
    ]
    cited = {page for file in files for page in re.findall(r"docs/[-\w/]+\.md", file.read_text())}
    assert cited
    assert [page for page in cited if not (ROOT / page).exists()] == []


def test_every_spec_key_is_read_by_some_code():
    """A key's value is checked only when it is read, so one that is not would accept anything."""
    table = (ROOT / "coordinator/spec/key_table.h").read_text()
    code = "".join(path.read_text() for path in ROOT.glob("coordinator/**/*.c"))
    keys = set(re.findall(r"^KEY\((\w+)", table, re.MULTILINE))
    assert keys
    assert keys - set(re.findall(r"\bKEY_\w+", code)) == set()
