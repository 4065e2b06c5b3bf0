"""Long requests, which another thread builds, among short ones, which the loop builds."""

import json

import pytest

EXTRA_BODY = {"stop": ["\n\n"], "temperature": 0.5}


@pytest.mark.parametrize("load", [{"concurrency": 4}, {"rate": 200}], ids=["closed", "open"])
def test_each_target_gets_every_turn_whole(rig, server, other_server, load):
    texts = [f'{number} "é"\\\n' * (20_000 if number % 2 else 300) for number in range(8)]
    rig.write("prompts.jsonl", "\n".join(json.dumps({"prompt": text}) for text in texts))
    servers = {"one": server, "other": other_server}
    for each in servers.values():
        each.ttft = each.itl = 0
    spec = {
        "targets": [
            {"name": name, "url": each.url, "extra_body": EXTRA_BODY}
            for name, each in servers.items()
        ],
        "prompt": {"file": "prompts.jsonl", "turns": 2, "cache": "full"},
        "output": {"tokens": 60},
        "load": {**load, "requests": 16},
    }
    rig.run(spec=spec)
    assert [record["status"] for record in rig.stored_records()] == ["ok"] * 32
    for each in servers.values():
        sent = {int(request.id.rpartition("-")[2]): request for request in each.log}
        assert sorted(sent) == list(range(16))
        for number, text in enumerate(texts):
            first, second = sent[2 * number], sent[2 * number + 1]
            contents = [message["content"] for message in second.body["messages"]]
            assert first.text == text
            assert contents == [text, first.answer, texts[(number + 1) % len(texts)]]
            assert EXTRA_BODY.items() <= second.body.items()
