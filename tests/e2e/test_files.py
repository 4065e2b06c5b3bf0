"""Prompt files and traces: what is sent from them, and what is said about how they were read."""

import base64
import gzip
import json
import os
import re

import pytest

from processes import outside_file
from serve_process import Serve, spec_for
from test_apis import replaying

PNG = b"\x89PNG\r\n\x1a\n" + bytes(300_000)
RUSSIAN = "Привет, как дела? Расскажи о столице России."


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def flowing(process):
    """Its output, with wrapped lines joined."""
    return " ".join(process.out.split())


def check(rig, *flags, status=0, **spec):
    path = rig.write("spec.json", json.dumps({"target": {"url": "localhost"}, **spec}))
    return rig.ttfleet("check", path, *flags, status=status)


def run_file(rig, server, path, count, *flags, **options):
    return rig.run(
        "--url", server.url, "--prompt-file", path, "--requests", count, *flags, **options
    )


def sent_texts(server):
    return [request.text for request in server.log]


def limits(server):
    return [request.body["max_tokens"] for request in server.log]


def shared_words(first, second):
    return len(os.path.commonprefix([first.text.split(), second.text.split()]))


@pytest.fixture(autouse=True)
def quick_answers(server):
    server.ttft = server.itl = 0


@pytest.mark.parametrize(
    ("text", "encoding", "named"),
    [
        (RUSSIAN, "cp1251", "WINDOWS-1251"),
        (RUSSIAN, "koi8-r", "KOI8-R"),
        (RUSSIAN, "utf-16", "UTF-16"),
        ("こんにちは、元気ですか。", "shift_jis", "SHIFT_JIS"),
        ("naïve", "cp1252", "WINDOWS-1252"),
        ("x" * 300_000 + " año", "cp1252", "WINDOWS-1252"),
        ("x" + "😀" * 100_000, "utf-16-le", "UTF-16LE"),
        ("x" + "😀" * 100_000, "utf-8", None),
        ("naïve", "utf-8-sig", None),
    ],
    ids=lambda value: str(value)[:10],
)
def test_text_arrives_as_written_and_its_encoding_is_named(rig, server, text, encoding, named):
    path = rig.write("prompts.txt", f"{text}\r\n".encode(encoding))
    run = run_file(rig, server, path, 1, "--cache", "full")
    assert sent_texts(server) == [text]
    said = re.search(r"prompts.txt: plain text, a prompt a line(?:, (\S+))?", flowing(run))
    assert said[1] == named


@pytest.mark.parametrize(
    ("name", "content", "prompts", "count", "line"),
    [
        ("a.txt", b"It\x92s\n" + RUSSIAN.encode(), ["It\ufffds", RUSSIAN], "1 bad byte", 1),
        ("a.txt", "¿uno?\n".encode() + b"tr\xe9s", ["¿uno?", "tr\ufffds"], "1 bad byte", 2),
        (
            "a.jsonl",
            b'\n"a \xed\xa0\xbd"\n' + lines(RUSSIAN).encode(),
            ["a \ufffd\ufffd\ufffd", RUSSIAN],
            "3 bad bytes",
            2,
        ),
    ],
    ids=["first", "last", "half a pair"],
)
def test_bad_bytes_in_utf8_are_replaced_and_told(rig, server, name, content, prompts, count, line):
    run = run_file(rig, server, rig.write(name, content), 2, "--cache", "full")
    assert sent_texts(server) == prompts
    assert f"UTF-8 with {count} read as U+FFFD, the first in line {line}" in flowing(run)


def test_a_file_that_is_not_text_is_refused_with_its_line(rig):
    path = rig.write("prompts.txt", "¿uno?\ndos\n".encode() + b"tr\0s\n")
    assert "prompts.txt:3: this is not text" in check(rig, "--prompt-file", path, status=2).err


def test_every_kind_of_file_may_be_gzipped(rig, server):
    def packed(name, text):
        return rig.write(f"{name}.gz", gzip.compress(text.encode()))

    packed("system.txt", "Be brief.")
    packed("day.csv", "Timestamp,Request tokens,Response tokens\n0,20,3\n")
    spec = "prompt: {system_file: system.txt.gz}\nload: {trace: day.csv.gz}"
    run = rig.run(packed("spec.yaml", spec), "--url", server.url)
    for said in ("spec.yaml.gz: gzip", "system.txt.gz: gzip", "day.csv.gz: CSV, gzip;"):
        assert said in flowing(run)
    assert server.log[0].text.startswith("Be brief.")
    assert rig.stored_summary(packed("records.jsonl", run.read("jsonl")))["all"]["ok"] == 1


def test_an_edited_records_file_means_the_same_or_is_refused(rig, server):
    first, second = rig.run("--url", server.url, "--requests", 2, "--output-tokens", 3).records
    padded = rig.write("a.jsonl", lines(first, {**second, "status": "OK ", "region": " local"}))
    summary = rig.stored_summary(padded)
    assert (summary["all"]["ok"], list(summary["regions"])) == (2, ["local"])
    [gaps] = [key for key, value in second.items() if isinstance(value, list)]
    damaged = rig.write("b.jsonl", lines(first, {**second, gaps: [["n/a", 2]]}))
    assert f"b.jsonl:2: {gaps} has the wrong type" in rig.ttfleet("report", damaged, status=2).err


def test_gzip_that_is_cut_short_or_unpacks_past_the_limit_is_refused(rig):
    cut = rig.write("cut.gz", gzip.compress(b"one\ntwo\n")[:-6])
    assert "damaged or cut short" in check(rig, "--prompt-file", cut, status=2).err
    large = rig.write("large.yaml", gzip.compress(b"\n" * (5 << 20)))
    assert "larger than the limit of 4 MiB" in rig.ttfleet("check", large, status=2).err


@pytest.mark.parametrize(
    ("name", "prompts"),
    [
        ("a.txt", ["A cat?", "Pick one of image, text, audio", "hello there, friend, how are you"]),
        ("a.txt", ["image, text, audio", "red, green, blue"]),
        ("a.txt", ["Question", "Text", "prompt"]),
        ("a.txt", ["problem;solution", "cause;effect", "What is a fig?"]),
        ("a.txt", ["apples,pears,text", "red,green,blue", "What is a fig?"]),
        ("a.txt", ["hello there", "please list", "input,output", "foo,bar"]),
        ("a.txt", ["Text.", '"Hi" she said']),
        ("a", ["A cat?", "image, text, audio", "red, green, blue"]),
        ("a", ["Prompt 1", "Prompt 2"]),
    ],
)
def test_a_line_of_text_is_not_taken_for_a_header(rig, server, name, prompts):
    run_file(rig, server, rig.write(name, "\n".join(prompts)), len(prompts), "--cache", "full")
    assert sent_texts(server) == prompts


@pytest.mark.parametrize(
    ("content", "prompts"),
    [
        ('prompt\n"a\nb, c"\n"d"\n', ["a\nb, c", "d"]),
        ("question\na, b\nc\n", ["a, b", "c"]),
        ("id, prompt\n1, a\n2, b\n", ["a", "b"]),
        ("text, label\na, 1\nb, 2\n", ["a", "b"]),
        ("prompt,note\na,x\nb\n", ["a", "b"]),
        ("My export\n\nid,prompt\n1,a\n2,b\n", ["a", "b"]),
        ("text,label\n" + '"a\nb",1\n' * 300, ["a\nb", "a\nb"]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_header_in_a_text_file_is_one_if_the_lines_fit_it(rig, server, content, prompts):
    run_file(rig, server, rig.write("a.txt", content), 2, "--cache", "full")
    assert sent_texts(server) == prompts


@pytest.mark.parametrize("content", ["text,label\na,1\nb,2\nc, d, e\n", 'Text\n"Hi" she said\n'])
def test_a_header_that_only_some_lines_fit_is_refused(rig, content):
    refusal = check(rig, "--prompt-file", rig.write("a.txt", content), status=2).err
    assert "a.txt:1: this line could be a prompt or the header" in refusal


def test_a_table_in_a_text_file_is_read_as_one_unless_that_would_drop_lines(rig, server):
    table = "id\tprompt\n1\tA cat?\n"
    run = run_file(rig, server, rig.write("a.txt", table.encode("utf-16")), 1, "--cache", "full")
    assert sent_texts(server) == ["A cat?"]
    assert "a.txt: CSV, UTF-16; prompt from prompt; not used: id" in flowing(run)
    titled = check(rig, "--prompt-file", rig.write("b.txt", f"A dog?\n{table}"), status=2)
    assert "b.txt:2: this line could be a prompt or the header" in titled.err
    titled = check(rig, "--prompt-file", rig.write("b.csv", f"A dog?\n{table}"))
    assert "lines skipped above the header: 1" in flowing(titled)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", lines({"ask": "Why?", "kind": "text", "Doc": "Because.", "max new": 7})),
        ("a.csv", "ask,kind,Doc,max new\nWhy?,text,Because.,7\n"),
    ],
)
def test_another_shape_is_refused_with_its_columns_and_read_with_fields(rig, server, name, content):
    path = rig.write(name, content)
    refusal = check(rig, "--prompt-file", path, status=2).err
    assert "its columns are: ask, kind, Doc, max new." in refusal
    assert "fields: {prompt:" in refusal
    prompt = {"fields": {"prompt": ["doc", "ask"], "output_tokens": "max new"}, "cache": "full"}
    run = run_file(rig, server, path, 1, spec={"prompt": prompt})
    assert (sent_texts(server), limits(server)) == (["Because.\n\nWhy?"], [7])
    assert "prompt from doc, ask; output limit from max new; not used: kind" in flowing(run)
    mistyped = check(rig, prompt={"file": name, "fields": {"prompt": ["dok", "ask"]}}, status=2)
    assert "no row has `dok`" in mistyped.err


@pytest.mark.parametrize(("names", "first"), [("asks", "a"), (["asks", "id"], "a\n\nb\n\n1")])
def test_a_list_in_a_named_cell_is_read_as_a_list(rig, server, names, first):
    path = rig.write("a.csv", 'id,asks\n1,"[""a"",""b""]"\n')
    run_file(rig, server, path, 1, spec={"prompt": {"fields": {"prompt": names}, "cache": "full"}})
    assert sent_texts(server) == [first]


@pytest.mark.parametrize(
    ("column", "fields"), [("messages", {}), ("prompt", {}), ("log", {"prompt": "log"})]
)
def test_a_list_as_python_prints_it_is_refused(rig, column, fields):
    messages = [{"role": "user", "content": "a"}]
    rig.write("a.csv", f'id,{column}\n1,"{messages}"\n')
    refusal = check(rig, prompt={"file": "a.csv", "fields": fields}, status=2).err
    assert f"`{column}` holds a list as Python prints it" in refusal


def test_a_file_with_nothing_left_over_has_no_unused_fields(rig):
    path = rig.write("a.jsonl", lines({"context": "a", "input": "b", "note": ""}))
    said = flowing(check(rig, "--prompt-file", path))
    assert "a.jsonl: JSON Lines; prompt from context, input Regions" in said


def test_what_a_document_has_beside_its_text_is_told(rig):
    row = {"question": "a", "context": [{"title": "t", "text": "b", "url": "u"}]}
    said = flowing(check(rig, "--prompt-file", rig.write("a.jsonl", lines(row))))
    assert "not used: context.url Regions" in said


def test_a_field_that_only_describes_the_row_is_left_unused(rig):
    row = {"prompt": "a", "image": False, "video": 0, "output_length": "100-200 words"}
    said = flowing(check(rig, "--prompt-file", rig.write("a.jsonl", lines(row))))
    assert "not used: image, video, output_length" in said


def test_a_session_that_was_joined_is_told_with_what_it_could_not_keep(rig):
    rows = [{"session_id": "s", "text_input": "a", "system": system} for system in "xxy"]
    said = flowing(check(rig, "--prompt-file", rig.write("a.jsonl", lines(*rows))))
    assert "rows joined to an earlier one by session_id: 2" in said
    assert "and not their own: 1" in said
    assert "not used" not in said


@pytest.mark.parametrize(
    ("systems", "turns", "is_told"), [("xy", 2, True), ("xx", 2, False), ("xy", 1, False)]
)
def test_a_system_prompt_that_turns_leave_out_is_told(rig, systems, turns, is_told):
    rig.write("a.jsonl", lines(*({"prompt": "a", "system": system} for system in systems)))
    said = flowing(check(rig, prompt={"file": "a.jsonl", "turns": turns}))
    assert ("sent with the first row's system prompt" in said) == is_told


def test_a_columns_name_cannot_drive_the_terminal(rig):
    path = rig.write("a.jsonl", lines({"prompt": "a", "b\x1b[2Jc": 1}))
    assert "not used: b [2Jc" in flowing(check(rig, "--prompt-file", path))


@pytest.mark.parametrize("spec", ["prompt: {file: }", "prompt: {text: }", "load: {trace: }"])
def test_a_source_with_no_value_does_not_mean_random_words(rig, spec):
    path = rig.write("spec.yaml", spec)
    assert "it has no value" in rig.ttfleet("check", path, "--url", "localhost", status=2).err


def test_each_row_has_its_own_output_limit_unless_the_spec_sets_one(rig, server):
    rows = [{"prompt": "a", "output_tokens": 3}, {"prompt": "b", "max_tokens": 90}, {"prompt": "c"}]
    path = rig.write("a.jsonl", lines(*rows))
    run = run_file(rig, server, path, 3, "--format", "full")
    assert "at most the file's lengths, or 256 tokens where it has none" in flowing(run)
    assert run.summary["run"]["plan"]["needs"] == ["prompt_output_lengths"]
    assert "at most 349 out" in flowing(check(rig, "--prompt-file", path, "--requests", 3))
    for flags in (["--output-tokens", 5], ["--extra-body", '{"max_tokens": 5}']):
        run = run_file(rig, server, path, 3, *flags)
        assert "since the spec sets the output limit: output_tokens, max_tokens" in flowing(run)
        assert "needs" not in run.summary["run"]["plan"]
    assert limits(server) == [3, 90, 256] + [5] * 6


def write_log(rig):
    """Two rows of one history, with a row of another between them."""
    first = [{"role": "user", "content": "one two three"}]
    more = [{"role": "assistant", "content": "four"}, {"role": "user", "content": "five"}]
    other = [{"role": "user", "content": "one two six"}]
    rows = ({"messages": messages} for messages in (first, other, first + more))
    return rig.write("log.jsonl", lines(*rows))


def test_rows_of_one_history_share_their_prefix_with_nothing_else(rig, server):
    spec = {"prompt": {"prefix": {"tokens": 5, "groups": 1000}}, "output": {"tokens": 1}}
    for _ in range(2):
        run = run_file(rig, server, write_log(rig), 6, spec=spec)
    assert run.summary["run"]["plan"]["needs"] == ["shared_histories"]
    marks = [request.body["messages"][1]["content"].split("]")[0] for request in server.log]
    assert [marks.index(mark) for mark in marks] == [0, 1, 0, 3, 4, 3, 6, 7, 6, 9, 10, 9]
    assert server.log[2].text.startswith(server.log[0].text)


def test_a_history_is_shared_within_a_region_and_not_with_the_warm_up(rig, server):
    rig.agent("eu")
    rig.agent("us")
    flags = ["--prompt-file", write_log(rig), "--per", "region", "--requests", 3, "--warmup", 3]
    rig.coordinate(2, "--url", server.url, *flags, "--output-tokens", 1).wait()
    marks = {(r.headers["User-Agent"], r.text.split("]")[0]) for r in server.log}
    assert len(server.log) == 12
    assert len(marks) == len({mark for _, mark in marks}) == 8


def test_without_a_cache_no_history_is_shared(rig, server):
    run = run_file(rig, server, write_log(rig), 3, "--cache", "none")
    assert len({text.split("]")[0] for text in sent_texts(server)}) == 3
    assert "needs" not in run.summary["run"]["plan"]


@pytest.mark.parametrize(
    ("api", "cache", "marks"),
    [("anthropic", "full", 4), ("anthropic", "none", 0), ("chat", "none", 0), ("chat", "full", 4)],
)
def test_a_files_cache_marks_follow_the_cache_and_the_apis_limit(rig, server, api, cache, marks):
    if api == "anthropic":
        server.behaviour = replaying("anthropic-plain")
    mark = {"cache_control": {"type": "ephemeral"}}
    parts = [{"type": "text", "text": text, **mark} for text in "abc"]
    row = {
        "system": "s",
        "messages": [{"role": "user", "content": [*parts, {"type": "text", "text": "d"}]}],
        "tools": [{"type": "function", "function": {"name": "f"}, **mark}],
    }
    path = rig.write("a.jsonl", lines(row))
    run = run_file(rig, server, path, 1, "--api", api, "--cache", cache)
    assert json.dumps(server.log[0].body).count("cache_control") == marks
    assert ("not used: cache_control" in flowing(run)) == (cache == "none")


def test_fields_beside_a_prompt_that_change_the_load_go_where_they_can(rig, server):
    fields = {"reasoning_effort": "minimal", "parallel_tool_calls": False}
    row = {"prompt": "a", "tools": [{"name": "f"}], "temperature": 1, **fields}
    path = rig.write("a.jsonl", lines(row))
    said = flowing(run_file(rig, server, path, 1))
    assert {name: server.log[0].body[name] for name in fields} == fields
    assert "from tools, reasoning_effort, parallel_tool_calls; not used: temperature" in said
    server.behaviour = replaying("anthropic-plain")
    said = flowing(run_file(rig, server, path, 1, "--api", "anthropic"))
    assert server.log[1].body["tool_choice"] == {"type": "auto", "disable_parallel_tool_use": True}
    assert "minimal" not in json.dumps(server.log[1].body)
    assert "from tools, parallel_tool_calls; not used: temperature, reasoning_effort" in said


def write_picture_prompts(rig):
    (rig.folder / "set").mkdir()
    rig.write("set/cat.png", PNG)
    row = {"text": "¿Qué es?", "image": "cat.png", "id": 1}
    return rig.write("set/a.jsonl.gz", gzip.compress(lines(row).encode("utf-16")))


@pytest.mark.parametrize("where", ["here", "on serve"])
def test_an_image_beside_the_file_is_sent_and_the_reading_is_told(rig, server, where):
    flags = ["--on", Serve(rig).url] if where == "on serve" else []
    run = run_file(rig, server, write_picture_prompts(rig), 1, "--cache", "full", *flags)
    url = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    assert server.log[0].body["messages"][0]["content"] == [
        {"type": "text", "text": "¿Qué es?"},
        {"type": "image_url", "image_url": {"url": url}},
    ]
    assert (
        "a.jsonl.gz: JSON Lines, gzip, UTF-16; prompt from text; images or audio from image; "
        "not used: id"
    ) in flowing(run)


def test_an_images_bytes_are_not_counted_as_text(rig, server):
    path = write_picture_prompts(rig)
    estimate = flowing(check(rig, "--prompt-file", path, "--requests", 1))
    assert re.search(r"about 1,5\d\d in", estimate)
    run_file(rig, server, path, 1, spec={"limits": {"tokens": 2000}})
    assert len(server.log) == 1


def test_only_an_image_is_read_from_disk_and_serve_reads_none(rig, server):
    rig.write("secret", "not an image")
    path = rig.write("a.jsonl", lines({"text": "a", "image": "secret"}))
    assert "secret is not a PNG" in check(rig, "--prompt-file", path, status=2).err
    without = check(rig, prompt={"file": "a.jsonl", "fields": {"media": []}})
    assert "not used: image" in flowing(without)
    files = {"a.jsonl": lines({"text": "a", "image": str(rig.write("cat.png", PNG))})}
    body = {"spec": spec_for(server, prompt={"file": "a.jsonl"}), "files": files}
    status, text = Serve(rig).request("POST", "runs", body)
    assert (status, "not among the `files` that were sent" in text) == (400, True)


@pytest.mark.parametrize("where", ["here", "on serve"])
def test_a_trace_of_another_shape_takes_fields_and_a_unit(rig, server, where):
    flags = ["--on", Serve(rig).url] if where == "on serve" else []
    usage = {"in": 30, "out": 4, "cached": 8}
    rows = [{"ts": time, "usage": usage, "user": "a"} for time in (5, 200_005)]
    path = rig.write("day.jsonl", lines(*rows))
    refusal = check(rig, "--trace", path, status=2).err
    assert "its columns are: ts, usage, user." in refusal
    assert "fields: {time:" in refusal
    fields = {"time": "ts", "input_tokens": "usage.in", "output_tokens": "usage.out"}
    trace = {"file": "replaced by the flag", "fields": fields}
    assert "time_unit" in check(rig, "--trace", path, load={"trace": trace}, status=2).err
    spec = {"load": {"trace": {**trace, "time_unit": "us"}}}
    run = rig.run("--url", server.url, "--trace", path, *flags, spec=spec)
    first, second = run.records
    assert second["due"] - first["due"] == pytest.approx(0.2, abs=1e-5)
    assert (second["input_tokens"], second["output_tokens"]) == (30, 4)
    assert "times in microseconds (as `time_unit` says)" in flowing(run)
    assert "output limit from usage.out; not used: usage.cached, user" in flowing(run)


@pytest.mark.parametrize(("size", "needs"), [(16, ["trace_block_size"]), (512, None)])
def test_a_traces_prompts_share_blocks_of_its_own_size(rig, server, size, needs):
    rows = [
        {"timestamp": time, "input_length": 5 * size, "output_length": 1, "hash_ids": ids}
        for time, ids in ((0, [1, 2, 3, 4, 5]), (100, [1, 2, 3, 8, 9]))
    ]
    run = rig.run("--url", server.url, "--trace", rig.write("a.jsonl", lines(*rows)))
    assert shared_words(*server.log) == pytest.approx(3 * size, abs=2)
    assert f"blocks of {size} tokens (as the counts of ids show)" in flowing(run)
    assert run.summary["run"]["plan"].get("needs") == needs


def test_a_block_size_that_does_not_fit_is_said_to_be_assumed_and_can_be_set(rig):
    rig.write("a.jsonl", lines({"timestamp": 0, "input_length": 9000, "hash_ids": [1]}))
    said = flowing(check(rig, load={"trace": "a.jsonl"}))
    assert "blocks of 512 tokens (assumed" in said
    assert "Output at most 256 tokens" in said
    said = flowing(check(rig, load={"trace": {"file": "a.jsonl", "block_size": 64}}))
    assert "blocks of 64 tokens (as `block_size` says)" in said


@pytest.mark.parametrize(
    "name", ["weka/trace_0504.json", "tracelab/round_trace.jsonl", "otel/simple_chain.json"]
)
def test_public_traces_are_refused_as_prompt_files_with_their_columns(rig, name):
    refusal = check(rig, "--prompt-file", outside_file(f"samples/{name}"), status=2)
    assert "its columns are: " in refusal.err
