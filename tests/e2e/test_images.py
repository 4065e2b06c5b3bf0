"""Made-up images reach every API that takes images, and each one differs."""

import base64
import json
import re

import pytest

from test_apis import replaying

JPEG_AS_BASE64 = re.compile(r"/9j/[A-Za-z0-9+/=]+")
DECODE = """
const [url, done] = arguments;
const image = new Image();
image.onload = () => done([image.naturalWidth, image.naturalHeight]);
image.onerror = () => done(null);
image.src = url;
"""


def images_of(request):
    return JPEG_AS_BASE64.findall(json.dumps(request.body))


def run(rig, server, images, *flags, status=0, **spec):
    flags = ["--url", f"127.0.0.1:{server.port}", "--model", "m", "--no-preflight", *flags]
    spec["prompt"] = {"images": images, **spec.get("prompt", {})}
    return rig.run(*flags, "--output-tokens", 20, spec=spec, status=status)


def refusal(rig, images, *flags):
    spec = rig.write("spec.json", json.dumps({"prompt": {"images": images}}))
    return rig.ttfleet("check", spec, "--url", "gpu", "--model", "m", *flags, status=2).err


@pytest.mark.parametrize(
    ("api", "around"),
    [
        ("chat", '{"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,X"}}'),
        ("responses", '{"type": "input_image", "image_url": "data:image/jpeg;base64,X"'),
        ("anthropic", '{"type": "base64", "media_type": "image/jpeg", "data": "X"}'),
        ("gemini", '{"inlineData": {"mimeType": "image/jpeg", "data": "X"}}'),
        ("ollama", '"images": ["X", "X"]'),
    ],
)
def test_each_api_gets_them_in_its_own_form_and_no_two_are_alike(rig, server, api, around):
    server.behaviour = replaying(f"{api}-plain")
    run(rig, server, {"count": 2, "size": "64x48"}, "--api", api, "--requests", 3)
    assert len({image for request in server.log for image in images_of(request)}) == 6
    for request in server.log:
        assert around in JPEG_AS_BASE64.sub("X", json.dumps(request.body))


def test_a_browser_decodes_one_at_its_size_and_it_weighs_as_a_photograph(rig, server, page):
    result = run(rig, server, 1, "--requests", 1)
    assert "1 made-up image of 1280x720" in " ".join(
        rig.ttfleet("report", "--format", "full").out.split()
    )
    (image,) = images_of(server.log[0])
    assert page.driver.execute_async_script(DECODE, f"data:image/jpeg;base64,{image}") == [
        1280,
        720,
    ]
    assert 100_000 < len(base64.b64decode(image, validate=True)) < 400_000
    assert result.records[0]["asked_input_tokens"] is None


def test_a_conversation_keeps_its_images_and_another_run_has_others(rig, server):
    for _ in range(2):
        run(rig, server, {"size": "16x16"}, "--turns", 2, "--requests", 2, "--prompt", "What?")
    first, second, other_run, _ = map(images_of, server.log)
    assert len(second) == 2
    assert second[0] == first[0] != second[1]
    assert other_run != first
    assert server.log[0].body["messages"][0]["content"][0]["text"].endswith("What?")


def test_an_image_counts_as_its_tokens_and_not_as_its_base64(rig, server):
    spec = rig.write("spec.json", json.dumps({"prompt": {"images": 2, "tokens": 100}}))
    said = rig.ttfleet("check", spec, "--url", "gpu", "--model", "m", "--requests", 1).out
    assert "3,100 in" in " ".join(said.split())
    run(rig, server, 2, "--requests", 1, "--prompt-tokens", 100, limits={"tokens": 3200})
    assert len(server.log) == 1


def test_a_model_without_vision_is_named_as_a_likely_cause(rig, server):
    def refuse_images(handler, request):
        if not images_of(request):
            return False
        handler.reply(400, {"error": {"message": "Bad request"}})
        return True

    server.behaviour = refuse_images
    row = {"prompt": "What?", "image": "data:image/jpeg;base64,/9j/4AAQSkZJRgAB"}
    path = rig.write("prompts.jsonl", json.dumps(row))
    for prompt in ({"images": {"size": "16x16"}}, {"file": str(path)}):
        result = rig.run("--url", server.url, "--requests", 1, spec={"prompt": prompt}, status=1)
        assert "The model may take no images" in " ".join(result.out.split())


@pytest.mark.parametrize(
    ("images", "flags", "cause"),
    [
        (1, ["--api", "completions"], "the completions API cannot carry the images"),
        ({"size": "hd"}, [], "expected 360p, 480p, 720p, 1080p, 4k, or WIDTHxHEIGHT"),
        ({"size": "0x10"}, [], "each side from 1 to 8192"),
        ({"size": "10x9000"}, [], "each side from 1 to 8192"),
        ({"size": "10x10x3"}, [], "WIDTHxHEIGHT"),
        ({"count": 13, "size": "4K"}, [], "over the limit of 100 megapixels"),
        (65, [], "64"),
    ],
)
def test_what_cannot_be_sent_is_refused_at_once(rig, images, flags, cause):
    assert cause in " ".join(refusal(rig, images, *flags).split())
