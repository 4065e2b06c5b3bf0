"""The first steps on the Overview. Each test runs the very commands that the page shows."""

import re
from types import SimpleNamespace

from empty_serve import FULL, READER, EmptyServe
from processes import free_port, wait_until
from web_app import App

SHOWN_COMMAND = """
const button = document.querySelector(`.getting-started button[aria-label="Copy ${arguments[0]}"]`);
return button?.checkVisibility() && button.previousSibling.innerText;
"""


def shown(app, subject):
    return wait_until(lambda: app.driver.execute_script(SHOWN_COMMAND, subject))


def done_steps(app):
    steps = "[...document.querySelectorAll('.getting-started h3')].map((step) => step.innerText)"
    return ["done" in title for title in app.page.evaluate(steps)]


def in_terminal(rig, *commands, typed=""):
    """The last command takes the place of the shell, so that the rig can end it."""
    *earlier, program = re.split(r"(?<!\\)\n", "\n".join(commands))
    script = "\n".join(["set -e", f"exec < {rig.write('typed', typed)}", *earlier])
    path = {"PATH": f"{rig.programs}:/usr/bin:/bin"}
    return rig.start("bash", "-c", f"{script}\nexec {program}", env=path)


def run_and_schedule(app, serve, target, *first, typed=""):
    app.fill("Your LLM server", target)
    wait_until(lambda: target in shown(app, "the command for a schedule"))
    run = shown(app, "the command for a first run")
    schedule = shown(app, "the command for a schedule")
    in_terminal(serve.rig, *first, run, schedule, typed=typed).wait()
    assert (serve.run(1)["name"], serve.run(1)["ok"]) == ("first", 10)
    assert serve.run(serve.run_schedule("probe")["run"])["ok"] == 3


def test_with_a_local_agent_the_first_step_is_done(rig, page):
    serve = EmptyServe(rig, "--local-agent")
    app = App(page, serve).open()
    wait_until(lambda: done_steps(app) == [True, False, False])
    assert "TTFLEET_TOKEN" not in app.text
    app.press_by_keyboard("Measure from other regions too")
    in_terminal(rig, shown(app, "the command that makes a fleet")).wait()
    assert (rig.folder / "fleet/authority.pem").exists()
    app.check_screen()

    app.open("#/?target=x%27%3Btouch%24%7BIFS%7Dharm%3B%27%0A")
    in_terminal(rig, shown(app, "the command for a first run")).wait(2)
    assert not (rig.folder / "harm").exists()
    run_and_schedule(app, serve, rig.simulator())


def test_without_a_fleet_an_agent_dials_in_and_each_step_is_ticked_off(rig, page):
    serve = EmptyServe(rig, "--listen", rig.address)
    app = App(page, serve).open()
    command = shown(app, "the agent's command")
    assert done_steps(app) == [False, False, False]
    agent = in_terminal(rig, command)
    wait_until(lambda: done_steps(app) == [True, False, False])
    run_and_schedule(app, serve, rig.simulator())
    agent.popen.terminate()
    wait_until(lambda: serve.get("agents")["departed"])
    serve.ttfleet("agents", "rm", "my-region")
    wait_until(lambda: done_steps(app) == [False, True, True])


def test_with_a_fleet_and_a_token_behind_a_path_of_a_proxy(rig, page):
    rig.ttfleet("fleet", "init", "--fleet", "our team's fleet")
    flags = ["--listen", f":{free_port()}", "--fleet", "our team's fleet"]
    serve = EmptyServe(rig, *flags, has_tokens=True)
    port = free_port()
    passing = f"proxy_pass {serve.url}/; proxy_set_header Host $http_host;"
    places = [
        f"location {path} {{ {passing} }}" for path in ("/tools/ttfleet/", "= /tools/ttfleet")
    ]
    rig.nginx(port, f"listen 127.0.0.1:{port}; {' '.join(places)}")
    proxy = SimpleNamespace(url=f"http://127.0.0.1:{port}/tools/ttfleet", token=FULL)

    app = App(page, proxy).open(token=READER)
    app.sees("ttfleet fleet invite")
    assert not {"Make an invite", "use the form"} & set(app.control_names())
    page.go_to(proxy.url)
    app.sees("Getting started")

    app = App(page, proxy).open()
    app.press_by_keyboard("Or from a terminal")
    app.sees("Only an agent on serve's own machine can dial 127.0.0.1:")
    app.check_screen()
    invite = shown(app, "the command that makes an invite")
    in_terminal(rig, "mkdir elsewhere; cd elsewhere", invite, shown(app, "the agent's command"))
    wait_until(lambda: done_steps(app) == [True, False, False])
    assert f"--on {proxy.url} " in shown(app, "the command for a first run")
    assert FULL not in app.text
    ask_for_token = shown(app, "the command that asks for the token")
    run_and_schedule(app, serve, rig.simulator(), ask_for_token, typed=f"{FULL}\n")
