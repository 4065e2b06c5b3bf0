"""Client certificates, against real nginx, and a server and a proxy that refuse in TLS itself."""

import base64
import contextlib
import json
import select
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

from mock_llm_server import MockServer
from processes import free_port, wait_until
from serve_process import Serve, probe_for, spec_for

FEW = {"concurrency": 2, "requests": 4}
OURS = {"client_cert": "me.pem", "client_key": "me.key"}
STRANGERS = {"client_cert": "stranger.pem", "client_key": "stranger.key"}


def issue(folder, name, issuer=None):
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    request += ["-nodes", "-subj", f"/CN={name}", "-out", f"{name}.pem", "-keyout", f"{name}.key"]
    request += ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"] if issuer else []
    subprocess.run(request, check=True, capture_output=True, cwd=folder)


@pytest.fixture(autouse=True)
def certificates(tmp_path, certificate):
    """The servers trust only the root, so me.pem works only with its chain."""
    for name, issuer in [("root", None), ("middle", "root"), ("me", "middle"), ("stranger", None)]:
        issue(tmp_path, name, issuer)
    with open(tmp_path / "me.pem", "a") as chain:
        chain.write((tmp_path / "middle.pem").read_text())


def demanding_context(folder, version=ssl.TLSVersion.TLSv1_3):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    context.load_verify_locations(folder / "root.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    context.maximum_version = version
    return context


def start_gateway(rig, server):
    port = free_port()
    rig.nginx(
        port,
        f"""listen 127.0.0.1:{port} ssl; ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate server.pem; ssl_certificate_key server.key;
        ssl_client_certificate root.pem; ssl_verify_client on; ssl_verify_depth 2;
        location / {{ proxy_pass http://127.0.0.1:{server.port}; proxy_buffering off;
                      proxy_http_version 1.1; proxy_set_header X-Client $ssl_client_s_dn; }}""",
    )
    return f"https://127.0.0.1:{port}"


def spec_through(server, load=FEW, **target):
    return spec_for(server, target={"ca_file": "server.pem", **target}, load=load)


def test_nginx_gets_it_from_discovery_the_load_and_the_scraper(rig, server):
    gateway = start_gateway(rig, server)
    server.metrics_page = "vllm:num_requests_running 3\n"
    rig.write("both.pem", (rig.folder / "me.key").read_text() + (rig.folder / "me.pem").read_text())
    target = {"url": gateway, "metrics_url": f"{gateway}/metrics", "client_cert": "both.pem"}
    spec = spec_through(server, load={"concurrency": 4, "duration": "1s"}, **target)
    del spec["target"]["model"]
    run = rig.run("--workers", 2, spec=spec)
    assert {record["status"] for record in run.records} == {"ok"}
    assert {request.headers["X-Client"] for request in server.requests} == {"CN=me"}
    assert all(record["reused"] for record in run.records)
    assert "nothing from" not in run.err
    assert run.summary["server_metrics"]


def test_the_refusals_of_nginx_name_the_key(rig, server):
    gateway = start_gateway(rig, server)
    missing = rig.ttfleet("run", "--url", gateway, "--set", "target.ca_file=server.pem", status=1)
    assert "it asks for a client certificate, so give one with `client_cert`" in missing.err
    refused = rig.run(spec=spec_through(server, url=gateway, **STRANGERS), status=1)
    assert "it refused the certificate in `client_cert`" in refused.err
    server.behaviour = lambda handler, _: handler.reply(400, {"error": "no such model"}) or True
    let_in = rig.run(spec=spec_through(server, url=gateway, **OURS), status=1)
    assert "no such model" in let_in.err
    assert "client_cert" not in let_in.err


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=str)
def test_a_refusal_in_tls_names_the_key(rig, version):
    server = MockServer(tls=demanding_context(rig.folder, version))
    try:
        assert "give one with `client_cert`" in rig.run(spec=spec_through(server), status=1).err
        refused = rig.run(spec=spec_through(server, **STRANGERS), status=1)
        assert "refused the certificate in `client_cert`" in refused.err
        run = rig.run(spec=spec_through(server, connection="fresh", **OURS))
        assert [record["status"] for record in run.records] == ["ok"] * 4
    finally:
        server.stop()


def test_a_private_key_in_place_of_its_path_is_not_shown(rig, server):
    pem = (rig.folder / "me.key").read_text()
    for pasted in (pem, base64.b64encode(pem.encode()).decode()):
        spec = spec_through(server, url="https://gpu", client_cert="me.pem", client_key=pasted)
        error = rig.ttfleet("check", rig.write("spec.yaml", json.dumps(spec)), status=2).err
        assert error.endswith("client_key: expected a file's path, and not the PEM text itself\n")


def test_a_binary_certificate_gets_the_command_that_converts_it(rig, server):
    der = ssl.PEM_cert_to_DER_cert((rig.folder / "root.pem").read_text())
    (rig.folder / "me.der").write_bytes(der)
    spec = spec_through(server, url="https://gpu", client_cert="me.der", client_key="me.key")
    check = rig.ttfleet("check", rig.write("spec.yaml", json.dumps(spec)), status=2)
    assert "`openssl x509 -inform der`" in check.err


class Tunnel(socketserver.BaseRequestHandler):
    """Answers any CONNECT with a tunnel to the one server that the proxy has."""

    def handle(self):
        with (
            contextlib.suppress(OSError),
            self.server.tls.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(self.server.upstream) as upstream,
        ):
            if not client.recv(65536).startswith(b"CONNECT "):
                return
            self.server.subjects.add(client.getpeercert()["subject"])
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            client.settimeout(30)
            while True:
                ready = select.select([client, upstream], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                (upstream if ready is client else client).sendall(data)


def test_a_proxy_and_the_server_behind_it_both_get_it(rig):
    server = MockServer(tls=demanding_context(rig.folder))
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)
    proxy.daemon_threads = True
    proxy.tls = demanding_context(rig.folder)
    proxy.upstream = server.server_address
    proxy.subjects = set()
    threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
    address = f"https://127.0.0.1:{proxy.server_address[1]}"
    try:
        refused = rig.run(spec=spec_through(server, proxy=address), status=1)
        assert "give one with `client_cert`" in refused.err
        untrusted = spec_through(server, proxy=address, ca_file="root.pem", **OURS)
        assert "client_cert" not in rig.run(spec=untrusted, status=1).err
        assert proxy.subjects == set()
        run = rig.run(spec=spec_through(server, proxy=address, **OURS))
        assert [record["status"] for record in run.records] == ["ok"] * 4
        assert proxy.subjects == {((("commonName", "me"),),)}
    finally:
        proxy.shutdown()
        proxy.server_close()
        server.stop()


def test_serve_stores_no_private_key(rig, server):
    gateway = start_gateway(rig, server)
    serve = Serve(rig, regions=["eu"])
    spec = spec_through(server, load={"rate": 20, "duration": "10m"}, url=gateway, **OURS)
    running = serve.under_load(serve.detach({**spec, "capture": "all"}))
    waiting = serve.detach(spec)
    probe = probe_for(server, target=spec["target"])
    assert "give it to `ttfleet serve` as a file" in serve.add(probe, status=2).err
    names = ("me.pem", "me.key", "server.pem")
    files = {name: (rig.folder / name).read_text() for name in names}
    status, text = serve.request("POST", "schedules", {"spec": probe, "files": files})
    assert (status, "the key in `client_key` must not be" in text) == (400, True)

    serve.stop()
    serve.start(rig.write("probe.yaml", json.dumps({**probe, "shared": True})))
    assert "its client's key in `client_key` was never stored" in serve.ended(waiting)["reason"]
    sent = len(server.log)
    wait_until(lambda: len(server.log) > sent + 3)
    serve.ttfleet("stop", running)
    assert serve.run(serve.run_schedule("probe")["run"])["status"] == "ok"
    secret = files["me.key"].splitlines()[2].encode()
    written = [path for path in rig.folder.rglob("*") if path.is_file()]
    assert [path.name for path in written if secret in path.read_bytes()] == ["me.key"]
