"""Labels on runs, and the list of runs with its filters, pages and figures."""

import json
import sqlite3
from datetime import UTC, datetime
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pytest

from processes import percentile, wait_until
from serve_process import SHORT, Serve, probe_for, spec_for
from synthetic_history import HOUR_US, copy_statement, fill

FEW = {"concurrency": 1, "requests": 3}
MISSED = ["--slo", "ttft p50 < 0.001ms"]


def listing(client, *words):
    return json.loads(client.ttfleet("runs", *words, "--format", "json").out)


def ids(client, *words):
    return [run["id"] for run in listing(client, *words)["runs"]]


def run_named(rig, server, name, *flags, status=0, **labels):
    spec = spec_for(server, name=name, load=FEW, labels=labels)
    return rig.run(*flags, spec=spec, status=status)


def copy_first_run(rig, copies):
    """Each copy is a name, a saved status and labels. It has the first run's agent, no records."""
    with sqlite3.connect(rig.store) as store:
        add_run = copy_statement(store, "runs", "id, key, name, status, plan_json")
        add_agent = copy_statement(store, "run_agents", "run")
        plan = json.loads(store.execute("SELECT plan_json FROM runs").fetchone()[0])
        for number, (name, status, labels) in enumerate(copies):
            row = (
                None,
                f"{name}-copy{number}",
                name,
                status,
                json.dumps({**plan, "labels": labels}),
            )
            store.execute(add_agent, (store.execute(add_run, row).lastrowid,))


def test_every_kind_of_run_carries_its_labels_as_they_were_written(rig, server):
    written = {"build": "1.10", "fast": "True", "rack.no": "007", "why": "a=b, ¿c?"}
    lines = [f"{key}: {json.dumps(value)}" for key, value in probe_for(server).items()]
    lines += ["labels:", *(f"  {name}: {value}" for name, value in written.items())]
    scheduled = rig.write("scheduled.yaml", "\n".join(lines))
    once = rig.write("once.yaml", "\n".join(x for x in lines if not x.startswith("schedule")))
    sweep = ["--sweep", "prompt-tokens=20,30"]
    assert rig.run(once).summary["run"]["labels"] == written
    rig.run(once, *sweep)
    serve = Serve(rig)
    serve.ttfleet("run", once)
    serve.ttfleet("run", once, *sweep)
    serve.ttfleet("schedule", "add", scheduled)
    serve.stop()
    serve.start()
    serve.run_schedule("probe")
    assert [run["labels"] for run in listing(serve)["runs"]] == [written] * 9
    assert ids(serve, "--label", "build=1.10", "--label", "why=a=b, ¿c?") == list(range(1, 10))
    assert ids(serve, "--label", "build=1.1") == []


def test_labels_are_no_part_of_the_workload(rig, server):
    run_named(rig, server, "probe", build="1")
    run_named(rig, server, "probe", build="2")
    assert "differ in" not in rig.ttfleet("compare", 1, 2).out
    history = json.loads(rig.ttfleet("history", "probe", "--format", "json").out)
    assert (history["runs"], history["warnings"]) == (2, [])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["gpu"], "expected names with values"),
        ({"a b": "c"}, "'a b' is not a name"),
        ({"gpu": None}, "'gpu' has no value"),
        ({"gpu": " "}, "'gpu' has no value"),
        ({"gpu": ["a"]}, "one value"),
        ({"gpu": "a\nb"}, "one line"),
        ({"gpu": "\x1b[2J"}, "control characters"),
        ({"gpu": "x" * 201}, "limit of 200 bytes"),
        ({f"k{n}": n for n in range(33)}, "limit of 32 labels"),
    ],
)
def test_a_bad_label_is_refused(rig, server, labels, cause):
    assert cause in rig.run(spec=spec_for(server, labels=labels), status=2).err


def test_filters_apply_before_the_limit_with_or_without_serve(rig, server):
    run_named(rig, server, "llama-2", gpu="h100", np="2")
    run_named(rig, server, "llama-4", *MISSED, status=3, gpu="h100", np="4")
    run_named(rig, server, "a*", gpu="l4")
    run_named(rig, server, "ab")
    server.behaviour = lambda handler, _: handler.reply(503, {}) or True
    run_named(rig, server, "ab", status=1)
    cases = [
        (["llama-*"], [1, 2]),
        (["list", "llama-[!2]"], [2]),
        (["--name", "llama-?", "--last", 1], [2]),
        (["--name", "llama"], []),
        (["--name", "a*"], [3]),
        (["a?"], [3, 4, 5]),
        (["--label", "gpu"], [1, 2, 3]),
        (["--label", "gpu=h100", "--label", "np=2", "--last", 1], [1]),
        (["--label", "gpu=' OR 1 --"], []),
        (["--status", "missed", "--last", 1], [2]),
        (["--status", "missed,down"], [2, 5]),
        (["--status", "missed", "--status", "failed"], [2, 5]),
        (["--status", "complete"], [1, 2, 3, 4]),
        (["--status", "incomplete,running"], []),
        (["--status", "ok", "--label", "gpu", "--before", 3], [1]),
    ]
    for client in (rig, Serve(rig)):
        for words, expected in cases:
            assert ids(client, *words) == expected, words
        assert "'good' is neither" in client.ttfleet("runs", "--status", "good", status=2).err
    for words, cause in [
        (["--label", "=x"], "expected NAME=VALUE"),
        (["--label", "gpu="], "expected NAME=VALUE"),
        (["--status", ""], "--status is empty"),
        (["--before", "last"], "expected a run's number"),
        (["a", "b"], "in quotes"),
        (["a", "--name", "b"], "either a pattern or --name"),
    ]:
        assert cause in rig.ttfleet("runs", *words, status=2).err


def test_pages_give_each_run_once(rig, server):
    run_named(rig, server, "first")
    copy_first_run(
        rig, [("copy", "down" if n % 3 else "ok", {"n": f"{n % 2}"}) for n in range(300)]
    )
    serve = Serve(rig)
    found, before = [], ""
    while before is not None:
        page = serve.get(f"runs?status=down&label=n=1&limit=25&before={before}")
        assert len(page["runs"]) == 25
        found = [run["id"] for run in page["runs"]] + found
        before = page["next_before"]
    assert found == [n + 2 for n in range(300) if n % 3 and n % 2]
    assert "--before 252 lists them" in rig.ttfleet("runs").err
    assert serve.request("GET", "runs?live=true&label=n")[0] == 400


def test_newer_pages_give_each_run_once_and_each_page_leads_back(rig, server):
    run_named(rig, server, "first")
    copy_first_run(rig, [("copy", "down" if n % 3 else "ok", {}) for n in range(90)])
    serve = Serve(rig)
    pages, after = [], 0
    while after is not None:
        pages.append(serve.get(f"runs?status=down&limit=20&after={after}"))
        after = pages[-1]["next_after"]
    found = [run["id"] for page in pages for run in page["runs"]]
    assert (len(pages), found) == (3, [n + 2 for n in range(90) if n % 3])
    assert pages[0]["next_before"] is None
    for older, newer in zip(pages, pages[1:], strict=False):
        back = serve.get(f"runs?status=down&limit=20&before={newer['next_before']}")
        forth = serve.get(f"runs?status=down&limit=20&after={back['next_after']}")
        assert (back["runs"], forth["runs"]) == (older["runs"], newer["runs"])
    assert serve.get("runs?status=ok&before=90")["next_after"] is None
    assert [run["id"] for run in serve.get("runs?ids=70,3,999")["runs"]] == [3, 70]


def test_a_search_finds_any_part_of_a_name_label_or_url_and_a_number(rig, server):
    run_named(rig, server, "Llama-70B", site="ZÜRICH", load_share="50%")
    url = f"{server.url}?Tenant=Blue"
    rig.run(spec=spec_for(server, name="other", load=FEW, target={"url": url}))
    run_named(rig, server, "sweep", "--sweep", "concurrency=1,2", build="#4a")
    cases = {
        " llama-70b ": [1],
        "zürich": [1],
        "SITE=z": [1],
        "?tenant": [2],
        "%": [1],
        "l_ama": [],
        "#2": [2],
        "#4": [3],
        "#4a": [3],
        "#99": [],
    }
    for client in (rig, Serve(rig)):
        for text, expected in cases.items():
            assert ids(client, "--search", text, "--no-steps") == expected, text
        assert 3 in ids(client, "--search", "3")


def unix_us(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()) * 10**6


def test_a_time_gives_the_runs_that_history_counts_in_it(rig, server):
    """Each run sends for 20 minutes and ends after 30. Madrid's clocks go forward meanwhile."""
    run_named(rig, server, "first")
    starts = [unix_us("2026-03-28 20:05") + number * HOUR_US * 13 // 6 for number in range(16)]
    requests = fill(rig.store, "probe", starts, 3)
    run_of = [2 + number // 15 for number in range(len(requests))]
    serve = Serve(rig)

    def listed(**query):
        return [run["id"] for run in serve.get(f"runs?name=probe&{urlencode(query)}")["runs"]]

    def counted(zone, is_wanted):
        times = [datetime.fromtimestamp(each.at_us / 1e6, ZoneInfo(zone)) for each in requests]
        return sorted({run for run, at in zip(run_of, times, strict=True) if is_wanted(at)})

    for zone in ("UTC", "Europe/Madrid", "Asia/Kathmandu"):
        cells = serve.get(f"history/probe?timezone={zone}")["rows"][0]["cells"]
        for hour, cell in enumerate(cells):
            runs = listed(hour=hour, timezone=zone)
            assert runs == counted(zone, lambda at, hour=hour: at.hour == hour), (zone, hour)
            assert bool(runs) == bool(cell and cell["requests"])
        sunday = counted(zone, lambda at: at.weekday() == 6)
        assert listed(weekday="sun", timezone=zone) == sunday
        day = ["--from", "2026-03-29", "--to", "2026-03-29", "--timezone", zone]
        assert ids(serve, *day) == sunday
    assert ids(serve, "--from", "1h") == [1]
    assert ids(serve, "--to", "2026-03-28 20:05") == []


def test_a_bad_parameter_is_refused_by_name(rig):
    serve = Serve(rig)
    for query, cause in {
        "from=yesterday": "from: 'yesterday' is not a date",
        "from=1d&to=2d": "`to` must be after `from`",
        "hour=24": "hour: expected an hour from 0 to 23",
        "weekday=monday": "weekday: expected mon, tue",
        "timezone=local": "timezone: 'local' is not an IANA time zone",
        "after=x": "after: expected a run's number",
        "after=1&before=9": "either `before` or `after`",
        "ids=1,,2": "ids: expected a run's number",
        f"ids={'1,' * 200}1": "limit of 200 runs",
        f"search={'x' * 1001}": "limit of 1000 bytes",
        "live=true&search=x": "does not go with `search`",
    }.items():
        status, text = serve.request("GET", f"runs?{query}")
        assert (status, cause in text) == (400, True), text


def test_a_search_by_status_says_how_many_runs_it_could_not_judge(rig, server):
    run_named(rig, server, "first")
    copy_first_run(rig, [("copy", None, {})] * 1100)
    first = rig.ttfleet("runs", "--status", "ok", "--format", "json")
    assert [run["id"] for run in json.loads(first.out)["runs"]] == [1]
    assert json.loads(first.out)["unjudged"] == 100
    assert "no status yet: 100" in first.err
    assert listing(rig, "--status", "ok")["unjudged"] == 0


def test_each_target_has_its_own_ttft_and_an_unknown_one_is_null(rig, server):
    server.behaviour = lambda handler, request: (
        request.body["model"] == "bad" and (handler.reply(503, {}) or True)
    )
    targets = [{"name": name, "url": server.url, "model": name} for name in ("good", "bad")]
    run = rig.run("--no-preflight", spec={"targets": targets, "load": FEW, **SHORT})
    ttfts = [record["ttft_ms"] for record in run.records if record["target"] == "good"]
    good, bad = listing(rig)["runs"][0]["ttft_ms"]
    assert (good["target"], good["count"]) == ("good", 3)
    assert [good["p50"], good["p95"]] == pytest.approx([percentile(ttfts, p) for p in (50, 95)])
    assert bad == {"target": "bad", "count": 0, "p50": None, "p95": None}
    good_line, bad_line = rig.ttfleet("runs").out.splitlines()[2:4]
    assert float(good_line.split()[0].rstrip("*")) == pytest.approx(good["p50"], abs=0.06)
    assert bad_line.split() == ["-", "-", "bad"]


def test_late_records_outdate_what_was_saved_of_a_step_and_its_sweep(rig, server):
    rig.run("--sweep", "concurrency=1,2", "--requests", 2, spec=spec_for(server))
    assert ids(rig, "--status", "ok") == [1, 2, 3]
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE records SET status = 'http' WHERE run = 3")
        store.execute("UPDATE run_agents SET last_sequence = last_sequence + 1 WHERE run = 3")
    sweep, step = listing(rig, "--status", "down")["runs"]
    assert (sweep["id"], sweep["ttft_ms"]) == (1, [])
    assert (step["id"], step["ttft_ms"][0]["p50"]) == (3, None)


def test_the_table_folds_a_sweep_and_fits_a_terminal(rig, server):
    labels = {f"label{n}": "長い 値" * 3 for n in range(8)}
    spec = spec_for(server, name="n" * 63, labels=labels)
    rig.run("--sweep", "concurrency=1,2,3", "--requests", 3, spec=spec)
    run_named(rig, server, "short", gpu="h100")
    lines = rig.ttfleet("runs", "--last", 2).out.splitlines()
    assert lines[1].split()[0] == "1"
    assert lines[1].endswith("nn… (sweep, 3 steps)")
    assert lines[-2].endswith("* short  gpu=h100")
    assert lines[-1].startswith("* Too few samples")
    assert all(f"{name}=" in "".join(lines) for name in labels)
    assert max(sum(2 if ord(c) > 0x3000 else 1 for c in line) for line in lines) <= 100
    assert rig.ttfleet("runs", "--steps").out.count("(step at ") == 3
    assert ids(rig) == [1, 2, 3, 4, 5]
    sweep, _ = listing(rig, "--no-steps")["runs"]
    assert sweep["sweep"] == {"parameter": "concurrency", "finds_capacity": False, "steps": 3}


def test_only_a_percentile_of_too_few_samples_is_marked(rig, server):
    for count in (72, 71, 5):
        rig.run(spec=spec_for(server, load={"concurrency": 24, "requests": count}))
    rows = rig.ttfleet("runs").out.splitlines()[1:4]
    marks = [[cell.endswith("*") for cell in row.split()[6:8]] for row in rows]
    assert marks == [[False, False], [False, True], [True, True]]
    assert "*" not in rig.ttfleet("runs", "--before", 2).out


def test_states_are_found_as_they_change(rig, server):
    run = rig.start_run(spec=spec_for(server, load={"rate": 20, "duration": "5m"}))
    wait_until(lambda: len(server.log) > 1)
    wait_until(lambda: listing(rig)["runs"][0]["ok"] > 0)
    assert (ids(rig, "--status", "running"), ids(rig, "--status", "ok,incomplete")) == ([1], [])
    run.kill()
    assert (ids(rig, "--status", "running"), ids(rig, "--status", "incomplete")) == ([], [1])


@pytest.mark.compatibility
def test_an_older_serve_never_passes_for_having_filtered(rig, old, server):
    serve = Serve(old)
    serve.ended(serve.detach(spec_for(server, name="probe", load=FEW)))
    on = ["--on", serve.url]
    assert "probe" in rig.ttfleet("runs", *on).out
    assert ids(rig, "--name", "probe", *on) == [1]
    flags = {"--label": "a", "--status": "ok", "--before": 9, "--search": "pro", "--from": "7d"}
    for words in (["pro*"], ["rm", 1], *flags.items()):
        refused = rig.ttfleet("runs", *words, *on, status=2)
        assert (refused.out, "needs a newer `ttfleet serve`" in refused.err) == ("", True)
    refused = rig.ttfleet("report", "--request", "a-0-1", *on, status=2)
    assert "--request needs a newer `ttfleet serve`" in refused.err
