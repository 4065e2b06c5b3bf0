"""serve does all its kinds of work at once, which also gives ThreadSanitizer each pair to check."""

from concurrent.futures import ThreadPoolExecutor

from processes import json_lines, wait_until
from serve_process import Serve, spec_for

# More than the store reads at a time, so that a report reads ahead on a second thread.
STORED_REQUESTS = 1200
STORED_ROUTES = [
    "runs/1/report",
    "runs/1/report?format=html",
    "runs/1/report?format=csv",
    "comparison?before=1&after=1",
    "history/stored?timezone=Europe/Madrid",
    "history/stored?timezone=Asia/Tokyo",
]
LIVE_ROUTES = ["runs", "runs/last", "agents", "schedules", "schedules/probe", "/metrics"]


def test_answers_stay_the_same_beside_runs_schedules_and_other_clients(
    rig, server, https_server, certificate
):
    serve = Serve(rig)
    quick = {"url": rig.simulator("--ttft", "0", "--itl", "0")}
    load = {"concurrency": 8, "requests": STORED_REQUESTS}
    serve.ended(serve.detach(spec_for(server, name="stored", target=quick, load=load)))
    expected = {route: serve.request("GET", route) for route in STORED_ROUTES}
    assert {status for status, _ in expected.values()} == {200}

    server.metrics_page = "vllm:num_requests_waiting 2\n"
    scraped = {"metrics_url": f"{server.url}/metrics"}
    probe = spec_for(server, name="probe", target=scraped, slo="errors < 1%", shared=True)
    serve.add(probe, "--every", "1s", "--requests", 3)
    serve.add(probe, "--name", "yearly", "--cron", "@yearly", "--timezone", "Europe/Madrid")
    over_tls = {"ca_file": str(certificate), "connection": "fresh"}
    soak = spec_for(https_server, target=over_tls, shared=True, load={"rate": 10, "duration": 120})
    soaks = [serve.under_load(serve.detach(soak)) for _ in range(2)]

    def read_all_routes(_):
        for route in STORED_ROUTES:
            assert serve.request("GET", route) == expected[route]
        for route in LIVE_ROUTES:
            assert serve.request("GET", route)[0] == 200

    def read_until_two_probes_have_passed():
        list(pool.map(read_all_routes, range(4)))
        return sum(slot["met"] is True for slot in serve.slots("probe")) >= 2

    with ThreadPoolExecutor(4) as pool:
        wait_until(read_until_two_probes_have_passed, 90)
    recorded = set()
    for number in soaks:
        serve.ttfleet("stop", number)
        serve.ended(number)
        records = json_lines(serve.request("GET", f"runs/{number}/report?format=jsonl")[1])
        recorded |= {record["request_id"] for record in records}
    assert {request.id for request in https_server.log} <= recorded
