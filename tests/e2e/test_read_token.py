"""The read-only token, and tokens that are read again."""

import json

from route_table import read_routes
from serve_process import Serve, probe_for, spec_for

KEY = "sk-0123456789abcdefghij"
FULL, READER = "full-token", "read-token"


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def serve_with_reader(rig, *flags, **options):
    files = ["--read-token-file", rig.write("reader", f"{READER}\n")]
    return Serve(rig, *files, *flags, token=FULL, **options)


def test_it_reads_every_route_changes_nothing_and_sees_no_secret(rig, server, webhook):
    flags = ["--allow-key", "KEY=127.0.0.1", "--webhook", f"{webhook.url}/{KEY}"]
    probe = probe_for(server, target={"name": "m", "api_key_env": "KEY"})
    file = rig.write("file.yaml", json.dumps({**probe, "name": "filed"}))
    serve = serve_with_reader(rig, *flags, file, env={"KEY": KEY})
    serve.add(probe)
    serve.run_schedule("probe")
    serve.ttfleet("note", "deployed")
    target = {"headers": {"Authorization": f"Bearer {KEY}"}}
    soak = spec_for(server, target=target, load={"rate": 5, "duration": "5m"})
    running = serve.under_load(serve.detach(soak))
    rig.write("file.yaml", json.dumps({**probe, "name": "filed", "load": {"rate": KEY}}))
    serve.reload()
    schedules = serve.get("schedules")
    measured = rig.stored_records(running)[0]["request_id"]

    for method, route in read_routes():
        path = route.format(run=running, name="probe", note=1)
        path += "?before=1&after=2" if path.endswith("comparison") else ""
        path += f"?id={measured}" if path.endswith("requests") else ""
        body = None if method == "GET" else {"spec": probe, "text": "x"}
        status, text = serve.request(method, path, body, bearing(READER))
        is_open = method == "GET" or path.endswith("/session")
        assert status == (200 if is_open else 403), (route, text)
        assert is_open or "read-only" in text
        assert [secret for secret in (KEY, FULL, READER) if secret in text] == [], route
    for run in (1, running):
        for form in ("json", "html", "md", "jsonl", "csv"):
            path = f"runs/{run}/report?format={form}"
            status, text = serve.request("GET", path, headers=bearing(READER))
            assert (status, KEY in text) == (200, False)

    assert [run["state"] for run in serve.get("runs")["runs"]] == ["complete", "running"]
    assert serve.get("schedules") == schedules
    assert len(serve.get("notes")["notes"]) == 1
    as_reader = {"TTFLEET_TOKEN": READER}
    assert "the log of serve says why" in serve.ttfleet("status", status=3, env=as_reader).out
    refusal = serve.ttfleet("run", serve.spec_file(spec_for(server)), status=1, env=as_reader)
    assert "read-only" in refusal.err


def test_it_needs_a_full_token_that_differs(rig):
    words = ["serve", "--local-agent", "--read-token-file", "reader"]
    for reader, full, cause in [
        (READER, "", "needs a full token too"),
        (FULL, FULL, "must differ"),
        ("\n", FULL, "one line"),
        ("one\ntwo", FULL, "one line"),
    ]:
        rig.write("reader", reader)
        assert cause in rig.ttfleet(*words, status=2, env={"TTFLEET_TOKEN": full}).err


def test_a_reload_changes_both_tokens_or_neither(rig, server):
    def statuses(*tokens):
        return [serve.request("DELETE", "notes/9", headers=bearing(each))[0] for each in tokens]

    file = rig.write("probe.yaml", json.dumps(probe_for(server)))
    serve = serve_with_reader(rig, "--token-file", rig.write("full", FULL), file)
    rig.write("full", "new-full")
    rig.write("reader", "")
    assert "reader: the token must be one line" in serve.reload()
    assert statuses(FULL, READER, "new-full", "") == [404, 403, 401, 401]
    assert serve.problems("reload_failed", "no_result")[0]["name"] == "the token files"

    rig.write("reader", "new-reader")
    rig.write("probe.yaml", "name: [")
    assert "reloaded the token files" in serve.reload()
    assert statuses(FULL, READER, "new-full", "new-reader") == [401, 401, 404, 403]
    assert "new-" not in serve.process.err
