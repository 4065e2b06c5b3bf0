"""A `ttfleet serve` that no agent has joined yet."""

import json

from processes import free_port
from serve_process import Serve

FULL = "the-full-token"
READER = "the-read-only-token"


class EmptyServe(Serve):
    """`under` is a command that runs it. With `has_tokens` it has both FULL and READER."""

    def __init__(self, rig, *flags, has_tokens=False, http="127.0.0.1", under=()):
        self.rig = rig
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = FULL if has_tokens else None
        self.env = {"TTFLEET_TOKEN": self.token or ""}
        self.under = under
        self.flags = ["--http", f"{http}:{self.port}", *flags]
        if has_tokens:
            self.flags += ["--read-token-file", rig.write("reader", READER)]
        self.start()

    def start(self, *flags, env=None):
        self.process = self.rig.start_ttfleet(
            "serve", *self.flags, *flags, under=self.under, env={**self.env, **(env or {})}
        )
        self.process.says("listening on")

    def ask(self, method, path, body=None, headers=None):
        """Gives the status and the JSON."""
        status, text = self.request(method, path, body, headers)
        return status, json.loads(text)


def fleet_flags(rig, address=None):
    """Makes the fleet folder that they name."""
    rig.ttfleet("fleet", "init", "--if-missing", "--fleet", "fleet")
    return ["--listen", address or rig.address, "--fleet", "fleet"]
