"""What the web app does on every screen: signing in, addresses, and a `serve` that goes away."""

import signal

import pytest

from processes import wait_until
from serve_process import Serve, probe_for, spec_for
from web_app import App, axe_source

FULL = "the-full-token"
READER = "the-reader's-token"


def serve_with_tokens(rig):
    files = ["--token-file", rig.write("token", FULL), "--read-token-file", rig.write("r", READER)]
    return Serve(rig, *files, token=FULL)


def test_the_check_of_accessibility_finds_a_fault(rig, page):
    if not axe_source():
        pytest.skip("TTFLEET_AXE does not name axe-core's axe.min.js")
    app = App(page, Serve(rig)).open("#/nowhere")
    app.sees("Nothing has this address")
    app.check_screen()
    page.evaluate("document.querySelector('h1').style.color = '#eee'")
    assert [fault.split(":")[0] for fault in app.serious_faults()] == ["color-contrast"]


@pytest.mark.parametrize("typed", [FULL, f" “{FULL}” ", f"`{FULL}`\u200b"])
def test_a_link_leads_to_its_screen_after_a_wrong_token_and_a_pasted_one(rig, page, typed):
    serve = serve_with_tokens(rig)
    app = App(page, serve)
    page.go_to(f"{serve.url}/#/agents")
    app.fill("Token", "“wrong” 令牌\n")
    app.sees("That is not this server's token.")
    app.fill("Token", f"{typed}\n")
    app.sees("Sign out")
    assert page.driver.title == "Agents · ttfleet"
    assert page.evaluate("[document.cookie, localStorage.length, sessionStorage.length]") == [
        "",
        0,
        0,
    ]


def test_a_session_outlasts_a_restart_and_ends_with_its_token_or_a_sign_out(rig, server, page):
    serve = serve_with_tokens(rig)
    serve.add(probe_for(server))
    app = App(page, serve).open("#/agents")
    serve.stop()
    app.sees("No answer: serve cannot be reached.")
    serve.start("--token-file", rig.folder / "token")
    app.no_longer_sees("No answer")
    app.reload()
    assert app.address == "#/agents"

    app.press("Schedules")
    app.press("probe")
    app.press("Pause")
    app.choose("For how long", "4 hours")
    rig.write("token", "pässwort")
    serve.reload()
    app.sees("Sign in again")
    app.check_screen()
    app.fill("Token", "pässwort\n")
    app.no_longer_sees("Sign in again")
    assert app.field("For how long").get_attribute("value") == "4h"
    app.press("Cancel")
    app.press_by_keyboard("Sign out")
    app.sees("Sign in")
    assert "probe" not in app.text


def test_two_serves_on_one_host_keep_their_own_sessions(rig, page, tmp_path):
    first = Serve(rig, token="first")
    second = Serve(
        rig, "--db", tmp_path / "second.db", "--state", tmp_path / "state", token="second"
    )
    apps = [App(page, first), App(page, second)]
    for app in apps:
        app.open()
    page.go_to(first.url)
    apps[0].sees("Sign out")


def test_the_reader_is_told_so_and_cannot_start_a_run(rig, page):
    app = App(page, serve_with_tokens(rig)).open(token=READER)
    app.sees("read-only")
    assert "New run" not in app.control_names()


def test_a_serve_that_hangs_is_shown_on_every_screen(rig, page):
    serve = Serve(rig)
    app = App(page, serve).open("#/runs")
    app.sees("Not all known")
    serve.process.popen.send_signal(signal.SIGSTOP)
    try:
        app.sees("✗ No answer", "serve did not answer in 5 s", "What you see is")
        assert page.evaluate("getComputedStyle(document.querySelector('main')).filter") != "none"
    finally:
        serve.process.popen.send_signal(signal.SIGCONT)
    app.no_longer_sees("No answer")


def test_the_keyboard_reaches_every_screen_and_back_returns(rig, page):
    app = App(page, Serve(rig)).open()
    for name in ("Runs", "Schedules", "History", "Agents", "New run"):
        app.press_by_keyboard(name)
        wait_until(lambda name=name: page.driver.title == f"{name} · ttfleet")
    page.driver.back()
    wait_until(lambda: page.driver.title == "Agents · ttfleet")


def test_back_and_a_reload_return_to_where_the_user_had_scrolled(rig, server, page):
    serve = Serve(rig)
    serve.ended(serve.detach(spec_for(server)))
    app = App(page, serve).open("#/runs/1")
    app.sees("How it was measured")
    page.evaluate("scrollTo(0, 900)")
    wait_until(lambda: page.evaluate("history.state?.scrollY") == 900)
    app.reload()
    wait_until(lambda: page.evaluate("scrollY") == 900)
    page.evaluate("document.querySelector('nav a[href=\"#/agents\"]').click()")
    app.sees("Clock error")
    wait_until(lambda: page.evaluate("scrollY") == 0)
    page.driver.back()
    wait_until(lambda: page.evaluate("scrollY") == 900)
