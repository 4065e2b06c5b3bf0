"""Bedrock and AWS's signatures, with botocore as the judge of both signatures and framing."""

import json
import subprocess
from urllib.parse import quote

import pytest
from botocore.eventstream import EventStreamBuffer

from cloud_server import CloudServer, aws_variables, give_own_home, secret_of
from processes import PROGRAMS, outside_file, wait_until

ARN = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.amazon.nova-micro-v1:0"
TOKEN = "session/token+of=the=test"
ONCE = ("--requests", 1, "--warmup", 0)


@pytest.fixture
def cloud(rig):
    give_own_home(rig)
    cloud = CloudServer()
    yield cloud
    cloud.stop()


def bedrock(cloud, **keys):
    return {"url": cloud.address, "api": "bedrock", "model": "m", **keys}


def test_every_signature_is_botocores(rig, cloud):
    aws = {"region": "eu-west-1"}
    headers = {"x-AMZ-Meta": " a   b ", "X-Amz-Empty": "", "X-Amz-Id": "{{request_id}}", "B": "c"}
    query = "b=2&a-b=%7e&a=z&a=x%20y&flag&c=d:e/f"
    targets = {
        "arn": {"url": f"{cloud.address}/model/{ARN}/converse-stream", "aws": aws},
        "whole": bedrock(cloud, model="a.b-v1:0", stream=False, aws=aws, headers=headers),
        "host": bedrock(cloud, aws=aws, headers={"Host": "other.example"}),
        "query": {"url": f"{cloud.address}/a%20b//v1?{query}", "aws": {**aws, "service": "lambda"}},
    }
    spec = {
        "targets": [{"name": name, **target} for name, target in targets.items()],
        "prompt": {"tokens": 30000},
    }
    variables = {**aws_variables("AKID"), "AWS_SESSION_TOKEN": TOKEN}
    run = rig.run(*ONCE, "--no-preflight", "--workers", 2, spec=spec, env=variables)

    assert [(record["status"], record["output_tokens"]) for record in run.records] == 4 * [
        ("ok", 2)
    ]
    requests = cloud.requests + cloud.model_lists
    here = f"http://{cloud.address}"
    assert {request.url: request.signer for request in requests} == {
        f"{here}/model/{quote(ARN, safe='')}/converse-stream": ("AKID", "eu-west-1", "bedrock"),
        f"{here}/model/a.b-v1%3A0/converse": ("AKID", "eu-west-1", "bedrock"),
        "http://other.example/model/m/converse-stream": ("AKID", "eu-west-1", "bedrock"),
        f"{here}/a%20b//v1/chat/completions?{query}": ("AKID", "eu-west-1", "lambda"),
        f"{here}/a%20b//v1/models?{query}": ("AKID", "eu-west-1", "lambda"),
    }
    assert {request.headers["X-Amz-Security-Token"] for request in requests} == {TOKEN}


@pytest.mark.parametrize("workers", [1, 2])
def test_the_requests_that_open_connections_are_signed_and_named(rig, cloud, workers):
    """The stand-in refuses OPTIONS, so each connection is opened with a GET."""
    aws = {"region": "eu-west-1", "service": "bedrock"}
    headers = {"X-Session-ID": "{{conversation}}"}
    spec = {"target": {"url": cloud.address, "model": "m", "aws": aws, "headers": headers}}
    load = ("--concurrency", 4, "--requests", 4, "--workers", workers)
    rig.run(*load, spec=spec, env=aws_variables("AKID"))
    assert {(each.id, each.headers["X-Session-ID"], each.signer) for each in cloud.model_lists} == {
        ("preflight-connection", "preflight-connection", ("AKID", "eu-west-1", "bedrock"))
    }


def test_temporary_credentials_are_renewed_and_never_kept(rig, cloud):
    def issue(key_id):
        parts = {"AccessKeyId": key_id, "SecretAccessKey": secret_of(key_id)}
        printed = {"Version": 1, **parts, "SessionToken": TOKEN + key_id}
        rig.write("next", json.dumps(printed)).rename(rig.folder / "issued")

    def echo_the_token_once(handler, request):
        if len(cloud.requests) == 1:
            handler.reply(403, {"message": f"no {request.headers['X-Amz-Security-Token']}"})
            return True
        return False

    issue("FIRST")
    rig.write(".aws/config", "[profile p]\nregion = us-west-2\ncredential_process = cat issued\n")
    cloud.behaviour = echo_the_token_once
    spec = {"target": bedrock(cloud, aws={"profile": "p"}, api_key_refresh="1s")}
    flags = ("--rate", 20, "--duration", "60s", "--warmup", 0, "--no-preflight")
    run = rig.start_run(*flags, "--capture", "all", spec=spec)
    wait_until(lambda: len(cloud.requests) > 1)
    issue("SECOND")
    wait_until(lambda: cloud.requests[-1].signer[0] == "SECOND")
    run.popen.terminate()
    run.popen.wait()

    signers = {(*request.signer, request.headers["X-Amz-Security-Token"]) for request in cloud.log}
    assert signers == {(key, "us-west-2", "bedrock", TOKEN + key) for key in ("FIRST", "SECOND")}
    assert [record["error"] for record in run.records if record["status"] == "http"] == ["no ***"]
    (rig.folder / "issued").unlink()
    kept = b"".join(path.read_bytes() for path in rig.folder.rglob("*") if path.is_file())
    assert TOKEN.encode() not in kept
    assert secret_of("").encode() not in kept


def test_a_wrong_clock_is_named(rig, cloud):
    def refuse(handler, _):
        times = "20260101T000000Z is now earlier than 20260101T010000Z (20260101T010500Z - 5 min.)"
        handler.reply(403, {"message": f"Signature expired: {times}"})
        return True

    cloud.behaviour = refuse
    spec = {"target": bedrock(cloud, aws={"region": "us-east-1"})}
    run = rig.run(*ONCE, spec=spec, env=aws_variables("AKID"), status=1)
    assert "the agent's clock differs from AWS's" in run.err


@pytest.mark.parametrize("is_refused", [False, True])
def test_cache_marks_are_sent_only_to_a_model_that_takes_them(rig, cloud, is_refused):
    def refuse_marks(handler, request):
        if is_refused and b"cachePoint" in request.data:
            cause = "You invoked an unsupported model or your request did not allow prompt caching."
            handler.reply(403, {"message": cause})
            return True
        return False

    cloud.behaviour = refuse_marks
    spec = {"target": bedrock(cloud), "prompt": {"system": "Be brief.", "turns": 2}}
    run = rig.run("--requests", 2, "--warmup", 0, "--workers", 2, spec=spec)
    assert [record["status"] for record in run.records] == ["ok", "ok"]
    marks = [request.data.count(b"cachePoint") for request in cloud.log]
    assert marks == ([0, 0] if is_refused else [2, 2])
    assert cloud.log[1].body["messages"][1]["content"] == [{"text": "By canal"}]
    assert ("the model refuses cache marks" in json.dumps(run.summary["findings"])) == is_refused


def test_each_recording_gives_its_usage_however_it_is_split(rig, cloud):
    recordings = sorted(outside_file("samples/hosted-streams").glob("*/*.converse-stream.*.bin"))
    assert recordings
    splitter = PROGRAMS.parent / "tests/test_bedrock_stream"
    lines = subprocess.check_output([splitter, *recordings], text=True).splitlines()
    for path, line in zip(recordings, lines, strict=True):
        messages = EventStreamBuffer()
        messages.add_data(path.read_bytes())
        *_, stop, metadata = (json.loads(message.payload) for message in messages)
        usage, latency_ms = metadata["usage"], metadata["metrics"]["latencyMs"]
        assert line.startswith(f"ok '{stop['stopReason']}'")
        assert f" in={usage['inputTokens']} " in line
        assert line.endswith(f" out={usage['outputTokens']} by usage us={latency_ms * 1000}")

        cloud.behaviour = lambda handler, _, path=path: not handler.send_answer(path.read_bytes())
        (record,) = rig.run(*ONCE, "--no-preflight", spec={"target": bedrock(cloud)}).records
        assert record["input_tokens"] + record["output_tokens"] == usage["totalTokens"]


@pytest.mark.parametrize(
    ("keys", "refusal"),
    [
        ({"api": "bedrock"}, "does not know the API 'bedrock'"),
        ({"api": "anthropic_vertex"}, "does not know the API 'anthropic_vertex'"),
        ({"aws": {"region": "us-east-1", "service": "bedrock"}}, "upgrade"),
    ],
)
@pytest.mark.compatibility
def test_a_released_agent_refuses_what_it_would_send_wrongly(rig, old, cloud, keys, refusal):
    spec = {"target": {"url": cloud.address, "model": "m", **keys}}
    run = rig.coordinate(1, *ONCE, spec=spec, env=aws_variables("AKID"))
    old.agent("eu")
    assert refusal in run.wait(status=1).err
    assert not cloud.requests
