"""The Helm chart: on a real Kubernetes API server, and its command lines as a fleet."""

import json
import os

import pytest
import yaml

from container_sandbox import check_that_sigterm_loses_nothing
from processes import DEPLOY, frozen, program, wait_until

pytestmark = pytest.mark.deploy

CHART = DEPLOY / "helm"
NIGHTLY = {
    "name": "Each night",
    "target": {"url": "localhost:8000"},
    "schedule": {"cron": "@yearly"},
}
WHOLE = {
    "coordinator": {"schedules": [NIGHTLY], "flags": ["--keep", "90d"]},
    "agents": {"flags": ["--max-streams", 500]},
    "regions": {"eu": {"invite": "paris", "replicas": 2}, "us": {"invite": "ohio", "storage": ""}},
}
AGENTS_ALONE = {"coordinator": {"enabled": False}, "regions": {"ap": {"invite": "pune"}}}


def helm(rig, *words, values, under=(), status=0):
    file = rig.write("values.json", json.dumps(values))
    return rig.start(*under, program("helm"), *words, CHART, "-f", file).wait(status)


@pytest.mark.parametrize("values", [{}, WHOLE, AGENTS_ALONE])
def test_helm_lint_passes(rig, values):
    assert "WARNING" not in helm(rig, "lint", "--strict", values=values).out


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"regions": {"eu": {}}}, "regions.eu.invite must name a Secret"),
        ({"coordinator": {"enabled": False}}, "nothing to install"),
    ],
)
def test_wrong_values_are_named(rig, values, cause):
    assert cause in helm(rig, "template", values=values, status=1).err


def test_the_versions_agree(rig):
    version = rig.ttfleet("--version").out.split()[1]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version
    for file in ("helm/values.yaml", "compose/compose.yaml", "Dockerfile"):
        assert f"ttfleet:{version} " in (DEPLOY / file).read_text().replace("\n", " ")


def start_control_plane(sandbox, certificate):
    """With no nodes: pods are made and admitted, and never run."""
    rig, key = sandbox.rig, certificate.with_suffix(".key")
    cluster = {"server": "https://127.0.0.1:6443", "certificate-authority": str(certificate)}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": "test"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    rig.environment["KUBECONFIG"] = str(rig.write("kubeconfig", json.dumps(config)))
    rig.environment["KUBECACHEDIR"] = str(rig.folder / "cache")
    rig.write("tokens.csv", "test,test,test,system:masters\n")
    rig.start(*sandbox.inside, program("etcd"), "--data-dir", "etcd")
    api_flags = f"""--etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens.csv
        --tls-cert-file={certificate} --tls-private-key-file={key}
        --service-account-key-file={certificate} --service-account-signing-key-file={key}
        --service-account-issuer=test --service-cluster-ip-range=10.77.0.0/24"""
    rig.start(*sandbox.inside, program("kube-apiserver"), *api_flags.split())
    ready = [*sandbox.inside, program("kubectl"), "get", "--raw", "/readyz"]
    wait_until(lambda: rig.start(*ready).popen.wait() == 0, 90)
    controller_flags = """--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false
        --controllers=statefulset,serviceaccount"""
    rig.start(*sandbox.inside, program("kube-controller-manager"), *controller_flags.split())


def test_a_real_api_server_admits_its_pods_as_restricted(sandbox, certificate):
    def kubectl(*words):
        return sandbox.rig.start(*sandbox.inside, "kubectl", *words).wait().out

    def names(kind):
        return sorted(kubectl("get", kind, "-o", "jsonpath={.items[*].metadata.name}").split())

    start_control_plane(sandbox, certificate)
    kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
    for release, values in (("ttfleet", WHOLE), ("far", AGENTS_ALONE)):
        helm(sandbox.rig, "install", release, values=values, under=sandbox.inside)
    pods = ["far-ap-0", "ttfleet-0", "ttfleet-eu-0", "ttfleet-eu-1", "ttfleet-us-0"]
    wait_until(lambda: names("pods") == pods, 60)
    assert names("persistentvolumeclaims") == [f"data-{pod}" for pod in pods[:-1]]
    assert names("services") == ["kubernetes", "ttfleet", "ttfleet-agents"]

    none = {**AGENTS_ALONE, "regions": {"ap": {"invite": "pune", "replicas": 0}}}
    helm(sandbox.rig, "upgrade", "far", values=none, under=sandbox.inside)
    wait_until(lambda: names("pods") == pods[1:], 60)


class Release:
    """Does a kubelet's work for the rendered chart."""

    def __init__(self, sandbox, values):
        self.sandbox = sandbox
        rendered = yaml.safe_load_all(helm(sandbox.rig, "template", "ttfleet", values=values).out)
        self.objects = {(item["kind"], item["metadata"]["name"]): item for item in rendered if item}
        self.secrets = {}

    def files_of(self, volume):
        if "configMap" in volume:
            return self.objects["ConfigMap", volume["configMap"]["name"]]["data"]
        secret = volume.get("secret", {"items": []})
        return {
            item["path"]: self.secrets[secret["secretName"]][item["key"]]
            for item in secret["items"]
        }

    def container_of(self, definition, user, volumes):
        container = self.sandbox.container(
            definition["command"] + (definition.get("args") or []), user
        )
        for mount in definition["volumeMounts"]:
            mounts = container.read_only if mount.get("readOnly") else container.writable
            mounts[mount["mountPath"]] = volumes[mount["name"]]
        for source in definition.get("envFrom", []):
            container.environment |= self.secrets[source["secretRef"]["name"]]
        container.environment |= {
            entry["name"]: entry["value"] for entry in definition.get("env", [])
        }
        return container

    def definition_of(self, name):
        return self.objects["StatefulSet", name]["spec"]["template"]["spec"]["containers"][0]

    def start_pod(self, name, replica):
        spec = self.objects["StatefulSet", name]["spec"]
        pod = spec["template"]["spec"]
        user = pod["securityContext"]["runAsUser"]
        claims = [claim["metadata"] for claim in spec.get("volumeClaimTemplates", [])]
        volumes = {
            volume["name"]: self.sandbox.volume(
                f"{volume['name']}-{name}-{replica}", user, self.files_of(volume)
            )
            for volume in pod["volumes"] + claims
        }
        for definition in pod.get("initContainers", []):
            self.container_of(definition, user, volumes).start().process.wait()
        return self.container_of(self.definition_of(name), user, volumes).start()

    def port_behind(self, service, name):
        spec = self.objects["Service", service]["spec"]
        pod = self.objects["StatefulSet", name]["spec"]["template"]
        assert spec["selector"].items() <= pod["metadata"]["labels"].items()
        self.sandbox.add_host(service)
        return spec["ports"][0]["port"]

    def passes(self, container, name, kind):
        definition = self.definition_of(name)
        if "exec" in definition[kind]:
            return container.succeeds(*definition[kind]["exec"]["command"])
        request = definition[kind]["httpGet"]
        [port] = [port for port in definition["ports"] if port["name"] == request["port"]]
        url = f"http://127.0.0.1:{port['containerPort']}{request['path']}"
        return container.succeeds("curl", "-f", "-H", "Host: 10.77.0.9", url)


def test_the_pods_make_a_fleet_that_sigterm_costs_nothing(sandbox):
    release = Release(sandbox, WHOLE)
    release.secrets["ttfleet"] = {"TTFLEET_TOKEN": "a token"}
    coordinator = release.start_pod("ttfleet", 0)
    wait_until(lambda: release.passes(coordinator, "ttfleet", "startupProbe"))
    assert release.passes(coordinator, "ttfleet", "readinessProbe")
    assert release.passes(coordinator, "ttfleet", "livenessProbe")
    api = f"http://ttfleet:{release.port_behind('ttfleet', 'ttfleet')}"
    assert "Each night" in coordinator.run("ttfleet", "schedule", "list", "--on", api)

    agent_address = f"ttfleet-agents:{release.port_behind('ttfleet-agents', 'ttfleet')}"
    for name, region in (("paris", "eu"), ("ohio", "us")):
        where = ["--region", region, "--coordinator", agent_address, "--fleet", "/data/fleet"]
        invite = coordinator.run("ttfleet", "fleet", "invite", name, *where)
        release.secrets[name] = {"invite": invite}
    pods = [("ttfleet-eu", 0), ("ttfleet-eu", 1), ("ttfleet-us", 0)]
    agents = [release.start_pod(*pod) for pod in pods]
    summary = check_that_sigterm_loses_nothing(sandbox, coordinator, agents)
    first_owners = [agent for agent in summary["agents"] if "predecessor" not in agent]
    assert sorted(agent["region"] for agent in first_owners) == ["eu", "eu", "us"]

    def passes(kind):
        return release.passes(agents[2], "ttfleet-us", kind)

    assert passes("readinessProbe")
    coordinator.stop()
    wait_until(lambda: not passes("readinessProbe"))
    assert passes("livenessProbe")
    with frozen(agents[2].process_id()):
        os.utime(agents[2].writable["/tmp"] / "status", (0, 0))  # as if it had hung long ago
        assert not passes("livenessProbe")
    wait_until(lambda: passes("livenessProbe"))
