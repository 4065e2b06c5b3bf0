"""The web app's Agents screen: the fleet's state, and inviting and revoking."""

import socket
import struct

import msgpack

import browser
from empty_serve import READER, EmptyServe, fleet_flags
from processes import frozen, wait_until
from serve_process import spec_for
from web_app import MARKUP, App

HUB_ADDRESS = "10.77.0.1"


def row(app, card, name):
    """Its cells, by their headings."""
    return app.page.table(card).get(name, {})


def wait_for_cell(app, card, name, heading, text):
    wait_until(lambda: app.has(f'section[aria-label="{card}"] table'))
    try:
        wait_until(lambda: text in row(app, card, name).get(heading, ""))
    except AssertionError:
        raise AssertionError(f"waited for '{text}' in {row(app, card, name)}") from None


def download_invite(app, name):
    folder = app.serve.rig.folder / "downloads"
    folder.mkdir(exist_ok=True)
    behaviour = {"behavior": "allow", "downloadPath": str(folder)}
    app.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
    app.press_by_keyboard("Download the invite")
    path = folder / f"{name}.invite"
    wait_until(lambda: path.exists() and path.read_text().endswith("END PRIVATE KEY-----\n"))
    return path


def start_agent_as_shown(app):
    rig = app.serve.rig
    command = app.page.find("dialog .issued-invite > .copy-block pre").text
    script = f"cd downloads; {command.replace('ttfleet-agent', 'exec ttfleet-agent')}"
    return rig.start("sh", "-c", script, env={"PATH": f"{rig.programs}:/usr/bin:/bin"})


def join_and_say_nothing(rig, name, version):
    """An agent of another version, which sends no heartbeat."""
    host, port = rig.address.split(":")
    hello = {"type": "hello", "protocol": 1, "process": "ab" * 16, "name": name, "region": "ap"}
    body = msgpack.packb({**hello, "version": version})
    link = socket.create_connection((host, int(port)))
    link.sendall(struct.pack(">I", len(body)) + body)
    return link


def test_an_agent_is_invited_joins_and_is_revoked_by_keyboard(rig, page):
    rig.invite("ohio", "us-east")
    serve = EmptyServe(rig, *fleet_flags(rig), has_tokens=True)
    app = App(page, serve).open("#/agents")
    app.sees("No agent has joined")
    wait_for_cell(app, "Invites", "ohio", "Agents", "none seen")
    app.check_screen()

    app.press_by_keyboard("Invite an agent")
    assert app.field("Address to dial").get_attribute("value") == rig.address
    app.type_keys("ohio", "TAB", "eu-west", "ENTER")
    app.sees("ohio already has an invite")
    assert app.field("Name").get_attribute("aria-invalid") == "true"
    app.check_screen()
    app.fill("Name", "paris\n")
    app.sees("It is shown only now.", "waiting for it to join")
    app.check_screen()
    invite = download_invite(app, "paris")
    agent = start_agent_as_shown(app)
    app.sees("it has joined")
    assert invite.stat().st_mode & 0o77 == 0
    assert app.address == "#/agents"
    app.press_by_keyboard("Done")
    wait_for_cell(app, "Invites", "paris", "Agents", "1 connected")
    assert "PRIVATE KEY" not in page.evaluate("document.querySelector('main').textContent")
    assert "not saved" not in app.text

    app.press_by_keyboard("Revoke paris")
    app.sees("This cuts off its 1 connected agent")
    app.press_by_keyboard("Cancel")
    assert [each["revoked"] for each in serve.get("invites")["invites"]] == [False, False]
    app.press_by_keyboard("Revoke paris")
    app.sees("This cuts off")
    app.press_by_keyboard("Revoke paris")
    assert "revoked" in agent.wait(1).err
    wait_for_cell(app, "Fleet", "paris", "State", "○ revoked")
    app.sees("1 revoked invite")

    app.open("#/agents?invite=new")
    app.fill("Name", "lyon")
    app.fill("Region", "eu-west\n")
    app.sees("It is shown only now.")
    app.type_keys("ESCAPE")
    app.sees("The invite was not saved. Revoke lyon")

    app = App(page, serve).open("#/agents", token=READER)
    app.sees("read-only", "lyon", "the invite of paris was revoked", "ttfleet fleet invite")
    changes = ("Invite", "Make", "Revoke", "Forget")
    assert [name for name in app.control_names() if name.startswith(changes)] == []


def test_each_state_is_shown_through_a_restart_and_those_that_left_are_forgotten(rig, page, server):
    serve = EmptyServe(rig, "--listen", rig.address)
    agents = {region: rig.agent(region) for region in ("eu", "sa", "us")}
    app = App(page, serve).open("#/agents")
    app.sees("3 connected in 3 regions", "serve has no fleet folder")
    assert "Invite an agent" not in app.control_names()
    wait_for_cell(app, "Fleet", "eu", "Clock error", "±")
    assert row(app, "Fleet", "eu")["Version"] == serve.get("server")["version"]
    assert row(app, "Fleet", "eu")["Load"] == "idle"
    load = {"concurrency": 1, "duration": "5m"}
    run = serve.detach(spec_for(server, load=load, regions={"eu": 1}))
    wait_for_cell(app, "Fleet", "eu", "Load", "1 run")
    app.check_screen()
    serve.ttfleet("stop", run)

    agents["sa"].popen.terminate()
    wait_for_cell(app, "Fleet", "sa", "State", "stoppedit was stopped, and said goodbye")
    app.tab_to("Forget sa")
    place = app.focused.rect
    agents["eu"].kill()
    wait_for_cell(app, "Fleet", "eu", "State", "lost")
    assert (app.focused.accessible_name, app.focused.rect) == ("Forget sa", place)
    assert row(app, "Fleet", "eu")["Clock error"] == "–"

    def shows_a_silent_agent():
        """It is silent for only 3 s before it is lost, so a slow browser gets further tries."""
        with join_and_say_nothing(rig, "pune", MARKUP):
            wait_until(lambda: "pune" in [each["name"] for each in serve.get("agents")["agents"]])
            wait_until(lambda: "1 silent" in app.text or len(serve.get("agents")["agents"]) == 1)
            return "✗ silent" in app.text

    wait_until(shows_a_silent_agent, 90)
    wait_for_cell(app, "Fleet", "pune", "State", "lost")
    assert row(app, "Fleet", "pune")["Version"].startswith(f"{MARKUP}≠ serve's")
    rig.start_agent("--coordinator", rig.address, "--region", "eu", "--name", "eu-new")
    wait_for_cell(app, "Fleet", "eu", "State", "replaced")

    serve.stop()
    app.sees("No answer")
    with frozen(agents["us"].popen.pid):
        serve.start()
        wait_for_cell(app, "Fleet", "us", "State", "it has not dialled in since serve restarted")
        app.check_screen()
    app.sees("2 connected in 2 regions, 1 lost, 1 stopped, 1 replaced")
    app.press_by_keyboard("Forget sa")
    app.sees("This takes sa in sa off the list.")
    app.press_by_keyboard("Forget sa")
    app.no_longer_sees("stopped")
    assert [each["name"] for each in serve.get("agents")["departed"]] == ["pune", "eu"]


def test_without_the_authoritys_key_it_says_so_and_a_failed_revocation_is_said(rig, page):
    rig.invite("paris")
    (rig.folder / "fleet/authority.key").unlink()
    app = App(page, EmptyServe(rig, *fleet_flags(rig))).open("#/agents?invite=new")
    app.sees("No invite can be made here", "serve cannot read fleet/authority.key")
    assert app.control_names() == ["Close"]
    app.press("Close")
    app.press("Revoke paris")
    app.sees("This cuts off any agent that uses it")
    rig.ttfleet("fleet", "revoke", "paris", "--fleet", "fleet")
    app.press("Revoke paris")
    app.sees("Could not revoke paris: the fleet in fleet has no invite named paris.")
    app.press("Cancel")
    assert "Invite an agent" not in app.control_names()


def invite_from_another_address(rig, page, certificate):
    rig.invite("ohio")
    serve = EmptyServe(rig, *fleet_flags(rig, ":7400"), has_tokens=True, http="0.0.0.0")
    serve.url = f"http://{HUB_ADDRESS}:{serve.port}"
    app = App(page, serve).open("#/agents")
    app.sees(
        "No invite can be made here. This request reached serve as plain HTTP",
        "No invite can be revoked here.",
    )
    app.sees("ohio", f"--coordinator {HUB_ADDRESS}:7400")
    assert not {"Invite an agent", "Revoke ohio"} & set(app.control_names())
    app.check_screen()
    statuses = page.evaluate("""Promise.all([
        fetch('api/v1/invites', {method: 'POST', headers: {'Content-Type': 'application/json'},
              body: '{"name": "paris", "region": "eu", "coordinator": "localhost:7400"}'}),
        fetch('api/v1/invites/ohio', {method: 'DELETE'}),
    ]).then((answers) => answers.map(({status}) => status))""")
    assert statuses == [403, 403]

    serve.stop()
    serve.start("--tls-cert", certificate, "--tls-key", certificate.with_suffix(".key"))
    serve.url = f"https://{HUB_ADDRESS}:{serve.port}"
    app = App(page, serve).open("#/agents?invite=new")
    app.fill("Name", "paris")
    app.fill("Region", "eu-west\n")
    assert f"coordinator: {HUB_ADDRESS}:7400\n" in download_invite(app, "paris").read_text()
    agent = start_agent_as_shown(app)
    app.sees("it has joined")
    app.press("Done")
    app.press("Revoke paris")
    app.sees("This cuts off")
    app.press("Revoke paris")
    agent.wait(1)


def test_from_another_address_it_invites_only_over_https(rig, network, certificate, monkeypatch):
    """Everything runs in a network namespace, whose one address besides loopback is HUB_ADDRESS."""
    network.ip(network.hub, f"address add {HUB_ADDRESS}/32 dev lo")
    flags = [flag.replace("127.0.0.1", HUB_ADDRESS) for flag in browser.BROWSER_FLAGS]
    monkeypatch.setattr(browser, "BROWSER_FLAGS", [*flags, "--ignore-certificate-errors"])

    def in_the_namespace():
        with browser.open_browser() as page:
            invite_from_another_address(rig, page, certificate)

    network.in_hub(in_the_namespace)
