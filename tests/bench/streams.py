"""How far each request's TTFT is from the referee's log, and what a token costs, beside the floor.

Each stream asks three times for 100 tokens: 200 to 400 ms to the first, then 50 a second, slowed
above 500 streams to 25,000 a second in all. The opening burst counts. The referee cannot see DNS,
TCP and TLS set-up, so a record's own figures for those are taken off.
"""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import harness
from harness import Figures, Outcome, Record, Referee, percentile

TOKENS, ROUNDS = 100, 3
SIZES = ["--prompt-tokens", 128, "--output-tokens", TOKENS]


def referee_for(folder: Path, streams: int) -> contextlib.AbstractContextManager[Referee]:
    return harness.referee(folder, 200, 200, max(20, streams / 25))


def errors_of(server: Referee, ttfts: dict[str, float]) -> Figures:
    errors = [ttft - server.log[request].ttft_ms for request, ttft in ttfts.items()]
    return {
        "error_min_ms": min(errors),
        "error_p50_ms": percentile(map(abs, errors), 50),
        "error_p99_ms": percentile(map(abs, errors), 99),
    }


def floor(streams: int) -> Figures:
    with harness.scratch() as folder:
        with referee_for(folder, streams) as server:
            command = [
                harness.BUILD / "tests/floor",
                server.port,
                streams,
                streams * ROUNDS,
                TOKENS,
            ]
            cost = harness.cost_of(*command, output=folder / "ttfts", core=harness.CLIENT_CORE)
        lines = map(str.split, (folder / "ttfts").read_text().splitlines())
    ttfts = {request: float(ttft) for request, ttft in lines}
    return {**errors_of(server, ttfts), "cpu_us_per_token": cost.cpu_s * 1e6 / len(ttfts) / TOKENS}


def set_up_ms(record: Record) -> float:
    return float(sum(record[phase] or 0 for phase in ("dns_ms", "connect_ms", "tls_ms")))


def decode_error_ms(server: Referee, record: Record) -> float:
    truth = server.log[record["request_id"]]
    return float(abs(record["e2e_ms"] - record["ttft_ms"] - (truth.last_ns - truth.first_ns) / 1e6))


def judge(server: Referee, outcome: Outcome, streams: int) -> Figures:
    measured = [record for record in outcome.records if not record["warmup"]]
    good = [record for record in measured if (record["status"], record["chunks"]) == ("ok", TOKENS)]
    steps = [
        step for row in server.log.values() for step in ((row.arrived_ns, 1), (row.last_ns, -1))
    ]
    return {
        "failed": streams * ROUNDS - len(good),
        "peak_streams": max(accumulate(step for _, step in sorted(steps))),
        **errors_of(server, {row["request_id"]: row["ttft_ms"] - set_up_ms(row) for row in good}),
        "decode_error_p99_ms": percentile((decode_error_ms(server, row) for row in good), 99),
        "set_up_p99_ms": percentile(map(set_up_ms, good), 99),
        "cpu_us_per_token": outcome.cost.cpu_s * 1e6 / len(outcome.records) / TOKENS,
        "peak_mb": outcome.cost.peak_mb,
    }


def load(streams: int) -> list[object]:
    return [*SIZES, "--concurrency", streams, "--requests", streams * ROUNDS, "--no-preflight"]


def plain(streams: int) -> Figures:
    least = floor(streams)
    with harness.scratch() as folder, referee_for(folder, streams) as server:
        outcome = harness.ttfleet_run(folder, "--url", server.url, *load(streams))
    figures = judge(server, outcome, streams)
    return {
        **figures,
        **{f"floor_{name}": value for name, value in least.items()},
        "cpu_over_floor": figures["cpu_us_per_token"] / least["cpu_us_per_token"],
    }


def beside_a_busy_process(streams: int) -> Figures:
    with harness.running("sh", "-c", "while :; do :; done", core=harness.CLIENT_CORE):
        return plain(streams)


@contextlib.contextmanager
def nginx_before(folder: Path, server: Referee) -> Iterator[tuple[Path, int]]:
    """Gives a spec whose target is HTTPS, and nginx's process id. It shares the referee's core."""
    port = harness.free_port()
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
    files = "-addext subjectAltName=IP:127.0.0.1 -out server.pem -keyout server.key"
    subprocess.run(f"{request} {files}".split(), cwd=folder, check=True, capture_output=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
        http {{ access_log off; {"".join(f"{kind}_temp_path .;" for kind in kinds)}
          upstream referee {{ server 127.0.0.1:{server.port}; keepalive 1024; }}
          server {{ listen 127.0.0.1:{port} ssl;
            ssl_certificate server.pem; ssl_certificate_key server.key;
            location / {{ proxy_pass http://referee; proxy_http_version 1.1;
              proxy_set_header Connection ""; proxy_buffering off; }} }} }}""")
    spec = folder / "spec.yaml"
    spec.write_text(f"target: {{url: 'https://127.0.0.1:{port}', ca_file: server.pem}}")
    command = ["nginx", "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
    with harness.running(*command, core=harness.SERVER_CORE) as nginx:
        harness.wait_for_port(port)
        yield spec, nginx.pid


def https(streams: int, gap_ms: float) -> Figures:
    """Two rounds of warm-up open the connections. The error includes nginx's own delay."""
    with (
        harness.scratch() as folder,
        harness.referee(folder, 200, 200, gap_ms) as server,
        nginx_before(folder, server) as (spec, nginx),
    ):
        outcome = harness.ttfleet_run(folder, spec, *load(streams), "--warmup", 2 * streams)
        server_cpu_s = harness.cpu_seconds(nginx) + harness.cpu_seconds(server.process_id)
    return {
        **judge(server, outcome, streams),
        "server_core_percent": 100 * server_cpu_s / outcome.cost.wall_s,
    }


def constant_arrivals(rate: int, tokens: int) -> Figures:
    """For 10 s; 200 to 400 ms to an answer's first token, and 20 ms between the others."""
    flags = ["--rate", rate, "--arrival", "constant", "--duration", "10s"]
    with harness.scratch() as folder, harness.referee(folder, 200, 200, 20) as server:
        sizes = ["--prompt-tokens", 128, "--output-tokens", tokens]
        outcome = harness.ttfleet_run(folder, "--url", server.url, *sizes, *flags)
    arrivals = sorted(server.log[record["request_id"]].arrived_ns for record in outcome.records)
    seen_rate = (len(arrivals) - 1) * 1e9 / (arrivals[-1] - arrivals[0])
    return {
        "failed": 10 * rate - outcome.summary["all"]["ok"],
        "lag_p50_ms": outcome.summary["all"]["lag_ms"]["p50"],
        "lag_p99_ms": outcome.summary["all"]["lag_ms"]["p99"],
        "rate_off_percent": abs(100 * seen_rate / rate - 100),
        "cpu_percent": 100 * outcome.cost.cpu_s / outcome.cost.wall_s,
    }


def launch() -> Figures:
    """From exec, with a new store, to the first measured request at the server."""
    with harness.scratch() as folder, harness.referee(folder, 1, 0, 1) as server:
        began_ns = time.time_ns()
        harness.ttfleet_run(
            folder, "--url", server.url, "--requests", 1, "--output-tokens", 1, "--no-preflight"
        )
    [truth] = server.log.values()
    return {"first_request_ms": (truth.arrived_ns - began_ns) / 1e6}
