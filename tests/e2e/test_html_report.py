"""The HTML report, opened from a file in a real browser."""

import json
import re
import sqlite3
import threading

import pytest

import synthetic_history
from processes import HEAVY_WORK_SECONDS, TTFLEET, wait_until

MARKUP = "</script><img src=x onerror=document.body.remove()>"
DISTRIBUTION = "How long people waited for a first token"
SCREEN_HEIGHT = 800
TABLES_THAT_SCROLL = """[...document.querySelectorAll('.scroll')]
  .filter(({scrollWidth, clientWidth}) => scrollWidth > clientWidth).length"""
SHORT = ["--prompt-tokens", 20, "--output-tokens", 3]


def report(rig, server, *flags, **options):
    path = rig.folder / "report.html"
    rig.run("--url", server.url, *SHORT, *flags, "--html", path, **options)
    return path


def stored_report(rig):
    return rig.write("report.html", rig.ttfleet("report", "last", "--format", "html").out)


def bottom_of(element):
    return element.rect["y"] + element.rect["height"]


def test_the_demo_is_drawn_on_a_desk_a_tablet_and_a_phone(rig, page):
    rig.start(TTFLEET, "demo").popen.wait(90)
    path = stored_report(rig)
    regions = list(rig.stored_summary()["regions"])
    for width in (1200, 800, 390):
        page.open(path, width)
        assert {"TTFT over time", "Requests in flight", "TTFT by prompt length"} <= set(page.charts)
        assert "SLO" in page.find(".verdict").text
        assert page.evaluate(TABLES_THAT_SCROLL) == 0
        assert bottom_of(page.card("SLOs").find_element("css selector", "tbody tr")) < SCREEN_HEIGHT
    assert page.legend(DISTRIBUTION)[-1].startswith("SLO: ttft")

    def colors(title):
        return {label.split()[0]: line["color"] for label, line in page.series(title).items()}

    assert list(colors(DISTRIBUTION)) == regions
    assert colors("TTFT over time") == colors(DISTRIBUTION)
    assert len(set(colors(DISTRIBUTION).values())) == len(regions)
    assert set(colors("TTFT by prompt length").values()).isdisjoint(colors(DISTRIBUTION).values())


def test_under_a_cap_the_charts_show_what_the_slo_judged(rig, server, page):
    server.ttft = 0.1
    flags = ["--rate", 40, "--concurrency", 1, "--duration", "2s", "--slo", "ttft p50 < 300ms"]
    page.open(report(rig, server, *flags, status=3))
    group = rig.stored_summary()["all"]
    assert group["unsent"] > group["ok"]
    ((label, curve),) = page.series(DISTRIBUTION).items()
    assert "never answered" in label
    assert max(curve["x"]) == group["ttft_from_due_ms"]["max"] > group["ttft_ms"]["max"]
    assert max(curve["y"]) == pytest.approx(100 * group["ok"] / (group["ok"] + group["unsent"]))
    assert "p50" in page.texts_on_chart(DISTRIBUTION)

    page.find(".choice button:last-child").click()
    slowest = max(filter(None, page.series("TTFT over time")["local max"]["y"]))
    assert slowest == group["ttft_from_due_ms"]["max"]
    assert max(page.series("Requests a second")["unsent"]["y"]) > 0
    assert f"{group['unsent']} requests unsent in local" in page.card("Over time").text
    assert page.table("Latency (ms)")["local ✗ missed"]["requests unsent"] == str(group["unsent"])
    worst = next(iter(page.table("The slowest requests").values()))["TTFT from due (ms)"]
    assert float(worst.replace(",", "")) == pytest.approx(group["ttft_from_due_ms"]["max"], abs=0.6)


def test_a_line_that_misses_by_failing_enters_the_corner(rig, server, page):
    rules = ["ttft p95 < 60s", "ttft mean < 70s", "ttft p50 < 80s every 1h"]
    rig.run("--url", server.url, *SHORT, "--requests", 4, spec={"slo": rules})
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE records SET status = 'http', http_status = 503 WHERE rowid = 1")
    page.open(stored_report(rig))
    curve = page.series(DISTRIBUTION)["local (25% never answered)"]
    assert curve["x"][-1] > 60_000
    assert curve["y"][-1] == 75
    assert page.legend(DISTRIBUTION)[1:] == ["SLO: ttft p95 < 60s"], "the curve shows no others"
    value = page.table("SLOs")["✗ missed ttft p95 < 60s"]["value"]
    assert value == "no value, since requests failed or were never sent"


def test_each_rule_on_a_percentile_has_a_chart_of_what_it_judged(rig, server, page):
    rules = ["e2e p50 < 2500ms", "e2e p90 < 60s", "tokens_per_s p50 > 20", "ttft max < 9s every 1h"]
    others = ["ttft p50 < 60s", "e2e mean < 60s", "errors < 50%"]
    flags = ["--rate", 50, "--requests", 5]
    rig.run("--url", server.url, *SHORT, *flags, spec={"slo": rules + others})
    with sqlite3.connect(rig.store) as store:
        store.execute(
            "UPDATE records SET e2e_us = rowid * 1000000, lag_us = 100000, tpot_us = rowid * 10000"
        )
        store.execute("UPDATE records SET status = 'http', http_status = 503 WHERE rowid = 5")
    page.open(stored_report(rig))
    titles = {title for title in page.charts if title.endswith("as judged")}
    assert titles == {f"{rule}, as judged" for rule in rules}

    def line(rule):
        (series,) = page.series(f"{rule}, as judged").values()
        return dict(zip(series["x"], series["y"], strict=True))

    times = line("e2e p50 < 2500ms")
    assert (times[0], times[50], times[80]) == (1100, 3100, 4100), "they count from the due time"
    assert max(times) == 80, "the failed fifth has no time"
    assert line("e2e p90 < 60s") == times
    speeds = line("tokens_per_s p50 > 20")
    assert (min(speeds), speeds[22], speeds[50], speeds[100]) == (20.0001, 25, 33.333, 100)
    assert [page.legend(f"{rule}, as judged")[0] for rule in rules] == [
        "local, missed",
        "local, missed with no value at p90",
        "local",
        "local, from 0 s, missed with no value at max",
    ]
    assert "E2E from due (ms)" in page.texts_on_chart("e2e p90 < 60s, as judged")


def test_a_rule_s_chart_keeps_the_slowest_answer_and_a_dead_region(rig, server, page):
    rule = "e2e p99 < 5s"
    rig.run("--url", server.url, *SHORT, "--requests", 150, "--concurrency", 8, "--slo", rule)
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE records SET e2e_us = IIF(rowid = 150, 9000000, 1000000)")
        store.execute("UPDATE records SET status = 'http', http_status = 503 WHERE rowid <= 7")
    page.open(stored_report(rig))
    (line,) = page.series(f"{rule}, as judged").values()
    assert (line["x"][-1], line["y"][-2:]) == (95.3333, [1000, 9000])

    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE records SET status = 'http', http_status = 503")
    page.open(stored_report(rig))
    assert "local missed with no value at all" in page.legend(f"{rule}, as judged")


def test_the_chart_of_a_rule_with_a_period_is_of_its_worst_one(rig, server, page):
    rule = "e2e p50 < 5s every 10s"
    rig.run("--url", server.url, *SHORT, "--requests", 6, "--slo", rule)
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE records SET e2e_us = 1000000, due_us = (rowid - 1) * 5000000")
        store.execute("UPDATE records SET e2e_us = rowid * 2000000 WHERE rowid IN (3, 4)")
    page.open(stored_report(rig))
    assert set(page.series(f"{rule}, as judged")["local, from 10 s, missed"]["y"]) == {6000, 8000}
    assert page.table("SLOs")[f"✗ missed {rule}"]["value"] == "6,000 ms in the period from 10 s"


def test_a_freeze_and_the_stages_are_marked_in_time(rig, server, page):
    thawed = threading.Event()

    def freeze_in_mid_stream(handler, request):
        if len(server.log) < 20 or thawed.is_set():
            return False
        handler.begin_stream()
        for number in range(20):
            handler.event({"choices": [handler.choice(request, " word", "delta")]})
            thawed.wait(3 if number == 10 else 0.002)
        thawed.set()
        handler.event({"choices": [{"finish_reason": "length"}]})
        handler.chunk("data: [DONE]\n\n")
        handler.chunk("")
        return True

    server.behaviour = freeze_in_mid_stream
    stages = [{"concurrency": 2, "duration": "4s"}, {"concurrency": 1, "duration": "1s"}]
    page.open(report(rig, server, spec={"load": {"stages": stages}}))
    summary = rig.stored_summary()
    outage = summary["all"]["outages"]["longest"][0]
    lines = page.series("Requests in flight")
    middle = outage["from_s"] + outage["duration_s"] / 2
    point = min(
        range(len(lines["stalled"]["x"])), key=lambda i: abs(lines["stalled"]["x"][i] - middle)
    )
    assert lines["in flight"]["y"][point] >= lines["stalled"]["y"][point] >= 2
    assert "outage" in page.legend("Requests in flight")
    assert {"stage 1: 2 users", "stage 2: 1 user"} <= set(page.texts_on_chart("TTFT over time"))
    assert list(page.table("By stage (times in ms)")) == ["1 (2 users)", "2 (1 user)"]
    assert "answers stalled in mid-stream in local" in page.card("Over time").text

    slowest = page.table("The slowest requests")
    assert list(slowest) == [record["request_id"] for record in summary["slowest"]]
    stalled = max(summary["slowest"], key=lambda record: record["itl_max_ms"])
    assert slowest[stalled["request_id"]]["where"] == f"local, stage {stalled['stage']}"
    assert re.search(r"generation \d,\d{3} ms", slowest[stalled["request_id"]]["phases"])


def test_twelve_long_names_lose_nothing_on_a_phone_or_on_paper(rig, server, page):
    record = rig.run("--url", server.url, *SHORT, "--requests", 1).records[0]
    names = [f"region{number:02}".ljust(40, "x") for number in range(12)]
    slow = {"ttft_ms": 12345, "e2e_ms": 23456}
    lines = (json.dumps({**record, **slow, "region": name}) for name in names)
    html = rig.ttfleet("report", rig.write("long.jsonl", "\n".join(lines)), "--format", "html").out
    page.open(rig.write("report.html", html), 390)
    assert page.legend(DISTRIBUTION) == names
    assert len({line["color"] for line in page.series(DISTRIBUTION).values()}) == len(names)
    assert all(name in page.card("Where the wait goes").text for name in names)

    name, *figures = page.card("Latency (ms)").find_elements(
        "css selector", "tbody tr:first-child > *"
    )
    for box in (figure.rect for figure in figures):
        assert box["y"] >= bottom_of(name)
        assert box["x"] + box["width"] <= 390
    assert len(re.findall(r"12,345\*.* 23,456\*$", page.printed_text(), re.MULTILINE)) == 13


def test_regions_share_a_strip_only_if_they_failed_at_the_same_time(rig, server, page):
    record = rig.run("--url", server.url, *SHORT, "--requests", 1).records[0]
    failure = {"status": "http", "http_status": 503, "ttft_ms": None, "e2e_ms": None}

    def strips(**failing_second):
        lines = (
            {**record, "region": region, "due": at, "start": at, **(failure if fails else {})}
            for region, failing in failing_second.items()
            for at, fails in ((record["start"] + second, second == failing) for second in range(40))
        )
        records = rig.write("records.jsonl", "\n".join(map(json.dumps, lines)))
        page.open(rig.write("report.html", rig.ttfleet("report", records, "--format", "html").out))
        return [line for line in page.find(".incidents").text.splitlines() if "failed" in line]

    assert strips(eu=10, us=10, za=None) == ["2 requests failed in eu, us"]
    assert strips(eu=10, us=30) == ["1 request failed in eu", "1 request failed in us"]


def test_a_rounded_value_never_contradicts_its_outcome(rig, server, page):
    rules = ["--slo", "ttft p50 < 173s", "--slo", "e2e p50 <= 180s"]
    rig.run("--url", server.url, *SHORT, "--requests", 2, *rules)
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE records SET ttft_us = 172999960, e2e_us = 180000300")
    page.open(stored_report(rig))
    assert {rule: row["value"] for rule, row in page.table("SLOs").items()} == {
        "✗ missed e2e p50 <= 180s": "180,000.3 ms",
        "✓ met ttft p50 < 173s": "172,999.96 ms",
    }
    assert page.table("Latency (ms)")["local ✗ missed"]["TTFT p50"] == "172,999.96*"


def test_a_run_that_never_started_shows_only_its_cause(rig, server, page):
    server.behaviour = lambda handler, _: handler.reply(401, "wrong key") or True
    rig.run("--url", server.url, *SHORT, "--slo", "ttft p95 < 1s", status=1)
    page.open(stored_report(rig))
    assert "wrong key" in page.find("h1").text
    assert page.evaluate("document.querySelectorAll('canvas, table').length") == 0

    page.driver.execute_script("""
        const script = document.createElement("script");
        script.textContent = "window.hasRun = true";
        document.body.append(script);""")
    assert page.evaluate("window.hasRun") is None, "only the page's own scripts may run"


def test_an_hour_of_failures_stands_out_and_every_hour_is_printed(rig, server, page):
    rig.run("--url", server.url, *SHORT, "--requests", 1)
    hours = [(20_000 * 24 + hour) * synthetic_history.HOUR_US for hour in range(24)]
    synthetic_history.fill(rig.store, "probe", hours, 10)
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE records SET status = 'ok', ttft_us = 100000")
        store.execute(
            "UPDATE records SET status = 'http' WHERE region = 'ohio' AND due_us < 1200e6"
            " AND run = (SELECT id FROM runs WHERE started_at_us = ?)",
            (hours[5],),
        )
    html = rig.ttfleet("history", "probe", "--from", "2024-01-01", "--format", "html").out
    page.open(rig.write("history.html", html))

    def color_of(selector):
        return page.find(selector).value_of_css_property("background-color")

    failing = 'td:has([title^="ohio, 05:00"])'
    healthy = 'td:has([title^="ohio, 04:00"])'
    assert "✗70%" in page.find(failing).text
    assert color_of(failing) == color_of(".sample.failing") != color_of(healthy)
    headings = re.findall(r"^ *Region +(.*)", page.printed_text(), re.MULTILINE)
    assert " ".join(headings).split() == [*(f"{hour:02}" for hour in range(24)), "all"]


def test_charts_follow_a_change_of_theme(rig, server, page):
    page.open(report(rig, server, "--requests", 12, "--turns", 3))
    charts = page.charts
    assert "TTFT by turn" in charts
    assert list(page.table("By turn (times in ms)")) == ["1", "2", "3"]
    assert "No estimate: it takes 20 answers" in page.text
    colour = "Object.values(Chart.instances).at(-1).options.scales.x.ticks.color"
    light = page.evaluate(colour)
    page.set_theme("dark")
    wait_until(lambda: page.evaluate(colour) != light)
    assert page.charts == charts


@pytest.mark.timeout(2 * HEAVY_WORK_SECONDS)
def test_a_page_that_would_be_too_large_says_what_it_leaves_out(rig, server, page):
    record = rig.run("--url", server.url, *SHORT, "--requests", 1).records[0]
    lines = (json.dumps({**record, "region": f"region-{number}"}) for number in range(2500))
    records = rig.write("many-regions.jsonl", "\n".join(lines))
    html = rig.ttfleet("report", records, "--format", "html", seconds=HEAVY_WORK_SECONDS).out
    page.open(rig.write("report.html", html))
    assert "Left out to keep this page small: timeline, ttft_curve, regions." in page.text


def test_a_sweep_says_which_rule_and_region_missed_at_each_step(rig, server, page, other_server):
    other_server.behaviour = lambda handler, _: (
        len(other_server.requests) == 5 and (handler.reply(503, "busy") or True)
    )
    servers = {"steady": server, "flaky": other_server}
    targets = [{"name": name, "url": each.url, "model": "m"} for name, each in servers.items()]
    rules = ["--slo", "errors < 1%", "--slo", "ttft p50 < 60s"]
    flags = ["--sweep", "concurrency=1,2", "--requests", 4, "--no-preflight", *rules]
    rig.run(*SHORT, *flags, spec={"targets": targets}, status=3)
    page.open(stored_report(rig), 390)
    assert {step: row["not met"] for step, row in page.table("SLOs at each step").items()} == {
        "1 / steady ✓ met": "",
        "1 / flaky ✓ met": "",
        "2 / steady ✓ met": "",
        "2 / flaky ✗ missed": "errors < 1% in local (25%)",
    }
    assert page.charts["Latency against throughput"] == ["steady", "flaky"]
    assert page.series("errors < 1%, by concurrency")["local / flaky"]["y"] == [0, 25]
    assert page.legend("errors < 1%, by concurrency")[-1] == "SLO: errors < 1%"
    assert "runs 2 (concurrency 1), 3 (concurrency 2)" in page.card("More about a step").text


def test_steps_that_are_close_together_keep_their_labels_apart(rig, server, page):
    rig.run("--url", server.url, *SHORT, "--sweep", "rate=100,101,102,200", "--requests", 1)
    page.open(stored_report(rig))
    texts = set(page.texts_on_chart("Latency by rate"))
    assert {"100", "200"} <= texts
    assert texts.isdisjoint({"101", "102"})


def test_a_slow_backend_is_marked(rig, server, page):
    record = rig.run("--url", server.url, *SHORT, "--requests", 1).records[0]

    def line(number):
        backend, ttft_ms = [("a", 20), ("b", 200)][number % 2]
        start = record["start"] + number
        times = {"due": start, "start": start, "ttft_ms": ttft_ms + number % 7, "e2e_ms": 300}
        return json.dumps({**record, **times, "backend": backend})

    records = rig.write("backends.jsonl", "\n".join(map(line, range(200))))
    page.open(rig.write("report.html", rig.ttfleet("report", records, "--format", "html").out))
    assert list(page.table("By backend (times in ms)")) == ["a", "b ✗ slow"]


def test_labels_costs_backends_and_each_metrics_page_are_shown(rig, server, page, other_server):
    server.metrics_page = "vllm:num_requests_waiting 2\nvllm:kv_cache_usage_perc 0.5\n"
    other_server.metrics_page = "vllm:num_requests_waiting 7\n"
    server.behaviour = lambda handler, request: (
        handler.generate(request, {"X-Upstream": "ab"[len(server.requests) % 2]}) or True
    )
    urls = [f"http://127.0.0.1:{each.port}/metrics" for each in (server, other_server)]
    price = {"input": 0, "output": 15, "currency": "EUR"}
    target = {"model": "m", "metrics_url": urls, "backend_header": "X-Upstream", "price": price}
    flags = ["--duration", "3s", "--label", "gpu=h100"]
    page.open(report(rig, server, *flags, spec={"target": target}))
    assert "gpu=h100" in page.find("header").text
    assert page.table("Throughput and cost")["local"]["cost per 1M output"] == "15.00 EUR"
    assert [name.split()[0] for name in page.table("By backend (times in ms)")] == ["a", "b"]
    queues = page.series("The server's queue")
    assert {url: max(filter(None, line["y"])) for url, line in queues.items()} == {
        urls[0]: 2,
        urls[1]: 7,
    }
    assert page.charts["The server's KV cache"] == urls[:1]


@pytest.mark.parametrize("period", [1, 2], ids=["all fail", "half fail"])
def test_names_and_server_messages_stay_text(rig, server, page, period):
    def fail(handler, _):
        if len(server.requests) % period:
            return False
        handler.reply(500, {"error": {"message": f"{MARKUP} {'long' * 30}"}})
        return True

    server.behaviour = fail
    path = rig.folder / "report.html"
    flags = ["--no-preflight", "--model", "m", "--requests", 6, "--name", MARKUP, "--html", path]
    rig.start_run("--url", server.url, *SHORT, *flags).popen.wait(90)
    page.open(path, 390)
    assert page.evaluate("document.images.length") == 0
    assert page.evaluate("document.title").startswith(MARKUP)
    assert f"ttfleet · {MARKUP}" in page.text
    assert f"http 500: {MARKUP}" in page.card("Errors").text
    assert f"http 500: {MARKUP}" in page.card("Failed requests").text
