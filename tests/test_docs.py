"""The docs are true, and leave nothing out."""

import json
import re
import subprocess
from pathlib import Path
from typing import get_args

import click
import pytest

from service.api.resources import ROUTES
from service.cli import main
from service.config import VARIABLES, Config
from service.errors import ErrorCode
from service.model_settings import ModelSettings
from tests.support.client import DOCUMENTED_CODES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def rounded(text):
    return json.loads(text, parse_float=lambda number: round(float(number), 5))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("page", ["README.md", "docs/multi-label.md"])
def test_a_pages_examples_print_what_it_shows(serve, page):
    server = serve()
    server.put("/models/tags", multi_label=True)
    sessions = re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    examples = re.findall(
        r"^\$ (curl .*?')\n(\{.*?\})\n", "".join(sessions), re.DOTALL | re.MULTILINE
    )
    assert len(examples) == "".join(sessions).count("$ curl") >= 2

    for command, shown in examples:
        here = command.replace("localhost:8000", f"--noproxy '*' localhost:{server.port}")
        printed = subprocess.run(here, shell=True, capture_output=True, check=True).stdout
        assert rounded(printed) == rounded(shown)


def test_every_route_is_documented():
    def is_documented(route):
        path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route.path)
        return f"`{route.method} {path}`" in MANUAL

    assert [route.path for route in ROUTES if not is_documented(route)] == []


def test_the_documented_error_codes_are_those_in_use():
    source = "".join(path.read_text() for path in ROOT.glob("service/**/*.py"))

    assert set().union(*DOCUMENTED_CODES.values()) == set(get_args(ErrorCode))
    assert [code for code in get_args(ErrorCode) if source.count(f'"{code}"') < 2] == []


def test_the_files_that_the_architecture_page_names_exist():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text())
    paths = [path.as_posix() + "/" * path.is_dir() for path in ROOT.glob("[mst]*/**/*")]

    assert len(named) > 30
    assert [name for name in named if not any(f"/{name}" in path for path in paths)] == []


def test_every_command_and_option_is_documented():
    def usages(group, prefix):
        for name, command in group.commands.items():
            yield f"{prefix} {name}"
            yield from (each.opts[0] for each in command.params if isinstance(each, click.Option))
            if isinstance(command, click.Group):
                yield from usages(command, f"{prefix} {name}")

    assert [usage for usage in usages(main, "bayesd") if usage not in MANUAL] == []


def test_every_setting_is_documented_with_its_default():
    for variable in VARIABLES:
        default = getattr(Config(), variable.removeprefix("BAYESD_").lower(), None)
        assert f"| `{variable}` | {'none' if default is None else f'`{default}`'} |" in MANUAL
    assert [name for name in ModelSettings.__struct_fields__ if f"| `{name}` |" not in MANUAL] == []


def test_every_page_is_listed_in_the_readme():
    readme = PAGES[0].read_text()

    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in readme] == []


def test_every_benchmark_has_its_section():
    page = (ROOT / "docs/benchmarks.md").read_text()
    scripts = {path.stem for path in ROOT.glob("benchmarks/*.py")}
    helpers = {"__init__", "common", "load", "peers"}

    assert set(re.findall(r"^make bench-(\w+)", page, re.MULTILINE)) == scripts - helpers


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
