"""HTTP written by hand, for what a well-behaved library would not send."""

import socket
from http.client import HTTPResponse

from tests.support.client import Answer


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def head(server, path, *headers, method="POST"):
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
    if server.key:
        lines.append(f"Authorization: Bearer {server.key}")
    return "\r\n".join([*lines, *headers, "", ""]).encode()


def request(server, path, body, *headers):
    return head(server, path, f"Content-Length: {len(body)}", *headers) + body


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return Answer(response.status, response.headers, response.read())


def exchange(server, data):
    """Send this and nothing more."""
    with connect(server) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return answer(connection)


def assert_problem(reply, status):
    assert (reply.status, reply.json["status"]) == (status, status)
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert reply.headers["X-Request-Id"]
