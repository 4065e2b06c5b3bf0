"""The Dockerfile's steps, the package and cloud-init's, in folders that debootstrap made.

The source is a fresh clone of the last commit. Only the installing of packages has a network.
"""

import base64
import json
import os
import shutil
import subprocess
from string import Template

import pytest
import yaml

from processes import DEPLOY, ROOT, program

pytestmark = [
    pytest.mark.deploy,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap needs root"),
    pytest.mark.skipif(not (ROOT / ".git").exists(), reason="it clones the repository"),
]

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class System:
    def __init__(self, original, root):
        subprocess.run(["cp", "-a", original, root], check=True)
        self.root = root
        self.user = "0:0"
        self.folder = "/"

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def run(self, *command, network=False):
        user, group = self.user.split(":")
        passwd = [line.split(":") for line in self.path("/etc/passwd").read_text().splitlines()]
        [home] = [entry[5] for entry in passwd if entry[2] == user]
        bwrap = [program("bwrap"), "--bind", self.root, "/", "--dev", "/dev", "--proc", "/proc"]
        for file in ("/etc/resolv.conf", "/etc/hosts"):
            bwrap += ["--ro-bind", file, file]
        bwrap += ["--chdir", self.folder, "--unshare-pid", *([] if network else ["--unshare-net"])]
        as_user = ["setpriv", "--reuid", user, "--regid", group, "--clear-groups"]
        environment = ["env", "-i", f"PATH={PATH}", f"HOME={home}"]
        done = subprocess.run(
            [*bwrap, *as_user, *environment, *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def debian(folder):
    command = [program("debootstrap"), "--variant=minbase", "bookworm", folder / "debian"]
    subprocess.run(command, check=True, capture_output=True)
    return folder / "debian"


def make_context(context):
    subprocess.run(["git", "clone", "-q", ROOT.as_uri(), context], check=True)
    kept = (context / ".dockerignore").read_text().split()
    for path in context.iterdir():
        if f"!{path.name}" not in kept:
            subprocess.run(["rm", "-r", path], check=True)
    return context


def instructions():
    lines = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    return [line.split(" ", 1) for line in lines if line and not line.startswith("#")]


@pytest.fixture(scope="module")
def stages(folder, debian):
    stages = {}
    for verb, rest in instructions():
        match verb, rest.split():
            case "FROM", ["debian:12-slim", *naming]:
                name = naming[-1] if naming else "image"
                stage = stages[name] = System(debian, folder / name)
            case "COPY", [".", place]:
                make_context(stage.path(place))
            case "COPY", [origin, pattern, place]:
                for file in stages[origin.removeprefix("--from=")].root.glob(pattern.lstrip("/")):
                    shutil.copy(file, stage.path(place))
            case "RUN", _:
                stage.run("sh", "-c", rest, network=True)
            case "USER", [user]:
                stage.user = user
            case "WORKDIR", [place]:
                stage.folder = place
            case "CMD", _:
                stage.command = json.loads(rest)
            case _:
                pytest.fail(f"no rule for {verb} {rest}")
    return stages


def test_the_image_runs_the_demo_as_a_plain_user(stages):
    image = stages["image"]
    assert image.run("id", "-u").strip() != "0"
    assert "sim-eu-west" in image.run(*image.command)
    assert image.path("/data/.local/share/ttfleet/ttfleet.db").exists()
    image.run("ttfleet", "check", "--url", "gpu", "--at", "21:00", "--timezone", "Asia/Tokyo")
    assert image.path("/etc/ssl/certs/ca-certificates.crt").stat().st_size > 0


def test_a_fresh_clone_installs_and_runs_the_demo_elsewhere(stages):
    build = stages["build"]
    build.run("/source/deploy/setup.sh", "install")
    build.run("mv", "/source", "/gone")
    try:
        assert "sim-eu-west" in build.run("ttfleet", "demo")
    finally:
        build.run("mv", "/gone", "/source")


def test_cloud_init_accepts_the_file_and_its_steps_enable_an_agent(rig, folder, debian, stages):
    machine = System(debian, folder / "machine")
    [package] = stages["build"].path("/source/build").glob("*.deb")
    shutil.copy(package, machine.path("/srv/ttfleet.deb"))
    invite = rig.invite("paris").read_bytes()
    filled = Template((DEPLOY / "cloud-init.yaml").read_text()).substitute(
        INVITE=base64.b64encode(invite).decode(),
        PACKAGE_URL="file:///srv/ttfleet.deb",
        FLAGS="--allow-target llm.example.com",
    )
    machine.path("/srv/user-data").write_text(filled)
    config = yaml.safe_load(filled)
    packages = ["cloud-init", "systemd", *config["packages"]]
    machine.run("apt-get", "install", "-y", "--no-install-recommends", *packages, network=True)
    assert "Valid" in machine.run("cloud-init", "schema", "--config-file", "/srv/user-data")

    for file in config["write_files"]:
        is_encoded = file.get("encoding") == "b64"
        content = base64.b64decode(file["content"]) if is_encoded else file["content"].encode()
        machine.path(file["path"]).parent.mkdir(exist_ok=True)
        machine.path(file["path"]).write_bytes(content)
    for command in config["runcmd"]:
        unbooted = [word for word in command if word != "--now"]
        machine.run(*unbooted, network=command[0] == "apt-get")
    assert machine.run("systemctl", "--root=/", "is-enabled", "ttfleet-agent") == "enabled\n"
    unit = machine.path("/usr/lib/systemd/system/ttfleet-agent.service").read_text()
    credential = unit.split("LoadCredential=invite:")[1].split()[0]
    assert machine.path(credential).read_bytes() == invite
    assert machine.run("id", "-un", "ttfleet") == "ttfleet\n"
    machine.run("apt-get", "purge", "-y", "ttfleet")
    assert not machine.path("/usr/bin/ttfleet").exists()
