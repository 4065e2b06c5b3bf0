"""Keys that change during a run, judged by what the server was sent."""

import base64
import json
import signal
import time

import pytest

from processes import wait_until
from serve_process import Serve, probe_for, spec_for
from tcp_relay import Relay
from test_connection_pool import answer_other_methods

FIRST, SECOND, THIRD = (f"sk-{name}/0123456789abcdef" for name in ("first", "second", "third"))
STEADY = {"rate": 60, "arrival": "constant", "duration": "10m"}


def key_of(request):
    return request.headers["Authorization"].removeprefix("Bearer ")


def accept_only(server, *keys):
    def refuse_others(handler, request):
        if key_of(request) not in keys:
            handler.reply(401, {"error": {"message": f"bad key {key_of(request)}"}})
        return key_of(request) not in keys

    server.behaviour = refuse_others


def keys_from(server, region):
    requests = list(server.requests)
    return [key_of(each) for each in requests if each.headers["User-Agent"].endswith(region)]


def wait_for_key(server, key, regions=("",), count=3):
    wait_until(lambda: all(keys_from(server, region).count(key) >= count for region in regions))


def replace(rig, name, text):
    rig.write("new", f"{text}\n").rename(rig.folder / name)


def interrupt(run):
    run.popen.send_signal(signal.SIGINT)
    run.popen.wait(60)
    return run


def files_that_hold(rig, *secrets):
    """Of all that the programs wrote: stores, spools, logs and reports."""
    written = [path for path in rig.folder.rglob("*") if path.is_file() and path.name != "key"]
    return [
        path.name
        for path in written
        if any(secret.split("/")[0].encode() in path.read_bytes() for secret in secrets)
    ]


def test_a_key_is_rotated_on_three_agents_with_no_failure_and_no_trace(rig, server):
    """The file is a link into a folder that is swapped, as Kubernetes does it."""

    def publish(version, key):
        (rig.folder / version).mkdir()
        rig.write(f"{version}/key", key)
        (rig.folder / "new").symlink_to(version)
        (rig.folder / "new").rename(rig.folder / "..data")

    def echo_keys(handler, request):
        if key_of(request) not in accepted:
            handler.reply(401, {})
        else:
            handler.generate(request, {"X-Seen": f"{FIRST} then {key_of(request)}"})
        return True

    regions = ("eu", "us", "ap")
    accepted = {FIRST, SECOND}
    server.behaviour = echo_keys
    publish("one", FIRST)
    (rig.folder / "key").symlink_to("..data/key")
    spec = spec_for(server, target={"api_key_file": "key"}, load=STEADY, capture="all")
    run = rig.coordinate(3, spec=spec)
    for region in regions:
        rig.agent(region, "--workers", 2 if region == "us" else 1, "--state", f"spool-{region}")
    wait_for_key(server, FIRST, regions, count=8)
    publish("two", SECOND)
    wait_for_key(server, SECOND, regions, count=8)
    accepted.remove(FIRST)
    wait_for_key(server, SECOND, regions, count=20)
    assert list(rig.folder.glob("spool-*/*.spool"))
    assert files_that_hold(rig, FIRST, SECOND) == []
    interrupt(run)

    assert {record["status"] for record in run.records} - {"cancelled"} == {"ok"}
    assert {record["http_status"] for record in run.records} - {None} == {200}
    last = [record for record in run.records if record["status"] == "ok"][-1]
    assert "*** then ***" in rig.ttfleet("report", "last", "--request", last["request_id"]).out
    assert "key_not_renewed" not in run.findings
    assert files_that_hold(rig, FIRST, SECOND) == []


def test_a_refusal_has_the_command_run_again_and_both_keys_are_masked(rig, server):
    def refuse_first_key(handler, request):
        if key_of(request) == FIRST:
            handler.reply(401, {"error": {"message": f"{FIRST} has expired"}})
        elif len(keys_from(server, "")) % 2:
            handler.reply(500, {"error": {"message": f"{FIRST}, then {SECOND}"}})
        else:
            handler.generate(request)
        return True

    replace(rig, "key", FIRST)
    target = {"api_key_command": "cat key >&2; cat key # hunter2", "api_key_refresh": "1h"}
    run = rig.start_run(spec=spec_for(server, target=target, load=STEADY))
    wait_for_key(server, FIRST, count=8)
    replace(rig, "key", SECOND)
    server.behaviour = refuse_first_key
    wait_for_key(server, SECOND, count=10)
    errors = {record["error"] for record in interrupt(run).records}
    assert {"*** has expired", "***, then ***"} <= errors
    run.stem.with_suffix(".spec").unlink()
    assert files_that_hold(rig, FIRST, SECOND, "hunter2") == []


def test_a_token_is_renewed_before_its_expiry_and_a_failure_is_said_once(rig, server):
    claims = json.dumps({"exp": int(time.time()) + 2}).encode()
    token = f"eyJhbGciOiJub25lIn0.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"
    replace(rig, "key", token)
    rig.write("tries", "")
    targets = [
        {"name": "a", "api_key_command": "cat key", "api_key_refresh": "1h"},
        {
            "name": "b",
            "api_key_command": "echo >>tries; test ! -e broken && echo fixed-key",
            "api_key_refresh": "1s",
        },
    ]
    spec = spec_for(server, load=STEADY)
    spec["targets"] = [{**spec["target"], **target} for target in targets]
    del spec["target"]
    run = rig.start_run(spec=spec)
    wait_for_key(server, token, count=1)
    replace(rig, "key", SECOND)
    wait_for_key(server, "fixed-key", count=8)
    rig.write("broken", "")
    tries = len((rig.folder / "tries").read_text())
    wait_until(lambda: len((rig.folder / "tries").read_text()) >= tries + 3)
    wait_for_key(server, SECOND)
    wait_for_key(server, "fixed-key", count=keys_from(server, "").count("fixed-key") + 3)
    interrupt(run)
    problem = "`api_key_command` of target b gave no new key: the command ended with exit status 1"
    assert run.err.count(problem) == 1
    (finding,) = [each for each in run.summary["findings"] if each["code"] == "key_not_renewed"]
    assert problem in finding["text"]
    assert "times" not in finding["text"]


def test_a_run_does_not_start_without_its_first_key(rig, server):
    run = rig.ttfleet("run", "--url", server.url, "--api-key-command", "exit 3", status=2)
    assert "`api_key_command` of target default gave no key" in run.err
    assert "exit status 3" in run.err
    later = ["--api-key-file", "missing", "--at", "2999-01-01 00:00"]
    assert "missing: No such file" in rig.ttfleet("run", "--url", server.url, *later, status=2).err
    assert server.requests == []


def test_each_step_of_a_sweep_begins_with_the_current_key(rig, server):
    replace(rig, "key", FIRST)
    target = {"api_key_command": "echo >>readings; cat key", "api_key_refresh": "1s"}

    def hold_first_step_until_the_key_is_read(_, request):
        if server.log == [request]:
            replace(rig, "key", SECOND)
            readings = rig.write("readings", "")
            wait_until(lambda: len(readings.read_text()) >= 2)

    server.behaviour = hold_first_step_until_the_key_is_read
    load = {"requests": 2, "warmup": 0}
    rig.run("--sweep", "concurrency=1,2", spec=spec_for(server, target=target, load=load))
    keys = keys_from(server, "")
    assert keys == sorted(keys)
    assert [key_of(request) for request in server.log] == [FIRST, SECOND, SECOND, SECOND]


def test_connections_are_opened_with_the_current_key(rig, server):
    def hold_preflight_until_the_key_is_read(_, request):
        if server.requests == [request]:
            replace(rig, "key", SECOND)
            readings = rig.write("readings", "")
            wait_until(lambda: len(readings.read_text()) >= 2)

    replace(rig, "key", FIRST)
    log = answer_other_methods(server, options=(403, {}))
    server.behaviour = hold_preflight_until_the_key_is_read
    target = {"api_key_command": "echo >>readings; cat key", "api_key_refresh": "1s"}
    rig.run(spec=spec_for(server, target=target, load={"concurrency": 3, "requests": 3}))
    assert set(log) == {("OPTIONS", None), ("GET", f"Bearer {SECOND}")}


def test_check_says_how_each_target_is_let_in_and_runs_nothing(rig, certificate):
    targets = {
        "open": {},
        "fixed": {"api_key_env": "KEY"},
        "file": {"api_key_file": "key", "client_cert": "server.pem", "client_key": "server.key"},
        "command": {"api_key_command": "touch ran", "api_key_refresh": "20m"},
        "signed": {"aws": {"region": "eu-west-1", "service": "lambda", "profile": "p"}},
    }
    listed = [{"name": name, "url": "https://gpu", **keys} for name, keys in targets.items()]
    path = rig.write("spec.yaml", json.dumps({"targets": listed}))
    shown = " ".join(rig.ttfleet("check", path, env={"KEY": FIRST}).out.split())
    assert shown.partition(" Regions ")[0].split(" Access ")[1:] == [
        "fixed: a key from `api_key_env`, which is not renewed",
        "file: a key from `api_key_file`, read again every 500ms; "
        "shows the certificate in `client_cert`",
        "command: a key from `api_key_command`, run again at least every 20m",
        "signed: signed with SigV4 for lambda in eu-west-1, "
        "with credentials from the AWS profile p, read again at least every 5m",
    ]
    assert not (rig.folder / "ran").exists()


def test_a_client_forwards_keys_to_agents_that_return_or_take_over(rig, server):
    serve = Serve(rig, regions=["eu"])
    relay = Relay(rig.address)
    rig.agent("us", address=relay.address)
    wait_until(lambda: len(serve.get("agents")["agents"]) == 2)
    replace(rig, "key", FIRST)
    spec = spec_for(server, target={"api_key_file": "key"}, load=STEADY, lease="5m")
    run = rig.start_run("--on", serve.url, spec=spec)
    wait_for_key(server, FIRST, ["eu", "us"], count=8)

    relay.freeze()
    replace(rig, "key", SECOND)
    wait_for_key(server, SECOND, ["eu"])
    assert SECOND not in keys_from(server, "us")
    relay.cut()
    relay.thaw()
    wait_for_key(server, SECOND, ["us"])

    serve.agents["eu"].popen.terminate()
    serve.agents["eu"].wait()
    before = len(keys_from(server, "eu"))
    rig.agent("eu")
    wait_until(lambda: len(keys_from(server, "eu")) > before + 8)
    assert FIRST not in keys_from(server, "eu")[before:]

    rig.write("key", "")
    run.says("gave no new key")
    serve.stop()
    replace(rig, "key", THIRD)
    serve.start()
    wait_for_key(server, THIRD, ["eu", "us"])
    assert "key_not_renewed" in interrupt(run).findings
    relay.close()
    assert files_that_hold(rig, FIRST, SECOND, THIRD) == []


def test_each_run_of_a_schedule_file_reads_the_key_and_no_client_replaces_it(rig, server):
    replace(rig, "key", FIRST)
    probe = probe_for(server, target={"name": "m", "api_key_command": "cat key"})
    serve = Serve(rig, rig.write("probe.yaml", json.dumps(probe)))
    assert serve.run_schedule("probe")["state"] == "ran"
    replace(rig, "key", SECOND)

    def offer_another_key(_, request):
        answers.append(serve.request("POST", "runs/last/keys", {"keys": {"m": {"key": THIRD}}}))

    answers = []
    server.behaviour = offer_another_key
    assert serve.run_schedule("probe")["state"] == "ran"
    assert [key_of(request) for request in server.log] == [FIRST, SECOND]
    assert {status for status, _ in answers} == {400}
    (rig.folder / "key").unlink()
    slot = serve.run_schedule("probe")
    assert slot["state"] == "skipped"
    assert "`api_key_command` of target m gave no key" in json.dumps(slot)
    assert files_that_hold(rig, FIRST, SECOND) == []


def test_a_run_that_waits_for_its_key_holds_up_no_other(rig, server):
    command = f"until test -e free; do sleep 0.05; done; echo {FIRST}"
    probe = probe_for(server, target={"name": "m", "api_key_command": command})
    serve = Serve(rig, rig.write("probe.yaml", json.dumps(probe)))
    serve.ttfleet("schedule", "run", "probe")
    serve.ttfleet("run", serve.spec_file(spec_for(server)), "--requests", 1)
    rig.write("free", "")
    wait_until(lambda: serve.slots("probe")[-1]["state"] in ("ran", "skipped"))
    assert [each.headers["Authorization"] for each in server.log] == [None, f"Bearer {FIRST}"]


def test_a_header_does_not_silently_replace_the_key(rig, server):
    target = {"api_key_command": f"echo {FIRST}", "headers": {"authorization": "Basic other"}}
    run = rig.run(spec=spec_for(server, target=target), status=2)
    assert "headers.authorization: the key must go in this header" in run.err

    azure = f"http://127.0.0.1:{server.port}/openai/deployments/m"
    target = {**target, "url": azure, "headers": {"API-Key": "other"}}
    run = rig.run(spec=spec_for(server, target=target), status=1)
    assert "`headers` sets api-key, which is where the key must go" in run.err
    assert server.requests == []


def test_a_header_that_replaces_a_fixed_key_is_named(rig, server):
    flags = ["--url", server.url, "--model", "m", "--requests", 1, "--api-key-env", "KEY"]
    flags += ["--header", "authorization: Basic other"]
    env = {"KEY": FIRST}
    checked = " ".join(rig.ttfleet("check", *flags, env=env).out.split())
    assert "the header authorization, so the key from `api_key_env` is not sent" in checked

    findings = rig.run(*flags, env=env).summary["findings"]
    assert {request.headers["Authorization"] for request in server.log} == {"Basic other"}
    (text,) = [item["text"] for item in findings if item["code"] == "key_unused"]
    assert "`headers` sets authorization" in text

    server.behaviour = lambda handler, _: handler.reply(401, {"error": {"message": "no"}}) or True
    assert "the key was not sent" in rig.run(*flags, env=env, status=1).err


def test_a_key_that_is_pasted_in_place_of_its_path_is_not_shown(rig, server):
    pasted = "sk-proj-0123456789abcdef"
    run = rig.ttfleet("run", "--url", server.url, "--api-key-file", pasted, status=2)
    assert "there is no such file" in run.err
    assert pasted not in run.err


def test_serve_reads_and_runs_nothing_for_a_client(rig, server):
    own = {"AWS_ACCESS_KEY_ID": "AKIDOFSERVE", "AWS_SECRET_ACCESS_KEY": "secret-of-serve"}
    serve = Serve(rig, env=own)
    replace(rig, "key", FIRST)
    for target, message in [
        ({"api_key_file": "key"}, "serve reads no file and runs no command for a client"),
        ({"api_key_command": "touch ran"}, "serve reads no file and runs no command for a client"),
        ({"aws": {"region": "us-east-1"}}, "does not sign with its own AWS credentials"),
    ]:
        probe = probe_for(server, target=target)
        for route in ("runs", "schedules"):
            status, text = serve.request("POST", route, {"spec": probe, "files": {"key": "x"}})
            assert (status, message in text) == (400, True), text
        assert "give it to `ttfleet serve` as a file" in serve.add(probe, status=2).err
    with_keys = {"spec": probe_for(server), "keys": {"m": {"key": FIRST}}}
    assert "a schedule is stored" in serve.request("POST", "schedules", with_keys)[1]
    assert not (rig.folder / "ran").exists()
    assert server.requests == []

    clients = {"AWS_ACCESS_KEY_ID": "AKIDOFCLIENT", "AWS_SECRET_ACCESS_KEY": "secret-of-client"}
    signed = spec_for(server, target={"aws": {"region": "us-east-1", "service": "bedrock"}})
    serve.ttfleet("run", serve.spec_file(signed), "--requests", 2, env=clients)
    assert {"Credential=AKIDOFCLIENT/" in key_of(each) for each in server.requests} == {True}
    assert files_that_hold(rig, *clients.values()) == []


def test_a_detached_run_is_warned_of_and_a_script_can_renew_its_key(rig, server):
    serve = Serve(rig)
    replace(rig, "key", FIRST)
    spec = serve.spec_file(spec_for(server, target={"api_key_file": "key"}, load=STEADY))
    assert "even if that expires" in serve.ttfleet("run", spec, "--detach").err
    wait_for_key(server, FIRST)
    for keys in ({}, {"other": {"key": SECOND}}, {"default": {"key": "a\r\nb: c"}}):
        assert serve.request("POST", "runs/1/keys", {"keys": keys})[0] == 400
    renewal = {"keys": {"default": {"key": SECOND}}}
    assert serve.request("POST", "runs/1/keys", renewal)[0] == 200
    wait_for_key(server, SECOND)
    serve.ttfleet("stop", 1)
    assert serve.request("POST", "runs/1/keys", renewal)[0] == 409


@pytest.mark.parametrize("feature", ["changing_keys", "client_certificates"])
@pytest.mark.compatibility
def test_an_agent_of_a_release_refuses(rig, old, https_server, certificate, feature):
    target = {
        "changing_keys": {"api_key_command": "echo some-key"},
        "client_certificates": {"client_cert": "server.pem", "client_key": "server.key"},
    }[feature]
    run = rig.coordinate(1, spec=spec_for(https_server, target=target))
    old.agent("eu")
    assert run.popen.wait(60) != 0
    assert f"the run needs '{feature}'" in run.err
    assert https_server.requests == []
