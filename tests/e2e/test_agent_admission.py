"""Who gets into a fleet, and what each end is told when someone does not."""

import contextlib
import re
import socket
import ssl
import struct
import subprocess
import threading

import msgpack
import pytest

from processes import TTFLEET, wait_until

SHORT = ["--output-tokens", 2, "--prompt-tokens", 16]
HELLO = {"type": "hello", "protocol": 1, "process": "ab" * 16, "name": "x", "region": "claimed"}


def serve(rig, *flags):
    return rig.start(TTFLEET, "serve", "--listen", rig.address, *flags).says("listening")


def dial(rig):
    host, port = rig.address.split(":")
    return socket.create_connection((host, int(port)), timeout=20)


def pem_blocks(invite):
    """The authority, the agent's certificate, and its key."""
    return re.findall(r"-----BEGIN.*?-----END.*?-----\n", invite.read_text(), re.DOTALL)


def ask(link, fields, payload=b""):
    body = msgpack.packb(fields) + payload
    link.sendall(struct.pack(">I", len(body)) + body)
    with link.makefile("rb") as reader:
        return msgpack.unpackb(reader.read(struct.unpack(">I", reader.read(4))[0]))


def wait_for_hang_up(link):
    with contextlib.suppress(ConnectionError), link:
        while link.recv(4096):
            pass


def test_an_invite_is_the_whole_setup_and_replicas_may_share_it(rig, server):
    invite = rig.invite("paris", "eu-west")
    mailed = rig.write("mailed", invite.read_text().replace("\n", "\r\n").encode("utf-16"))
    run = rig.coordinate(
        2, "--fleet", "fleet", "--url", server.url, *SHORT, "--concurrency", 2, "--requests", 8
    )
    rig.start_agent(invite)
    rig.start_agent(mailed)
    agents = [(a["name"], a["region"], a["recorded"]) for a in run.wait().summary["agents"]]
    assert agents == [("paris", "eu-west", 4), ("paris-2", "eu-west", 4)]
    assert {path.stat().st_mode & 0o77 for path in (rig.folder / "fleet").rglob("*")} == {0}


def test_a_fleet_is_never_overwritten_and_a_damaged_invite_says_so(rig):
    invite = rig.invite("paris")
    assert "already holds a fleet" in rig.ttfleet("fleet", "init", "--fleet", "fleet", status=1).err
    cut = rig.write("cut", invite.read_text()[:-100])
    assert "cut short" in rig.start_agent(cut).wait(2).err


def test_revoking_cuts_an_agent_off_in_mid_run_and_keeps_it_out(rig, server):
    released = threading.Event()
    first_requests = {}

    def hold_each_agents_first_request(_, request):
        """So the run cannot end before the test has done its part."""
        agent = request.headers["User-Agent"]
        if request in server.log and first_requests.setdefault(agent, request) is request:
            released.wait(90)

    server.behaviour = hold_each_agents_first_request
    invites = [rig.invite("kept"), rig.invite("gone")]
    run = rig.coordinate(
        2, "--fleet", "fleet", "--url", server.url, *SHORT, "--rate", 20, "--duration", "5s"
    )
    agents = [rig.start_agent(invite) for invite in invites]
    wait_until(lambda: len(server.log) > 10)
    rig.ttfleet("fleet", "revoke", "gone", "--fleet", "fleet")
    assert "was revoked" in agents[1].wait(1).err
    assert "was revoked" in rig.start_agent(invites[1]).wait(1).err
    released.set()
    assert {a["name"]: a["state"] for a in run.wait(4).summary["agents"]} == {
        "gone": "lost",
        "kept": "done",
    }
    assert "its invite was revoked" in run.summary["findings"][0]["text"]


def test_an_agent_of_another_fleet_or_with_no_invite_is_refused_with_the_cause(rig):
    rig.invite("ours")
    coordinator = serve(rig, "--fleet", "fleet")
    rig.start_agent(rig.invite("theirs", fleet="other")).says("no certificate from this fleet")
    rig.agent("plain").says("needs an invite")
    coordinator.says("no certificate from this fleet")
    assert "joined" not in coordinator.err


def test_an_invited_agent_does_not_fall_back_to_plain_text(rig):
    coordinator = serve(rig)
    rig.start_agent(rig.invite("paris")).says("--fleet")
    coordinator.says("it speaks TLS")


def test_an_agents_certificate_cannot_pose_as_the_coordinators(rig):
    authority, certificate, key = pem_blocks(rig.invite("coordinator.ttfleet.invalid", "eu"))
    (rig.folder / "impostor").mkdir()
    for name, text in {
        "authority.pem": authority,
        "coordinator.pem": certificate,
        "coordinator.key": key,
    }.items():
        rig.write(f"impostor/{name}", text)
    impostor = serve(rig, "--fleet", "impostor")
    agent = rig.start_agent(rig.invite("paris")).says("cannot join")
    # Which end learns the cause depends on NNG's version.
    wait_until(lambda: "TLS handshake failed" in agent.err + impostor.err)
    assert "joined" not in impostor.err


def test_name_and_region_are_those_of_the_certificate_whose_key_signs(rig):
    _, own_certificate, own_key = pem_blocks(rig.invite("own", "eu"))
    other_certificate = pem_blocks(rig.invite("other"))[1]
    coordinator = serve(rig, "--fleet", "fleet")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(rig.folder / "fleet/authority.pem")
    own = rig.write("own.pem", own_certificate + own_key)
    context.load_cert_chain(own)

    def join(certificate, challenge=None):
        with context.wrap_socket(dial(rig), server_hostname="coordinator.ttfleet.invalid") as link:
            fresh = ask(link, HELLO)["challenge"]
            statement = f"ttfleet agent proof 1:{challenge or fresh}".encode()
            signature = subprocess.check_output(
                ["openssl", "dgst", "-sha256", "-sign", own], input=statement
            )
            return ask(link, {"type": "proof", "certificate": certificate}, signature)

    assert "does not hold the key" in join(other_certificate)["reason"]
    assert "does not hold the key" in join(own_certificate, "00" * 16)["reason"]
    assert join(own_certificate)["name"] == "own"
    coordinator.says("agent own in eu joined")


def test_without_tls_only_this_machine_is_allowed(rig):
    """Both refuse before they open any socket."""
    assert (
        "--insecure"
        in rig.ttfleet("run", "--url", "localhost:1", "--listen", ":7400", status=2).err
    )
    assert "--insecure" in rig.agent("eu", address="coordinator.invalid:7400").wait(2).err


def test_a_newer_agent_joins_while_the_protocols_overlap(rig):
    coordinator = serve(rig)
    with dial(rig) as link:
        newer = {**HELLO, "protocol": 9, "oldest_protocol": 1, "novelty": [1]}
        assert ask(link, newer)["protocol"] == 1
        unknown = msgpack.packb({"type": "novelty"})
        link.sendall(struct.pack(">I", len(unknown)) + unknown)
        assert ask(link, {"type": "probe", "sent_ns": 5})["sent_ns"] == 5
    with dial(rig) as link:
        assert (
            "upgrade the coordinator"
            in ask(link, {**HELLO, "protocol": 9, "oldest_protocol": 9})["reason"]
        )
    coordinator.says("upgrade the coordinator")


@pytest.mark.parametrize("tls", [False, True])
def test_peers_that_are_not_agents_are_dropped_and_disturb_no_one(rig, server, tls):
    invite = rig.invite("eu")
    load = ["--url", server.url, *SHORT, "--rate", 20, "--arrival", "constant", "--duration", "7s"]
    run = rig.coordinate(1, *load, *(["--fleet", "fleet"] if tls else [])).says("waiting for")
    silent = [dial(rig) for _ in range(20)]
    for _ in range(20):
        with dial(rig) as link:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            link.shutdown(socket.SHUT_WR)
    agent = rig.start_agent(invite) if tls else rig.agent("eu")
    wait_until(lambda: server.log)
    for garbage in (
        b"GET / HTTP/1.1\r\n\r\n",
        b"\x7f\xff\xff\xff!",
        b"\0\0\0\x05\xdf\xff\xff\xff\xff",
        bytes(range(255, 0, -1)),
    ):
        link = dial(rig)
        link.sendall(garbage)
        silent.append(link)
    for link in silent:
        wait_for_hang_up(link)
    assert run.popen.poll() is None
    assert run.wait().summary["all"]["ok"] == 140
    assert agent.err.count("joined") == 1


def test_a_status_file_follows_the_link_and_replaces_no_other_file(rig):
    status = rig.folder / "status"
    agent = rig.agent("eu", "--status-file", status)
    wait_until(lambda: status.exists() and status.read_text() == "dialling\n")
    rig.coordinate(2, "--url", "http://127.0.0.1:1")
    wait_until(lambda: status.read_text() == "joined\n")
    agent.popen.terminate()
    agent.wait()
    assert not status.exists()
    invite = rig.invite("paris")
    for path, cause in ((invite, "is not a status file"), ("none/status", "No such file")):
        assert cause in rig.agent("eu", "--status-file", path).wait(2).err
    assert "ttfleet-invite" in invite.read_text()


def test_init_if_missing_leaves_a_fleet_as_it_is(rig):
    rig.ttfleet("fleet", "init", "--if-missing", "--fleet", "fleet")
    authority = (rig.folder / "fleet/authority.pem").read_text()
    rig.ttfleet("fleet", "init", "--if-missing", "--fleet", "fleet")
    assert (rig.folder / "fleet/authority.pem").read_text() == authority
