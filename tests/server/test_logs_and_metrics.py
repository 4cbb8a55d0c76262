"""What the metrics and the log say, and what they must not."""

import os
import signal
from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import locked_by_another_program, sql, wait_until


def samples(server):
    families = text_string_to_metric_families(server.send("GET", "/metrics").content.decode())
    return [sample for family in families for sample in family.samples]


def total(server, name, **labels):
    return sum(
        sample.value
        for sample in samples(server)
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def use_with_private_values(server):
    """Requests good and bad, in which all that the caller chose has `private` in it."""
    model = "/models/private-model"
    server.put(model)
    server.post(f"{model}/documents", text="private text", label="private", id="private-id")
    server.get(f"{model}/documents/private-id")
    server.get(f"{model}/documents", contains="private")
    server.classify("private text", "private-model")
    server.refused(422, "POST", "/classify", {"private": 1})
    server.refused(404, "GET", "/private")
    server.refused(405, "PROPFIND", "/classify")
    server.with_key("private-key").refused(401, "GET", "/labels")
    server.succeed("GET", "/healthz", headers={"X-Request-Id": 'a "private" id'})
    server.delete(model)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_metrics_are_summed_over_workers_and_outlive_them(serve):
    server = serve(housekeeping_seconds=0)
    wait_until(lambda: len(server.workers()) == 2)
    first, _ = server.workers()
    for _ in range(20):  # Each call is a new connection, so they go to both workers.
        server.post("/documents", text="hello", label="ham")
        server.classify("hello")
    assert total(server, "bayesd_mirror_loads_total") == 2
    held = total(server, "bayesd_mirror_bytes")

    os.kill(first, signal.SIGKILL)
    wait_until(lambda: len(set(server.workers()) - {first}) == 2)
    assert total(server, "bayesd_requests_total", route="/documents", status="201") == 20
    assert total(server, "bayesd_request_seconds_count", route="/models/<name>/classify") == 20
    assert total(server, "bayesd_documents_learned_total") == 20
    assert total(server, "bayesd_abstentions_total", reason="untrained") == 20
    assert total(server, "bayesd_mirror_loads_total") == 2
    assert 0 < total(server, "bayesd_mirror_bytes") < held


def test_no_metric_has_a_label_that_a_caller_chose(live):
    use_with_private_values(live)
    values = {value.lower() for sample in samples(live) for value in sample.labels.values()}
    assert "/models/<name>/documents/<id:id>" in values
    assert not [value for value in values if "private" in value]


def test_each_request_is_one_line_of_json_that_quotes_nothing(live):
    before = len(live.log_entries)
    use_with_private_values(live)
    lines_by_id = Counter(entry["request_id"] for entry in live.log_entries[before:])
    assert list(lines_by_id.values()) == [1] * 11
    assert "private" not in live.log.lower()
    assert live.key not in live.log


def test_a_proxys_request_id_is_kept(live):
    reply = live.send("GET", "/labels", headers={"X-Request-Id": "from-the-proxy"})
    assert reply.headers["X-Request-Id"] == live.log_entries[-1]["request_id"] == "from-the-proxy"


def test_a_fault_of_ours_is_logged_with_its_place_and_without_the_text(untouched):
    document = {"text": "private text", "label": "private label", "id": "private-id"}
    sql(untouched.database_url, "ALTER TABLE documents RENAME COLUMN terms TO hidden")
    try:
        reply = untouched.send("POST", "/documents", document)
    finally:
        sql(untouched.database_url, "ALTER TABLE documents RENAME COLUMN hidden TO terms")
    failure, request = untouched.log_entries[-2:]
    assert reply.status == request["status"] == 500
    assert reply.headers["X-Request-Id"] == failure["request_id"] == request["request_id"]
    assert any("documents.py" in frame for frame in failure["traceback"])
    assert "private" not in untouched.log + reply.json["detail"]
    codes = [
        cause.get("sqlstate") or cause.get("sqlite_errorname")
        for cause in [failure, *failure.get("causes", [])]
    ]
    assert {"42703", "SQLITE_ERROR"} & set(codes)


def test_a_503_is_logged_with_the_drivers_error_code(serve, database_url):
    server = serve(workers=1, lock_timeout_seconds=1, housekeeping_seconds=0)

    with locked_by_another_program(database_url):
        server.refused(503, "POST", "/documents", {"text": "private", "label": "ham"})

    (warning,) = [entry for entry in server.log_entries if entry["level"] == "warning"]
    assert warning.get("sqlstate", warning.get("sqlite_errorname")) in ("55P03", "SQLITE_BUSY")
    assert "private" not in server.log
