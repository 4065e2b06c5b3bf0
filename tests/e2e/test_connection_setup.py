"""A connection that is made within a run: its handshake, and ttfleet's own part of that."""

import socket
import ssl
import threading
import time

import pytest

from mock_llm_server import MockServer
from processes import frozen
from serve_process import spec_for


class ServerWithSlowHandshakes(MockServer):
    """`before_handshake` is called once the client's hello is there."""

    def __init__(self, certificate, before_handshake):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self.before_handshake = before_handshake
        super().__init__()
        self.url = self.url.replace("http", "https")

    def get_request(self):
        connection, address = super().get_request()
        connection.recv(1, socket.MSG_PEEK)
        self.before_handshake()
        return self.context.wrap_socket(connection, server_side=True), address


def one_fresh_request(rig, certificate, before_handshake):
    server = ServerWithSlowHandshakes(certificate, before_handshake)
    try:
        spec = spec_for(server, target={"ca_file": str(certificate)})
        [record] = rig.coordinate(1, "--requests", 1, "--no-preflight", spec=spec).wait().records
    finally:
        server.stop()
    assert record["status"] == "ok"
    return record


def test_a_slow_servers_handshake_is_not_ttfleets_own_time(rig, certificate):
    rig.agent("eu")
    record = one_fresh_request(rig, certificate, lambda: time.sleep(1))
    assert record["own_setup_ms"] > 0
    assert record["connect_ms"] + record["tls_ms"] - record["own_setup_ms"] > 700


def test_a_handshake_that_waits_for_the_agent_is_its_own_time(rig, certificate):
    agent = rig.agent("eu")
    is_frozen = threading.Event()

    def freeze():
        with frozen(agent.popen.pid):
            is_frozen.set()
            time.sleep(1)

    def answer_a_frozen_agent():
        threading.Thread(target=freeze).start()
        is_frozen.wait()

    record = one_fresh_request(rig, certificate, answer_a_frozen_agent)
    assert 700 < record["own_setup_ms"] <= record["connect_ms"] + record["tls_ms"] + 0.001


@pytest.mark.parametrize(("connection", "resumes"), [("reuse", True), ("fresh", False)])
def test_only_a_client_that_reuses_resumes_its_tls_sessions(
    rig, https_server, certificate, connection, resumes
):
    resumed = []

    def answer_and_close(handler, request):
        resumed.append(handler.connection.session_reused)
        handler.generate(request, {"Connection": "close"})
        return True

    https_server.behaviour = answer_and_close
    spec = spec_for(https_server, target={"ca_file": str(certificate), "connection": connection})
    records = rig.run("--requests", 4, "--no-preflight", spec=spec).records
    assert resumed == [False, resumes, resumes, resumes]
    assert all(record["own_setup_ms"] > 0 for record in records)


def test_a_reused_connection_has_no_set_up(rig, server):
    first, second = rig.run("--requests", 2, "--no-preflight", spec=spec_for(server)).records
    assert 0 < first["own_setup_ms"] <= first["connect_ms"]
    assert second["own_setup_ms"] is None
