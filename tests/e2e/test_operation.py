"""Running a standing fleet: notes and invites."""

import json
import os
import time
from datetime import datetime

import pytest

from serve_process import Serve


def printed(process):
    return json.loads(process.out)


def unix_time(text):
    return datetime.fromisoformat(text).timestamp()


def test_notes_are_added_listed_and_removed_with_and_without_serve(rig):
    assert "no store" in rig.ttfleet("note", "deployed", status=1).err
    serve = Serve(rig)
    before = time.time()
    serve.ttfleet("note", "build 1.4 <b>ñ</b>")
    after = time.time()
    rig.ttfleet("note", "new GPUs", "--at", "2026-03-01 21:00", "--timezone", "Asia/Tokyo")
    serve.ttfleet("note", "a mistake", "--at", "2h")

    notes = serve.get("notes")["notes"]
    assert notes == printed(rig.ttfleet("notes", "--format", "json"))["notes"]
    by_id = {note["id"]: note for note in notes}
    assert [note["at"] for note in notes] == sorted(note["at"] for note in notes)
    assert before <= by_id[1]["at"] <= after
    assert by_id[2]["at"] == unix_time("2026-03-01 12:00Z")
    assert after <= by_id[3]["at"] + 7200 <= time.time()
    one_day = serve.ttfleet("notes", "--from", "2026-03-01", "--to", "2026-03-01").out
    assert one_day.splitlines()[1:] == ["2     2026-03-01 12:00:00 UTC  new GPUs"]

    assert "a mistake" in serve.ttfleet("notes", "rm", 3).err
    for words, cause in [
        (["notes", "rm", 3], "there is no note 3"),
        (["notes", "rm", "last"], "not a note's number"),
        (["note", "list"], "ttfleet notes list"),
        (["note", " "], "needs a text"),
        (["note", "one\ntwo"], "one line"),
        (["note", "x" * 501], "limit of 500 bytes"),
        (["note", "deployed", "--at", "teatime"], "'teatime' is not a date"),
    ]:
        assert cause in serve.ttfleet(*words, status=2).err
    texts = {note["text"] for note in serve.get("notes")["notes"]}
    assert texts == {"build 1.4 <b>ñ</b>", "new GPUs"}


def test_fleet_list_shows_every_invite_and_no_key(rig):
    assert "not a fleet folder" in rig.ttfleet("fleet", "list", "--fleet", "fleet", status=1).err
    rig.invite("paris", "eu")
    rig.ttfleet("fleet", "revoke", "paris", "--fleet", "fleet")
    rig.invite("paris", "eu")
    rig.invite("tokyo", "ap")
    os.utime(rig.folder / "fleet/agents/paris.pem", (0, 0))  # as a copy of the folder may
    as_released = rig.folder / "fleet/agents/tokyo.pem"
    as_released.write_text(as_released.read_text().split("\n", 1)[1])
    os.utime(as_released, (1e9, 1e9))

    listing = ["fleet", "list", "--fleet", "fleet"]
    now = pytest.approx(time.time(), abs=600)
    assert printed(rig.ttfleet(*listing, "--format", "json"))["invites"] == [
        {"name": "tokyo", "region": "ap", "made_at": 1e9, "revoked": False},
        {"name": "paris", "region": "eu", "made_at": now, "revoked": True},
        {"name": "paris", "region": "eu", "made_at": now, "revoked": False},
    ]
    rows = [line.split() for line in rig.ttfleet(*listing).out.splitlines()[1:]]
    assert rows[0] == ["tokyo", "ap", "2001-09-09", "01:46:40", "UTC", "valid"]
    assert [row[-1] for row in rows] == ["valid", "revoked", "valid"]
