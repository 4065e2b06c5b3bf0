"""The repository's own rules: what each folder may use, and that every link to the manual holds."""

import re
import shutil

import pytest

from processes import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize(
    ("folder", "header", "is_allowed"),
    [
        ("coordinator", '"agent/agent.h"', True),
        ("coordinator", '"agent/load/pacer.h"', False),
        ("coordinator", '"../agent/load/pacer.h"', False),
        ("agent", '"coordinator/store/sql.h"', False),
        ("agent", "<yaml.h>", False),
        ("common", '"agent/agent.h"', False),
        ("common", "<curl/curl.h>", False),
    ],
)
def test_the_build_holds_the_folder_rules(rig, folder, header, is_allowed):
    for name in ("agent", "common", "coordinator"):
        (rig.folder / name).mkdir()
        shutil.copy(ROOT / "common/log.h", rig.folder / name)
    rig.write(f"{folder}/new.c", f"#include {header}\n")
    check = rig.start("cmake", "-P", ROOT / ".ci/folder_rules.cmake").wait(0 if is_allowed else 1)
    assert is_allowed or f"{folder}/new.c" in check.err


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
