"""Runs each fuzz target for a while from seed inputs: run.py BUILD_FOLDER [SECONDS]."""

import json
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgpack

ROOT = Path(__file__).resolve().parents[2]
APIS = ["chat", "completions", "responses", "anthropic", "gemini", "ollama", "bedrock"]


def frame_seeds() -> Iterator[bytes]:
    batch = [{"started": 1}, ["status", "ttft_us", "gaps"], ["ok", 5, b"\x05\x02"]]
    plan = {
        "targets": [{"timeout_ns": 1}],
        "prompt": {"cache": "none"},
        "load": {"stages": [{"requests": 1}]},
    }
    share = {"weights": [2, 1], "region": 0, "lanes": 2, "agents": 1, "rank": 0}
    body = msgpack.packb({"type": "batch", "plan": plan, "share": share})
    body += b"".join(map(msgpack.packb, batch))
    yield struct.pack(">I", len(body)) + body


def stream_seeds() -> Iterator[bytes]:
    for path in (ROOT / "tests/streams").glob("*.json"):
        shape = json.loads(path.read_text())
        body = "".join(piece for _, piece in shape["writes"] if isinstance(piece, str))
        yield bytes([APIS.index(shape["api"]), 6]) + body.encode()


def aws_event_stream_seeds() -> Iterator[bytes]:
    """The target sets their checksums."""
    for kind in (b"event", b"exception", b"error"):
        fields = {b":message-type": kind, b":exception-type": b"slow", b":error-message": b"wait"}
        headers = b"".join(
            bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
            for name, value in fields.items()
        )
        rest = headers + b'{"message": "a"}' + bytes(4)
        yield bytes([6, 1]) + 2 * (struct.pack(">III", 12 + len(rest), len(headers), 0) + rest)


def document_seeds() -> Iterator[bytes]:
    vectors = [{"embedding": [0.5, -1e-3]}, {"embedding": "AACAPw=="}]
    scores = [{"index": index, "relevance_score": 0.5, "document": "é"} for index in (1, 0)]
    yield bytes([0, 6]) + json.dumps({"data": vectors, "usage": {"prompt_tokens": 3}}).encode()
    yield bytes([1, 6]) + json.dumps({"results": scores}).encode()


def spec_seeds() -> Iterator[bytes]:
    yield b'{"target": {"url": "localhost", "headers": {"a": "b"}}, "load": {"rate": 1.5}}'
    for path in (ROOT / "docs/examples").glob("*.yaml"):
        yield path.read_bytes()


def fuzz(program: Path, seeds: Iterator[bytes], seconds: str) -> None:
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        flags = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={program}-"]
        result = subprocess.run(
            [program, corpus, *flags], capture_output=True, text=True, errors="replace", check=False
        )
    if result.returncode != 0:
        sys.exit(result.stderr[-6000:])
    print(f"{program.name}: {result.stderr.splitlines()[-1]}")


def main() -> None:
    folder = Path(sys.argv[1], "tests").resolve()
    seconds = sys.argv[2] if len(sys.argv) > 2 else "20"
    fuzz(folder / "fuzz_frame", frame_seeds(), seconds)
    fuzz(folder / "fuzz_stream", stream_seeds(), seconds)
    fuzz(folder / "fuzz_aws_event_stream", aws_event_stream_seeds(), seconds)
    fuzz(folder / "fuzz_documents", document_seeds(), seconds)
    fuzz(folder / "fuzz_spec", spec_seeds(), seconds)


if __name__ == "__main__":
    main()
