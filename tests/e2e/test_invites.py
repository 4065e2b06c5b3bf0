"""GET /server, and making and revoking invites through the API."""

import fcntl
import json
import os
from concurrent.futures import ThreadPoolExecutor

from empty_serve import READER, EmptyServe, fleet_flags
from processes import free_port, wait_until


def invite_for(rig, name="paris", **changes):
    return {"name": name, "region": "eu-west", "coordinator": rig.address, **changes}


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def refusals(serve, headers=None):
    """The kinds that GET /server gives, for inviting and for revoking."""
    server = serve.ask("GET", "server", headers=headers)[1]
    return [(server[key] or {}).get("kind") for key in ("invite_refusal", "revoke_refusal")]


def test_the_server_says_how_it_was_started_and_gives_no_key(rig):
    serve = EmptyServe(rig, "--local-agent")
    server = serve.get("server")
    assert server["version"] == rig.ttfleet("--version").out.split()[-1]
    assert (server["listen"], server["fleet_folder"], server["keys"]) == (None, None, [])
    assert server["has_local_agent"]
    assert refusals(serve) == ["no_fleet", "no_fleet"]
    assert serve.get("invites") == {"invites": []}
    assert serve.ask("POST", "invites", invite_for(rig))[0] == 409
    assert serve.ask("DELETE", "invites/paris")[0] == 409

    serve.stop()
    rules = ["--allow-key", "A_KEY=api.example.com", "--allow-key", "A_KEY=[::1]:8000"]
    serve.start(*fleet_flags(rig), *rules, env={"A_KEY": "sk-very-secret"})
    server = serve.get("server")
    assert server["listen"] == {"address": rig.address, "dial_address": rig.address}
    assert server["fleet_folder"] == str(rig.folder / "fleet")
    assert server["keys"] == [
        {"variable": "A_KEY", "host": "api.example.com"},
        {"variable": "A_KEY", "host": "[::1]:8000"},
    ]
    assert "sk-very-secret" not in json.dumps(server)
    assert refusals(serve) == [None, None]


def test_a_wildcard_address_is_dialled_at_the_host_of_the_public_url(rig):
    port = free_port()
    serve = EmptyServe(rig, *fleet_flags(rig, f":{port}"))
    assert serve.get("server")["listen"] == {"address": f"0.0.0.0:{port}", "dial_address": None}
    serve.stop()
    serve.start("--public-url", "https://fleet.example.com:8443/ttfleet")
    assert serve.get("server")["listen"]["dial_address"] == f"fleet.example.com:{port}"


def test_an_invite_is_made_once_kept_nowhere_and_shared_with_the_command_line(rig):
    serve = EmptyServe(rig, *fleet_flags(rig))
    status, invite = serve.ask("POST", "invites", invite_for(rig))
    assert status == 201
    agent = rig.start_agent(rig.write("paris.invite", invite["text"]))
    [joined] = wait_until(lambda: serve.get("agents")["agents"])
    version = serve.get("server")["version"]
    assert (joined["name"], joined["version"], joined["has_invite"]) == ("paris", version, True)
    assert 0 <= serve.get("status")["at"] - joined["last_seen_at"] < 30
    assert serve.ttfleet("agents").out.splitlines()[1].split()[:3] == ["paris", "eu-west", version]
    listed = rig.ttfleet("fleet", "list", "--fleet", "fleet", "--format", "json").out
    assert serve.get("invites") == json.loads(listed)

    rig.ttfleet("fleet", "revoke", "paris", "--fleet", "fleet")
    assert "revoked" in agent.wait(1).err
    serve.stop()
    line_of_key = invite["text"].split("BEGIN PRIVATE KEY-----\n")[1].splitlines()[1].encode()
    holders = [
        name for name in files_in(rig.folder) if line_of_key in (rig.folder / name).read_bytes()
    ]
    assert holders == ["paris.invite"]
    serve.start()
    [left] = serve.get("agents")["departed"]
    assert (left["state"], left["version"]) == ("revoked", version)


def test_a_bad_or_forbidden_request_says_why_and_changes_nothing(rig):
    rig.invite("paris")
    serve = EmptyServe(rig, *fleet_flags(rig), has_tokens=True)
    before = files_in(rig.folder / "fleet")
    for changes, want_status, words in [
        ({"name": "paris"}, 409, "name: paris already has an invite"),
        ({"name": "../outside"}, 400, "name: expected 1 to 63 letters"),
        ({"name": "x" * 64}, 400, "name: expected 1 to 63 letters"),
        ({"name": ".."}, 400, "name: it may not begin with '.'"),
        ({"name": 7}, 400, "name: expected text"),
        ({"region": "eu west"}, 400, "region: expected 1 to 63 letters"),
        ({"coordinator": ":7400"}, 400, "coordinator: expected the address that agents dial"),
        ({"coordinator": "a\nb:7400"}, 400, "is not host:port"),
        ({"regoin": "eu"}, 400, "regoin"),
    ]:
        status, answer = serve.ask("POST", "invites", invite_for(rig, **{"name": "x", **changes}))
        assert status == want_status, changes
        assert words in answer["error"]
    assert serve.ask("DELETE", "invites/..%2Fcoordinator")[0] == 400
    assert serve.ask("DELETE", "invites/lyon")[0] == 404

    reader = {"Authorization": f"Bearer {READER}"}
    through_a_plain_proxy = {"Host": "fleet.example.com"}
    for headers, kind in ((reader, "read_only_token"), (through_a_plain_proxy, "not_confidential")):
        assert refusals(serve, headers) == [kind, kind]
        assert serve.ask("POST", "invites", invite_for(rig, "lyon"), headers)[0] == 403
        assert serve.ask("DELETE", "invites/paris", headers=headers)[0] == 403
        assert len(serve.ask("GET", "invites", headers=headers)[1]["invites"]) == 1
    assert files_in(rig.folder / "fleet") == before


def test_without_the_authoritys_key_it_only_revokes(rig):
    rig.invite("paris")
    (rig.folder / "fleet/authority.key").unlink()
    serve = EmptyServe(rig, *fleet_flags(rig))
    assert refusals(serve) == ["no_authority_key", None]
    status, answer = serve.ask("POST", "invites", invite_for(rig, "lyon"))
    assert status == 409
    assert "fleet/authority.key" in answer["error"]
    assert serve.ask("DELETE", "invites/paris") == (200, {"revoked": "paris"})


def test_a_folder_that_is_mounted_read_only_or_is_another_users_is_named(rig, network):
    """It needs the privileges of `network`, and is skipped without them."""
    rig.invite("paris")
    mount = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro fleet fleet && exec "$@"', "sh"]
    serve = EmptyServe(rig, *fleet_flags(rig), under=mount)
    assert refusals(serve) == ["not_writable", "not_writable"]
    status, answer = serve.ask("DELETE", "invites/paris")
    assert status == 409
    assert "serve cannot write fleet/agents: Read-only file system" in answer["error"]
    serve.stop()

    os.chown(rig.folder / "fleet", 990, 990)
    serve = EmptyServe(rig, *fleet_flags(rig))
    assert refusals(serve) == ["other_owner", "other_owner"]
    assert "sudo -u" in serve.ask("POST", "invites", invite_for(rig, "lyon"))[1]["error"]


def test_requests_at_once_leave_every_invite_valid_or_revoked(rig):
    serve = EmptyServe(rig, *fleet_flags(rig))

    def invite_list_and_revoke(_):
        made = serve.ask("POST", "invites", invite_for(rig))[0]
        return made, serve.ask("GET", "invites")[0], serve.ask("DELETE", "invites/paris")[0]

    with ThreadPoolExecutor(6) as pool:
        made, listed, revoked = zip(*pool.map(invite_list_and_revoke, range(24)), strict=True)
    assert set(made) <= {201, 409}
    assert set(listed) == {200}
    assert set(revoked) <= {200, 404}
    assert revoked.count(200) == made.count(201) > 0
    invites = serve.get("invites")["invites"]
    assert [invite["revoked"] for invite in invites] == [True] * made.count(201)


def test_a_folder_that_stays_locked_fails_the_request_and_not_serve(rig):
    serve = EmptyServe(rig, *fleet_flags(rig))
    descriptor = os.open(rig.folder / "fleet", os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    status, answer = serve.ask("POST", "invites", invite_for(rig))
    os.close(descriptor)
    assert (status, answer["error"]) == (500, "another process has kept fleet locked for 5 s")
    assert serve.ask("POST", "invites", invite_for(rig))[0] == 201
