"""An OpenAI-style server in a thread, which logs each request and how it answered."""

import contextlib
import json
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TEMPLATE_TOKENS = 7


@dataclass
class ReceivedRequest:
    """What the server got, and the truth about its answer. Times are Unix seconds."""

    path: str
    headers: object
    body: dict
    peer: tuple
    arrived: float = field(default_factory=time.time)
    first_token: float = None
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def id(self):
        return self.headers["X-Request-Id"]

    @property
    def text(self):
        texts = [message["content"] for message in self.body.get("messages", [])]
        return " ".join(map(str, texts)) or str(self.body.get("prompt", ""))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def reply(self, status, body, headers=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def begin_stream(self, headers=None):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()

    def chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def event(self, fields):
        self.chunk(f"data: {json.dumps(fields)}\n\n")

    def do_GET(self):
        if self.server.metrics_page and self.path.endswith("/metrics"):
            self.reply(200, self.server.metrics_page)
        elif self.server.model_list_error:
            self.reply(401, self.server.model_list_error)
        else:
            models = self.server.models_of(self.headers)
            self.reply(200, {"data": [{"id": model} for model in models]})

    def do_POST(self):
        arrived = time.time()
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = ReceivedRequest(self.path, self.headers, body, self.client_address, arrived)
        self.server.requests.append(request)
        # A test's own behaviour comes first, and returns True if it has answered.
        if not (self.server.behaviour and self.server.behaviour(self, request)):
            self.generate(request)

    def choice(self, request, text, key):
        return {key: {"content": text}} if "messages" in request.body else {"text": text}

    def generate(self, request, headers=None):
        server = self.server
        count = request.body.get("max_tokens") or request.body["max_completion_tokens"]
        words = [f" w{len(server.requests)}x{number}" for number in range(count)]
        request.answer = "".join(words)
        prompt_words = len(request.text.split())
        request.input_tokens = TEMPLATE_TOKENS + int(prompt_words * server.tokens_per_word)
        request.output_tokens = count
        usage = {"prompt_tokens": request.input_tokens, "completion_tokens": count}
        if not request.body["stream"]:
            time.sleep(server.ttft)
            choice = {**self.choice(request, request.answer, "message"), "finish_reason": "length"}
            self.reply(200, {"choices": [choice], "usage": usage})
            return
        self.begin_stream(headers)
        for number, word in enumerate(words):
            time.sleep(server.itl if number else server.ttft)
            request.first_token = request.first_token or time.time()
            self.event({"choices": [self.choice(request, word, "delta")]})
        last = json.dumps({"choices": [{"finish_reason": "length"}], "usage": usage})
        data = f"data: {last}\n\ndata: [DONE]\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(data), data))


class MockServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, address=("127.0.0.1", 0), tls=None):
        super().__init__(address, Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"
        self.ttft = 0.01
        self.itl = 0.001
        self.tokens_per_word = 1
        self.models = ["m"]
        self.models_of = lambda headers: self.models
        self.model_list_error = None
        self.metrics_page = None
        self.behaviour = None
        self.requests = []
        self.connections = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_bind(self):
        """Without the reverse lookup of its own address that the base class makes."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    @property
    def log(self):
        """The requests that ttfleet should have recorded: all but the preflight's."""
        return [request for request in self.requests if not request.id.startswith("preflight")]

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
