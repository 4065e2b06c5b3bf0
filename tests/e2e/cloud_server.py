"""A stand-in for hosted APIs. As a proxy it answers for every host itself, and forwards nothing."""

import json
import re
import struct
import zlib
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from mock_llm_server import Handler, MockServer

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<id>\w+)/\d{8}/(?P<region>[\w-]+)/(?P<service>[\w-]+)"
    r"/aws4_request, SignedHeaders=(?P<names>[^,]+), Signature=[0-9a-f]{64}"
)
BEDROCK_USAGE = {"inputTokens": 11, "outputTokens": 2, "totalTokens": 13}
BEDROCK_EVENTS = [
    ("messageStart", {"role": "assistant"}),
    ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": "By"}}),
    ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": " canal"}}),
    ("contentBlockStop", {"contentBlockIndex": 0}),
    ("messageStop", {"stopReason": "end_turn"}),
    ("metadata", {"usage": BEDROCK_USAGE, "metrics": {"latencyMs": 5}}),
]


def secret_of(key_id):
    return f"secret/of+{key_id}"


def with_checksum(data):
    return data + struct.pack(">I", zlib.crc32(data))


def aws_message(event_type, payload):
    fields = {b":event-type": event_type.encode(), b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in fields.items()
    )
    rest = headers + json.dumps(payload).encode()
    return with_checksum(with_checksum(struct.pack(">II", 16 + len(rest), len(headers))) + rest)


def sse(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


def answer_for(path):
    """Each has 11 tokens in and 2 out."""
    if path.endswith("/converse-stream"):
        return b"".join(aws_message(*event) for event in BEDROCK_EVENTS)
    if path.endswith("/converse"):
        output = {"message": {"role": "assistant", "content": [{"text": "By canal"}]}}
        whole = {"output": output, "stopReason": "end_turn", "usage": BEDROCK_USAGE}
        return json.dumps(whole).encode()
    if path.endswith(("/messages", ":streamRawPredict")):
        stop = {"stop_reason": "end_turn"}
        return sse(
            {"type": "message_start", "message": {"usage": {"input_tokens": 11}}},
            {"type": "content_block_delta", "delta": {"text": "By canal"}},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 2}},
            {"type": "message_stop"},
        )
    if path.endswith(":streamGenerateContent"):
        candidate = {"content": {"parts": [{"text": "By canal"}]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 11, "candidatesTokenCount": 2}
        return sse({"candidates": [candidate], "usageMetadata": usage})
    if path.endswith("/api/chat"):
        counts = {"prompt_eval_count": 11, "eval_count": 2}
        return json.dumps({"message": {"content": "By canal"}, "done": True, **counts}).encode()
    choice = {"delta": {"content": "By canal"}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 11, "completion_tokens": 2}
    return sse({"choices": [choice], "usage": usage}) + b"data: [DONE]\n\n"


@dataclass
class CloudRequest:
    method: str
    url: str
    headers: object
    data: bytes

    id = property(lambda self: self.headers["X-Request-Id"])
    body = property(lambda self: json.loads(self.data))

    @property
    def signer(self):
        """Its key's id, region and service; or None unless botocore would have signed it so."""
        parts = AUTHORIZATION.fullmatch(self.headers.get("Authorization", ""))
        if not parts:
            return None
        names = {name.lower() for name in self.headers}
        required = {name for name in names if name.startswith("x-amz-")} | {"host"}
        headers = {name: self.headers[name] for name in {*parts["names"].split(";"), *required}}
        address, _, query = self.url.partition("?")
        parameters = parse_qsl(query, keep_blank_values=True)
        request = AWSRequest(self.method, address, headers, self.data, parameters)
        request.context["timestamp"] = self.headers["X-Amz-Date"]
        credentials = Credentials(parts["id"], secret_of(parts["id"]))
        auth = SigV4Auth(credentials, parts["service"], parts["region"])
        text = auth.string_to_sign(request, auth.canonical_request(request))
        expected = (
            f"AWS4-HMAC-SHA256 Credential={auth.scope(request)}, "
            f"SignedHeaders={auth.signed_headers(auth.headers_to_sign(request))}, "
            f"Signature={auth.signature(text, request)}"
        )
        return parts.group("id", "region", "service") if expected == parts[0] else None


class CloudHandler(Handler):
    scheme = "http"

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.request = self.server.tunnel_tls.wrap_socket(self.connection, server_side=True)
        self.scheme = "https"
        self.close_connection = False
        self.setup()

    def receive(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        origin = f"{self.scheme}://{self.headers['Host']}" if self.path.startswith("/") else ""
        return CloudRequest(self.command, origin + self.path, self.headers, data)

    def send_answer(self, data):
        self.send_response(200)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.server.model_lists.append(self.receive())
        self.reply(200, {"data": [{"id": "m"}]})

    def do_POST(self):
        request = self.receive()
        self.server.requests.append(request)
        if not (self.server.behaviour and self.server.behaviour(self, request)):
            self.send_answer(answer_for(urlsplit(request.url).path))


class CloudServer(MockServer):
    def __init__(self, tunnel_tls=None):
        super().__init__()
        self.RequestHandlerClass = CloudHandler
        self.address = f"127.0.0.1:{self.port}"
        self.tunnel_tls = tunnel_tls
        self.model_lists = []


def give_own_home(rig):
    """So that no test reads the AWS files or variables of whoever runs it."""
    for name in [name for name in rig.environment if name.startswith("AWS_")]:
        del rig.environment[name]
    rig.environment["HOME"] = str(rig.folder)
    (rig.folder / ".aws").mkdir()


def aws_variables(key_id):
    return {"AWS_ACCESS_KEY_ID": key_id, "AWS_SECRET_ACCESS_KEY": secret_of(key_id)}
