"""The cookie that a browser gets for its token: what it holds, and what it is good for."""

import http.client
import json
import ssl

from processes import TTFLEET, free_port
from serve_process import Serve

FULL, READER = "full-token", "read-token"


def ask(connection, method, path, headers, body=None):
    """Gives the status, and the parts of the cookie that was set."""
    headers = {"Content-Type": "application/json", **headers}
    connection.request(method, f"/api/v1/{path}", body and json.dumps(body), headers)
    with connection.getresponse() as response:
        answer = response.status, response.getheader("Set-Cookie", "").split("; ")
    connection.close()
    return answer


def test_a_cookie_does_what_its_token_does_and_only_for_this_origin(rig):
    serve = Serve(rig, "--read-token-file", rig.write("reader", READER), token=FULL)
    connection = http.client.HTTPConnection("127.0.0.1", serve.port, timeout=60)
    cookies = {}
    for token in (FULL, READER):
        status, parts = ask(connection, "POST", "session", {"Authorization": f"Bearer {token}"})
        assert (status, parts[1:]) == (200, ["Max-Age=2592000", "HttpOnly", "SameSite=Strict"])
        assert token not in parts[0]
        cookies[token] = parts[0]
    assert ask(connection, "POST", "session", {"Authorization": "Bearer wrong"}) == (401, [""])

    own = {"Origin": serve.url}
    for cookie, method, path, headers, status in [
        (cookies[FULL], "GET", "notes", {}, 200),
        (cookies[FULL], "POST", "notes", own, 201),
        (cookies[FULL], "POST", "notes", {}, 401),
        (cookies[FULL], "POST", "notes", {"Origin": "http://127.0.0.1:1"}, 403),
        (cookies[FULL], "POST", "session", own, 401),
        (cookies[FULL], "GET", "notes", {"Authorization": "Bearer wrong"}, 401),
        (cookies[FULL][:-1], "GET", "notes", {}, 401),
        (cookies[READER], "GET", "notes", {}, 200),
        (cookies[READER], "POST", "notes", own, 403),
    ]:
        body = {"text": "deployed"} if method == "POST" else None
        answer = ask(connection, method, path, {"Cookie": cookie, **headers}, body)
        assert answer == (status, [""]), (method, path, headers)
    assert len(serve.get("notes")["notes"]) == 1


def test_over_https_the_cookie_is_secure(rig, certificate):
    port = free_port()
    files = ["--tls-cert", certificate, "--tls-key", certificate.with_suffix(".key")]
    words = ["serve", "--local-agent", "--http", f"127.0.0.1:{port}", *files]
    rig.start(TTFLEET, *words, env={"TTFLEET_TOKEN": FULL}).says("listening on https://")
    trust = ssl.create_default_context(cafile=certificate)
    connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=trust)
    assert "Secure" in ask(connection, "POST", "session", {"Authorization": f"Bearer {FULL}"})[1]


def test_behind_a_proxy_that_takes_https_it_is_secure_too(rig):
    serve = Serve(rig, token=FULL)
    connection = http.client.HTTPConnection("127.0.0.1", serve.port, timeout=60)
    proxied = {"Host": "fleet.example", "Origin": "https://fleet.example"}
    _, parts = ask(connection, "POST", "session", {"Authorization": f"Bearer {FULL}", **proxied})
    assert parts[0].startswith("ttfleet_session=")
    assert "Secure" in parts
