"""Code that posts JSON to the API, in each language that Connect offers. None needs a library."""

import json
import shlex
from collections.abc import Mapping

KEY_VARIABLE = "BAYESD_KEY"

type Body = Mapping[str, str | list[str] | bool]

_CURL = """\
curl {url} \\
  -H 'Content-Type: application/json' \\{key}
  -d {body}"""

_PYTHON = """\
import json{imports}
from urllib.request import Request, urlopen

body = {body}
request = Request(
    {url},
    data=json.dumps(body).encode(),
    headers={{
        "Content-Type": "application/json",{key}
    }},
)
with urlopen(request) as response:
    print(json.load(response))"""

_JAVASCRIPT = """\
const body = {body};
const response = await fetch({url}, {{
  method: "POST",
  headers: {{
    "Content-Type": "application/json",{key}
  }},
  body: JSON.stringify(body),
}});
if (!response.ok) throw new Error(await response.text());
console.log(await response.json());"""


def calling(url: str, body: Body, with_key: bool) -> dict[str, str]:
    """The code by language. It reads the key from the environment, to keep it out of the source."""
    writers = {"curl": _curl, "Python": _python, "JavaScript": _javascript}
    return {language: write(url, body, with_key) for language, write in writers.items()}


def _curl(url: str, body: Body, with_key: bool) -> str:
    key = f'\n  -H "Authorization: Bearer ${KEY_VARIABLE}" \\' * with_key
    return _CURL.format(url=shlex.quote(url), key=key, body=shlex.quote(_json(body)))


def _python(url: str, body: Body, with_key: bool) -> str:
    key = f'\n        "Authorization": "Bearer " + os.environ["{KEY_VARIABLE}"],' * with_key
    # A JSON string is a Python string too, but true is not True.
    items = (f"{_json(name)}: {x if isinstance(x, bool) else _json(x)}" for name, x in body.items())
    literal = "{\n" + "".join(f"    {item},\n" for item in items) + "}"
    return _PYTHON.format(imports="\nimport os" * with_key, url=_json(url), key=key, body=literal)


def _javascript(url: str, body: Body, with_key: bool) -> str:
    key = f"\n    Authorization: `Bearer ${{process.env.{KEY_VARIABLE}}}`," * with_key
    return _JAVASCRIPT.format(url=_json(url), key=key, body=_json(body, indent=2))


def _json(value: str | list[str] | Body, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
