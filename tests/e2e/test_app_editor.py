"""The web app's editor: a new run, running one again, and creating and editing a schedule."""

import json
from urllib.parse import quote, unquote_plus

import pytest
import yaml

from processes import wait_until
from serve_process import Serve, probe_for, spec_for
from web_app import MARKUP, PHONE_WIDTH, App

KEY = "the-value-of-the-key"
RUN_BUTTON_TOP = "document.querySelector('.editor .primary').getBoundingClientRect().top"
LAST_UNFOLDED_BOTTOM = "document.querySelector('[aria-label=When]').getBoundingClientRect().bottom"
WRITTEN = """\
# Why this is measured.
labels: {build: 1.10, cached: no}
target:
  url: URL # the canary
  model: 3.10
  extra_body: &body {seed: 12345678901234567}
prompt:
  # As in production.
  tokens: 3e2
  system:
output:
  tokens: 3
load:
  requests: 2 # few
"""


def text_of(app, label):
    return app.field(label).get_property("value")


def note_of(app, label):
    """The hint or the error under a field."""
    note = app.field(label).get_attribute("aria-describedby")
    return app.page.evaluate(f"document.getElementById('{note}').innerText")


def figures(app):
    return app.page.evaluate(
        "[...document.querySelectorAll('.estimate-figures dd')].map((each) => each.innerText)"
    )


def paste(app, text):
    """In place of all the YAML."""
    app.driver.execute_script("arguments[0].focus(); arguments[0].select()", app.field("YAML"))
    app.driver.execute_cdp_cmd("Input.insertText", {"text": text})


def link_to(text):
    return f"#/new?spec={quote(text)}"


def started_run(app):
    wait_until(lambda: app.address.startswith("#/runs/"))
    return int(app.address.split("/")[2].split("?")[0])


def test_a_run_is_filled_in_priced_and_started_once_by_keyboard(rig, page, server):
    flags = ["--allow-key", "LLM_KEY=127.0.0.1"]
    serve = Serve(rig, *flags, regions=["eu", "us"], env={"LLM_KEY": KEY}, token="full")
    app = App(page, serve).open("#/new")
    app.sees("Give the URL", "each region sends 20 requests")
    assert page.evaluate(LAST_UNFOLDED_BOTTOM) < page.evaluate("innerHeight")
    assert "Prompt tokens" not in app.control_names("input")
    page.set_width(PHONE_WIDTH)
    assert 0 < page.evaluate("innerHeight") - page.evaluate(RUN_BUTTON_TOP) < 100
    assert not app.has("[aria-invalid]")
    app.check_screen()
    app.press_by_keyboard("Run now")
    wait_until(lambda: app.focused == app.field("URL"))
    assert note_of(app, "URL") == "Give the URL of the server to measure."

    app.type_keys(server.url, "TAB", "m", "TAB", "TAB", MARKUP)
    app.sees("2 users for 40 requests")
    app.press_by_keyboard("API and key")
    app.type_keys("TAB", "TAB", "DOWN")
    for group in ["Prompt and output lengths", "Regions", "SLO and price", "More keys"]:
        app.press(group)
    app.fill("Prompt tokens", "20")
    app.fill("Output tokens", "5")
    app.fill("Rate", "fast")
    wait_until(lambda: note_of(app, "Rate") == "'fast' is not a number")
    app.sees("Line 11, load.rate")
    app.check_screen()
    app.fill("Rate", "50")
    app.fill("Or requests", "4")
    app.press_by_keyboard("us")
    app.fill("SLO", "ttft p95 < 20s\n\nerrors < 1%")
    app.fill("Input price", "10k")
    app.fill("Output price", "20k")
    app.choose("Another key", "seed")
    app.press("Add its field")
    app.fill("seed", "7")
    wait_until(lambda: figures(app) == ["4", "100", "1.20", "until done"])
    app.check_screen()

    text = text_of(app, "YAML")
    wait_until(lambda: "seed" in app.address)
    serve.stop()
    app.fill("Or requests", "3")
    assert figures(app) == ["–"] * 4
    app.sees("Cannot check the spec")
    serve.start(*flags)
    wait_until(lambda: figures(app)[0] == "3")
    wait_until(lambda: "requests: 3" in unquote_plus(app.address))
    app.reload()
    assert text_of(app, "YAML") == text.replace("requests: 4", "requests: 3")
    assert server.requests == []

    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    place = page.evaluate(RUN_BUTTON_TOP)
    app.sees("Plan")
    assert page.evaluate(RUN_BUTTON_TOP) == place
    actions = pytest.importorskip("selenium.webdriver").ActionChains(app.driver)
    actions.double_click(app.control("Run now")).perform()
    run = serve.ended(started_run(app))
    assert (run["name"], run["ok"], len(serve.get("runs")["runs"])) == (MARKUP, 3, 1)
    spec = serve.get(f"runs/{run['id']}/spec")["spec"]
    assert (spec["regions"], spec["slo"]) == (["us"], ["ttft p95 < 20s", "errors < 1%"])
    assert spec["target"]["api_key_env"] == "LLM_KEY"


def test_the_form_and_the_yaml_stay_in_step_and_lose_nothing(rig, page, server):
    serve = Serve(rig)
    app = App(page, serve).open(link_to(WRITTEN.replace("URL", "localhost")))
    assert (text_of(app, "Model"), text_of(app, "Prompt tokens")) == ("3.10", "3e2")
    assert note_of(app, "target.extra_body") == "Change this in the YAML"
    app.fill("URL", server.url)
    app.fill("Or requests", "")
    app.fill("Name", "null")
    app.fill("Or requests", "1")
    text = text_of(app, "YAML")
    for kept in ["# Why this is", f"{server.url} # the canary", "# As in production.", "# few"]:
        assert kept in text
    assert "seed: 12345678901234567 " in text
    assert "  system:\n" in text
    app.sees("300 tokens")

    app.fill("Prompt tokens", "many")
    app.press("Prompt and output lengths")
    app.press("Run now")
    wait_until(lambda: app.focused == app.field("Prompt tokens"))

    app.fill("YAML", "load: {rate: 1\nname: [")
    app.sees("Line 2: Not valid YAML")
    assert app.field("Rate").get_property("readOnly")
    app.open(link_to("[" * 7000 + "]" * 7000))
    app.sees("nested too deep")
    app.open(link_to(text))
    app.press("Run now")
    run = serve.ended(started_run(app))
    assert (run["name"], run["labels"]) == ("null", {"build": "1.10", "cached": "no"})

    app.open(link_to(json.dumps(spec_for(server))))
    app.choose("Preset", "rag")
    app.sees("A question with retrieved passages", "For one run")
    assert yaml.safe_load(text_of(app, "YAML")) == spec_for(server, preset="rag")
    app.press("New run")
    wait_until(lambda: text_of(app, "URL") == "")


def test_pasted_yaml_means_what_the_form_shows_or_is_refused_at_its_line(rig, page):
    app = App(page, Serve(rig)).open("#/new")
    plain = "target:\n  url: localhost\n  model: m\nload:\n  requests: 3\n"
    for text, message in [
        (plain.replace("  ", "\t"), "Line 2: Not valid YAML: Tabs"),
        (plain.replace("  ", "\u00a0 "), "This has a no-break"),
        (plain.replace(": m", ":\u00a0m"), "Line 3: This has a no-break"),
        (plain.replace(": m", ": m\u00a0"), "Line 3, target.model: This has a no-break"),
        (plain.replace(": m", ": \u201cm\u201d"), "Line 3, target.model: Curly quotes"),
        (f"{plain}# why\u2028seed: 4", "Line 6: This line has an invisible line break"),
        (f"{plain}load: {{rate: 5}}", "Line 6: Not valid YAML: Map keys must be unique"),
        (f"{plain}---\n{plain}", "Line 6: Not valid YAML: a second document"),
        ("target: &itself {headers: *itself}", "each *alias needs its &anchor"),
    ]:
        paste(app, text)
        app.sees(message)

    quoted = f"{plain}prompt: {{text: '\u201cHello\u201d'}}\n"
    for text in ["\ufeff" + plain.replace("\n", "\r\n"), json.dumps(yaml.safe_load(plain)), quoted]:
        paste(app, text)
        wait_until(lambda: figures(app)[0] == "3")
        app.fill("Or requests", "5")
        wait_until(lambda: figures(app)[0] == "5")
        assert text_of(app, "Model") == "m"


def test_a_key_is_refused_and_kept_out_of_the_address_and_files_get_a_command(rig, page):
    serve = Serve(rig)
    app = App(page, serve).open("#/new")
    app.fill("URL", "localhost")
    wait_until(lambda: "localhost" in app.address)
    for target in [
        f"{{url: localhost, api_key: {KEY}}}",
        f"{{url: localhost, apiKey: {KEY}}}",
        f"{{url: localhost}}\nheaders: {{Authorization: {KEY}}}",
        f"{{url: localhost, api_key_env: {KEY}}}",
        f"{{url: localhost, headers: {{X-Api-Key: {KEY}}}}}",
        f"{{url: 'http://me:{KEY}@localhost'}}",
        f"{{url: localhost}} # sk-{KEY}",
    ]:
        app.open(link_to(f"target: {target}"))
        app.sees("the app takes none", "--allow-key", "kept out of the address")
        wait_until(lambda: app.address == "#/new")
        app.press("Run now")
        assert [url for url in page.requested() if url.endswith(("/check", "/runs"))] == []

    app.fill("YAML", "target: {url: localhost, headers: {Authorization: 'Bearer ${LLM_KEY}'}}")
    app.sees("serve has no key LLM_KEY")
    wait_until(lambda: "${LLM_KEY}" in unquote_plus(app.address))
    app.fill("YAML", f"target: {{headers: {{Authorization: {KEY}")
    app.sees("Not valid YAML", "kept out of the address")
    wait_until(lambda: app.address == "#/new")
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0

    app.fill("YAML", "target: {url: localhost}\nprompt: {file: prompts.txt}")
    app.sees("needs a file from your machine", f"ttfleet run spec.yaml --on {serve.url}")
    app.check_screen()


def test_a_sweep_runs_again_once_its_masked_value_is_replaced(rig, page, server):
    serve = Serve(rig)
    spec = spec_for(server, target={"headers": {"X-Api-Key": KEY}}, load={"requests": 2})
    first = serve.ended(serve.detach(spec, "--sweep", "concurrency=1,2"))["id"]
    app = App(page, serve).open(f"#/new?run={first}")
    app.sees("Not carried over", "target.headers.X-Api-Key was masked")
    assert KEY not in text_of(app, "YAML")
    assert text_of(app, "Sweep") == "concurrency=1,2"
    app.press("Run now")
    wait_until(lambda: app.focused == app.field("target.headers"))
    app.check_screen()
    app.fill("target.headers", "{X-Team: search}")
    app.sees("For all 2 steps")
    app.press("Run now")
    again = serve.ended(started_run(app))
    assert (again["id"], again["sweep"]["steps"]) == (first + 3, 2)

    unfinished = serve.detach(spec_for(server, load={"duration": "1h"}), "--sweep", "rate=1,2")
    wait_until(lambda: serve.get(f"runs/{unfinished}/spec")["sweep"] == "rate=1")
    serve.ttfleet("stop", unfinished)
    app.open(f"#/new?run={unfinished}").sees("Only rate=1 began", "The sweep sets this")
    app.fill("Sweep", "rate=1,fast")
    wait_until(lambda: note_of(app, "Sweep") == "'fast' is not a number")

    app.open("#/new?run=99")
    app.sees("Cannot show the spec of run 99")


def test_a_schedule_is_created_edited_and_renamed(rig, page, server):
    serve = Serve(rig)
    name = "a/b #1?"
    path = f"schedules/{quote(name, safe='')}"
    prompts = {"file": str(rig.write("prompts.txt", "A stored prompt\n"))}
    serve.add(probe_for(server, name=name, prompt=prompts))
    serve.ttfleet("schedule", "run", name)
    spent = wait_until(lambda: serve.get(path)["spent"]["tokens"])
    serve.ttfleet("schedule", "pause", name)

    app = App(page, serve).open("#/new?run=1")
    app.sees("without its schedule", "The file of prompt.file was not kept")
    assert "schedule" not in yaml.safe_load(text_of(app, "YAML"))

    app.open("#/new?as=schedule")
    app.fill("URL", server.url)
    app.fill("Name", name)
    wait_until(lambda: note_of(app, "Name") == f"there is already a schedule named {name}")
    app.fill("Name", "leap")
    app.sees("96 runs a day", "Next starts")
    app.fill("Every", "")
    app.fill("Or cron", "0 4 29 2 *")
    app.press("Once, now")
    app.press("On a schedule")
    app.sees("-02-29 04:00")
    app.check_screen()
    app.press("Save schedule")
    wait_until(lambda: app.address == "#/schedules/leap")

    app.open(f"#/{path}/edit")
    app.fill("Name", "leap")
    wait_until(lambda: note_of(app, "Name") == "there is already a schedule named leap")
    app.fill("Name", name)
    app.fill("Output tokens", "4")
    app.press_by_keyboard("Save schedule")
    wait_until(lambda: app.address == f"#/{path}")
    edited = serve.get(path)
    assert (edited["state"], edited["spent"]["tokens"]) == ("paused", spent)
    assert serve.get(path.replace("schedules/", "schedule-specs/"))["spec"]["output"] == {
        "tokens": 4
    }

    app.open(f"#/{path}/edit")
    app.fill("Name", "renamed")
    app.sees(f"{name} is removed")
    app.check_screen()
    app.press("Save schedule")
    app.press("Rename the schedule")
    wait_until(lambda: app.address == "#/schedules/renamed")
    assert {each["name"] for each in serve.get("schedules")["schedules"]} == {"leap", "renamed"}
    server.requests.clear()
    serve.run_schedule("renamed")
    assert "A stored prompt" in json.dumps(server.requests[-1].body)


def test_the_read_only_token_and_a_file_s_schedule_get_a_reason_and_no_form(rig, page, server):
    tokens = ["--token-file", rig.write("t", "full"), "--read-token-file", rig.write("r", "read")]
    serve = Serve(rig, *tokens, rig.write("p.yaml", json.dumps(probe_for(server))), token="full")
    app = App(page, serve).open("#/schedules/probe/edit")
    app.sees("This schedule comes from a file", "name: probe")
    app.press("Sign out")
    app.sees("Sign in")
    for address in ["#/new", "#/new?run=1", "#/schedules/probe/edit"]:
        app.open(address, token="read").sees("This token is read-only")
        assert not app.has("main :is(input, select, textarea)")
        assert "New run" not in app.control_names()
    app.sees("name: probe")
    app.check_screen()
