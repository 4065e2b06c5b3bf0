"""The Compose file: what Compose makes of it, run as a fleet, and the dashboard's queries."""

import json
import math
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from processes import DEPLOY, fetch, program, wait_until

pytestmark = pytest.mark.deploy

USER = 10001


def container_of(sandbox, service):
    container = sandbox.container(
        service["command"], USER, writable={"/tmp": sandbox.volume("tmp", USER)}
    )
    for volume in service.get("volumes", []):
        if volume["type"] == "bind":
            container.read_only[volume["target"]] = volume["source"]
        else:
            container.writable[volume["target"]] = sandbox.volume(volume["source"], USER)
    for secret in service.get("secrets", []):
        folder = sandbox.volume("secrets", USER, {secret["source"]: "a-token"})
        container.read_only[secret["target"]] = folder / secret["source"]
    return container


def test_the_services_fill_every_panel_of_the_dashboard(sandbox):
    reading = [program("docker-compose"), "-f", DEPLOY / "compose/compose.yaml", "config"]
    config = sandbox.rig.start(
        *reading, "--format", "json", env={"TTFLEET_TOKEN": "a-token"}
    ).wait()
    assert config.err == ""
    services = json.loads(config.out)["services"]
    for name in services:
        sandbox.add_host(name)
    grafana = services.pop("grafana")
    files = [Path(mount["source"]) for mount in grafana["volumes"]]
    source, dashboard = [yaml.safe_load(file.read_text()) for file in files]
    services["prometheus"]["command"] = [  # as its image has it
        program("prometheus"),
        "--config.file=/etc/prometheus/prometheus.yml",
        "--storage.tsdb.path=/tmp/series",
    ]
    containers = {
        name: container_of(sandbox, service).start() for name, service in services.items()
    }

    def has_figures(panel):
        query = panel["targets"][0]["expr"].replace("$window", "5m")
        url = source["datasources"][0]["url"].replace("prometheus", "127.0.0.1")
        page = sandbox.network.in_hub(
            lambda: fetch(f"{url}/api/v1/query?{urlencode({'query': query})}")
        )
        series = json.loads(page)["data"]["result"] if page else []
        return series and not any(math.isnan(float(one["value"][1])) for one in series)

    assert dashboard["panels"]
    wait_until(lambda: all(map(has_figures, dashboard["panels"])), 90)
    history = ["ttfleet", "history", "probe", "--db", "/data/ttfleet.db"]
    assert {"eu-west", "us-east"} <= set(containers["coordinator"].run(*history).split())
