"""One way to call the API, whether in this process or over HTTP."""

import asyncio
import io
import json as standard_json
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import requests
from werkzeug.datastructures import EnvironHeaders, Headers
from werkzeug.test import EnvironBuilder

from service.server.asgi import Gateway

_API_PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text()
DOCUMENTED_CODES = defaultdict(set)
for statuses, codes in re.findall(r"^\| ([\d, ]+) \| (`.*?) \|", _API_PAGE, re.MULTILINE):
    for status in statuses.split(","):
        DOCUMENTED_CODES[int(status)].update(re.findall(r"`(\w+)`", codes))


def labelled(target):
    """The field of a request that gives one label, or a list of them."""
    return {"labels" if isinstance(target, list) else "label": target}


def target_in(reply):
    return reply["labels"] if "labels" in reply else reply["label"]


class Answer(NamedTuple):
    status: int
    headers: object
    content: bytes

    @property
    def json(self):
        return standard_json.loads(self.content) if self.content else None


class Client:
    """`get`, `post` and so on return the JSON of a reply that must be a success."""

    def __init__(self, key=None):
        self.key = key

    def send(self, method, path, json=None, headers=None, **options):
        authorization = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        if json is not None:
            options["data"] = standard_json.dumps(json)
            authorization["Content-Type"] = "application/json"
        return self._send(method, path, headers={**authorization, **(headers or {})}, **options)

    def succeed(self, method, path, json=None, **options):
        answer = self.send(method, path, json, **options)
        assert 200 <= answer.status < 300, answer.content
        return answer.json

    def refused(self, status, method, path, json=None, **options):
        """The problem details of a reply that must have this status, and a code listed for it."""
        answer = self.send(method, path, json, **options)
        assert answer.status == status, answer.content
        assert answer.headers["Content-Type"] == "application/problem+json"
        assert answer.json["status"] == status
        assert answer.json["code"] in DOCUMENTED_CODES[status]
        return answer.json

    def get(self, path, **params):
        return self.succeed("GET", path, params=params)

    def delete(self, path, **params):
        return self.succeed("DELETE", path, params=params)

    def post(self, path, **body):
        return self.succeed("POST", path, body)

    def put(self, path, **body):
        return self.succeed("PUT", path, body)

    def patch(self, path, **body):
        return self.succeed("PATCH", path, body)

    def learn(self, pairs, model="default", **shared):
        """Learn (text, label) pairs as one batch."""
        documents = [{"text": text, **labelled(label), **shared} for text, label in pairs]
        return self.post(f"/models/{model}/documents/batch", documents=documents)

    def classify(self, text, model="default", **options):
        return self.post(f"/models/{model}/classify", text=text, **options)


class AppClient(Client):
    def __init__(self, app, key=None):
        super().__init__(key)
        self.app, self.service = app, app.service

    def with_key(self, key):
        return AppClient(self.app, key)

    def _send(self, method, path, params=None, **options):
        query = {"query_string": params} if params else {}
        with self.app.test_client().open(path, method=method, **query, **options) as response:
            return Answer(response.status_code, response.headers, response.data)


class GatewayClient(AppClient):
    """Enters by the ASGI application, as production does, and so by the fast path if it can."""

    def __init__(self, app, key=None):
        super().__init__(app, key)
        self.gateway = Gateway(app)

    def _send(self, method, path, params=None, **options):
        request = EnvironBuilder(path, method=method, query_string=params or None, **options)
        environ, sent = request.get_environ(), []
        scope = {
            "type": "http",
            "method": method,
            "scheme": "http",
            "raw_path": quote(unquote(request.path)).encode(),
            "query_string": environ["QUERY_STRING"].encode(),
            "server": ("localhost", 80),
            "client": ("127.0.0.1", 50000),
            "headers": [
                (name.lower().encode(), value.encode()) for name, value in EnvironHeaders(environ)
            ],
        }

        async def receive():
            return {
                "type": "http.request",
                "body": environ["wsgi.input"].read(),
                "more_body": False,
            }

        async def send(message):
            sent.append(message)

        asyncio.run(self.gateway(scope, receive, send))
        headers = Headers([(name.decode(), value.decode()) for name, value in sent[0]["headers"]])
        return Answer(sent[0]["status"], headers, b"".join(each.get("body", b"") for each in sent))


class HttpClient(Client):
    """Each call opens a new connection, so calls spread over the workers."""

    def __init__(self, url, key=None):
        super().__init__(key)
        self.url = url

    def with_key(self, key):
        return HttpClient(self.url, key)

    def _send(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            response = session.request(method, self.url + path, timeout=120, **options)
            return Answer(response.status_code, response.headers, response.content)


def upload(rows, name="tickets.csv", header="id,text,label"):
    """The options of a request that sends these rows as a CSV file."""
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    return {"data": {"file": (io.BytesIO("\n".join(lines).encode()), name)}}
