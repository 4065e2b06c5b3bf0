"""The heartbeat period on a real link. tests/simulation counts the heartbeats of whole fleets."""

import socket
import struct

import msgpack
import pytest

from serve_process import Serve, spec_for

MILLISECOND_NS = 10**6


class Link:
    def __init__(self, connection):
        connection.settimeout(30)
        self.file = connection.makefile("rwb")
        connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()

    def send(self, **fields):
        body = msgpack.packb(fields)
        self.file.write(struct.pack(">I", len(body)) + body)
        self.file.flush()

    def receive(self):
        return msgpack.unpackb(self.file.read(struct.unpack(">I", self.file.read(4))[0]))


def join(rig, region, process):
    host, port = rig.address.split(":")
    link = Link(socket.create_connection((host, int(port))))
    link.send(type="hello", protocol=1, process=process * 32, name="by-hand", region=region)
    assert link.receive()["type"] == "welcome"
    return link


def asked_period_ms(rig, region, process):
    with join(rig, region, process) as link:
        link.send(type="probe", sent_ns=1)
        return link.receive()["period_ns"] / MILLISECOND_NS


def test_only_the_regions_of_a_run_are_asked_for_frequent_heartbeats(rig, server):
    serve = Serve(rig, regions=["eu"])
    assert asked_period_ms(rig, "eu", "a") == 1000
    serve.under_load(serve.detach(spec_for(server, load={"concurrency": 1, "duration": "1h"})))
    assert asked_period_ms(rig, "eu", "b") == 250
    assert asked_period_ms(rig, "us", "c") == 1000


@pytest.mark.parametrize(("asked_ms", "least_ms"), [(1000, 875), (-1, 125), (10**9, 1875)])
def test_an_agent_keeps_to_the_period_asked_for_within_its_limits(rig, asked_ms, least_ms):
    """The gap is on the agent's own clock. It would drop the link before an endless one ended."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        rig.agent("eu", address=f"127.0.0.1:{listener.getsockname()[1]}")
        link = Link(listener.accept()[0])
    with link:
        assert link.receive()["type"] == "hello"
        link.send(type="welcome", protocol=1, coordinator="c" * 32, name="eu")
        settled_ns = []
        while len(settled_ns) < 3:
            heartbeat = link.receive()
            sent_ns = heartbeat["sent_ns"]
            times = {"sent_ns": sent_ns, "received_ns": sent_ns, "replied_ns": sent_ns}
            link.send(type="echo", period_ns=asked_ms * MILLISECOND_NS, **times)
            settled_ns += [sent_ns] if "clock_error_ns" in heartbeat else []
    assert settled_ns[2] - settled_ns[1] >= least_ms * MILLISECOND_NS
