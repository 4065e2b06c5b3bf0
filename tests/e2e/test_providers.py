"""Each recipe of docs/providers.md, run as it stands through a proxy that plays every provider."""

import base64
import re
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest
import yaml

from cloud_server import CloudServer, aws_variables, give_own_home
from processes import ROOT

PAGE = (ROOT / "docs/providers.md").read_text()
RECIPES = dict(re.findall(r"^## (.+)\n\n```yaml\n([^`]+)```", PAGE, re.MULTILINE))

KEY = "key-from-a-variable"
GOOGLE_TOKEN = "ya29.token-from-gcloud"
ENTRA_TOKEN = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=")
    for part in (b'{"alg":"RS256"}', b'{"aud":"azure"}', b"signature")
)
KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key")
BEARER = {"authorization": f"Bearer {KEY}"}
FROM_GCLOUD = {"authorization": f"Bearer {GOOGLE_TOKEN}"}
SIGNED = ("AKIDEXAMPLE", "us-east-1", "bedrock")

CHAT = {"model", "stream", "stream_options", "messages", "max_tokens"}
OPENAI = CHAT - {"max_tokens"} | {"max_completion_tokens"}
ANTHROPIC = {"model", "stream", "messages", "max_tokens"}
GEMINI = {"contents", "generationConfig"}
BEDROCK = {"messages", "inferenceConfig"}
PROJECT = "aiplatform.googleapis.com/v1/projects/my-project/locations"
RUNTIME = "https://bedrock-runtime.us-east-1.amazonaws.com/model"

# The URL, what lets the request in, and the body's fields.
EXPECTED = {
    "OpenAI": ("https://api.openai.com/v1/chat/completions", BEARER, OPENAI),
    "Azure with a key": (
        "https://my-resource.openai.azure.com/openai/v1/chat/completions",
        {"api-key": KEY},
        OPENAI,
    ),
    "Azure with Entra ID": (
        "https://my-resource.cognitiveservices.azure.com/openai/v1/chat/completions",
        {"authorization": f"Bearer {ENTRA_TOKEN}"},
        OPENAI,
    ),
    "Claude on Azure": (
        "https://my-resource.services.ai.azure.com/anthropic/v1/messages",
        {"x-api-key": KEY},
        ANTHROPIC,
    ),
    "Anthropic": ("https://api.anthropic.com/v1/messages", {"x-api-key": KEY}, ANTHROPIC),
    "Gemini": (
        "https://generativelanguage.googleapis.com/v1beta/models/"
        "gemini-2.5-flash:streamGenerateContent?alt=sse",
        {"x-goog-api-key": KEY},
        GEMINI,
    ),
    "Gemini on Vertex AI": (
        f"https://{PROJECT}/global/publishers/google/models/"
        "gemini-2.5-flash:streamGenerateContent?alt=sse",
        FROM_GCLOUD,
        GEMINI,
    ),
    "Claude on Vertex AI": (
        f"https://us-east5-{PROJECT}/us-east5/publishers/anthropic/models/"
        "claude-haiku-4-5@20251001:streamRawPredict",
        FROM_GCLOUD,
        ANTHROPIC - {"model"} | {"anthropic_version"},
    ),
    "Bedrock with a bearer key": (
        f"{RUNTIME}/us.amazon.nova-micro-v1%3A0/converse-stream",
        BEARER,
        BEDROCK,
    ),
    "Bedrock with SigV4": (
        f"{RUNTIME}/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/converse-stream",
        SIGNED,
        BEDROCK,
    ),
    "OpenRouter": ("https://openrouter.ai/api/v1/chat/completions", BEARER, CHAT),
    "Groq and the like": ("https://api.groq.com/openai/v1/chat/completions", BEARER, CHAT),
    "vLLM and SGLang": ("http://localhost:8000/v1/chat/completions", {}, CHAT),
    "llama.cpp": ("http://localhost:8080/v1/chat/completions", {}, CHAT),
    "Ollama": ("http://localhost:11434/api/chat", {}, {"model", "stream", "messages", "options"}),
}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Self-signed, for every provider's host; its key is beside it."""
    path = tmp_path_factory.mktemp("providers") / "server.pem"
    hosts = ",".join(f"DNS:{urlsplit(url).hostname}" for url, _, _ in EXPECTED.values())
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-addext", f"subjectAltName={hosts}", "-out", path, "-keyout", f"{path}.key"]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return path


@pytest.fixture
def proxy(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, f"{certificate}.key")
    proxy = CloudServer(context)
    yield proxy
    proxy.stop()


def stand_in_for_programs(rig):
    """Nothing else is on the PATH, so the real ones cannot run."""
    (rig.folder / "bin").mkdir()
    for name, token in {"gcloud": GOOGLE_TOKEN, "az": ENTRA_TOKEN}.items():
        rig.write(f"bin/{name}", f"#!/bin/sh\necho {token}\n").chmod(0o755)
    rig.environment["PATH"] = str(rig.folder / "bin")


def test_every_recipe_is_tested():
    assert list(RECIPES) == list(EXPECTED)
    assert PAGE.count("```yaml") == len(RECIPES)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_recipe_sends_what_its_provider_takes(rig, proxy, certificate, name):
    url, access, fields = EXPECTED[name]
    give_own_home(rig)
    stand_in_for_programs(rig)
    spec = yaml.safe_load(RECIPES[name])
    target = spec["target"]
    assert "metrics_url" not in target  # which would not go through the proxy
    target.update(proxy=proxy.address, ca_file=str(certificate))
    variables = {target.get("api_key_env", "UNUSED"): KEY, **aws_variables(SIGNED[0])}
    run = rig.run("--requests", 1, "--warmup", 0, spec=spec, env=variables)

    (record,) = run.records
    assert (record["status"], record["input_tokens"], record["output_tokens"]) == ("ok", 11, 2)
    assert len(proxy.requests) > len(proxy.log) == 1
    for request in proxy.requests:
        keys = {key: request.headers[key] for key in KEY_HEADERS if key in request.headers}
        body = request.body
        assert (request.url, request.signer or keys, set(body)) == (url, access, fields)
        assert body.get("model") == (target.get("model", "m") if "model" in fields else None)
        assert body.get("anthropic_version", "vertex-2023-10-16") == "vertex-2023-10-16"
        assert ("anthropic-version" in request.headers) == url.endswith("/messages")
