"""Other people's tools against our OpenAPI document. They are installed apart, once a run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.corpus import topics
from tests.support.server import assert_counts_agree

pytestmark = pytest.mark.slow

TOOLS = ["schemathesis==4.32.5", "openapi-python-client==0.29.1"]
KEY = "the-operators-key"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
    "ignored_auth",
]


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    installing = [folder / "bin/pip", "install", "--quiet", *TOOLS]
    installed = subprocess.run(installing, capture_output=True, text=True)
    assert installed.returncode == 0, installed.stderr
    return folder / "bin"


@pytest.fixture
def run(tools, tmp_path):
    def run_tool(program, *arguments):
        path = f"{tools}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "PYTHONPATH": str(tmp_path), "NO_PROXY": "*"}
        command = [tools / program, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run_tool


def test_schemathesis_finds_no_fault(serve, database_url, run):
    server = serve(api_key=KEY)
    # Under short ids, which the generated requests will hit.
    documents = [
        {"id": index, "text": text, "label": label}
        for index, (text, label) in enumerate(topics(150))
    ]
    server.post("/documents/batch", documents=documents)
    server.post("/review", texts=["one text", "another"], ids=["a", "00"])
    server.post("/tune")
    report = run(
        "schemathesis",
        "run",
        f"{server.url}/openapi.json",
        f"--header=Authorization: Bearer {KEY}",
        f"--checks={','.join(CHECKS)}",
        "--exclude-operation-id=delete_model",  # It would empty the model that the rest work on.
        "--max-examples=25",
        "--seed=1",
        "--suppress-health-check=all",
    )
    print(report[report.index("SUMMARY") :])
    assert "error" not in {entry["level"] for entry in server.log_entries}
    assert_counts_agree(database_url)


def test_a_generated_client_learns_and_classifies(serve, run):
    server = serve(api_key=KEY)
    generate = ["generate", f"--url={server.url}/openapi.json", "--meta=none", "--fail-on-warning"]
    run("openapi-python-client", *generate, "--output-path=generated")
    printed = run("python", Path(__file__).with_name("use_generated_client.py"), server.url, KEY)
    assert printed.splitlines() == ["created", "created 2", "spam", "ham spam", "404"]
