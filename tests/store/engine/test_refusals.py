"""A database that cannot be used gets one line that names the cause, and never the password."""

import os
import secrets
import subprocess
from contextlib import contextmanager

import psycopg
import pytest
import sqlalchemy as sa

from tests.support import postgres
from tests.support.server import sql

PASSWORD = "hunter2"
on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def changed(url, **parts):
    return sa.make_url(url).set(**parts).render_as_string(hide_password=False)


@contextmanager
def created(server_url, kind, options):
    name = f"bayesd_test_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"CREATE {kind} {name} {options}")
        try:
            yield name
        finally:
            admin.execute(f"DROP {kind} {name}" + " WITH (FORCE)" * (kind == "DATABASE"))


def encoded(server_url, encoding):
    return created(server_url, "DATABASE", f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")


@pytest.fixture
def guest_url(postgres_server, postgresql_url):
    """The database, for a user who has been granted nothing."""
    sql(postgresql_url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with created(postgres_server, "USER", f"PASSWORD '{PASSWORD}'") as name:
        yield changed(postgresql_url, username=name, password=PASSWORD)


@pytest.fixture(scope="module")
def tls(require):
    """A server whose certificate is for localhost, and which wants one from the user `client`."""
    require(postgres.find_binaries(), "PostgreSQL's binaries")
    with postgres.Cluster() as cluster:
        data = cluster.folder / "data"
        for name in ("server", "stranger"):
            request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=localhost"
            files = f"-keyout {name}.key -out {name}.crt"
            subprocess.run(f"{request} {files}".split(), cwd=data, check=True, capture_output=True)
        os.chown(data / "server.key", cluster.user or -1, -1)
        (data / "postgresql.auto.conf").write_text("ssl = on\nssl_ca_file = 'server.crt'\n")
        (data / "pg_hba.conf").write_text(
            "hostssl all client all cert\nhostssl all all all trust\n"
        )
        cluster.stop()
        cluster.start()
        yield changed(cluster.url, password=PASSWORD), data


def test_a_user_who_cannot_create_tables_is_told_so(refusal, guest_url):
    assert 'may not create or change tables in the schema "public"' in refusal(guest_url)


@on_postgresql
def test_a_user_who_cannot_read_the_tables_is_told_so(api, refusal, guest_url):
    assert "lacks a privilege" in refusal(guest_url)


def test_a_user_who_may_not_connect_is_told_so(refusal, guest_url, postgresql_url):
    name = sa.make_url(postgresql_url).database
    sql(postgresql_url, f"REVOKE CONNECT ON DATABASE {name} FROM PUBLIC")

    assert "may not connect" in refusal(guest_url)


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE documents (title text)",
        "CREATE VIEW documents AS SELECT 1 AS title",
        "CREATE INDEX documents ON theirs (title)",
    ],
)
def test_a_name_that_is_taken_is_named_and_no_table_is_added(refusal, database_url, statement):
    sql(database_url, "CREATE TABLE theirs (title text)")
    sql(database_url, statement)

    line = refusal(database_url, "migrate")

    assert "already" in line
    assert "documents" in line
    sql(database_url, "CREATE TABLE models (name text)")


@pytest.mark.parametrize("revision", ["0001", "0002"])
def test_another_programs_revision_is_not_taken_for_ours(refusal, database_url, revision):
    sql(database_url, f"CREATE TABLE alembic_version AS SELECT '{revision}' AS version_num")

    assert "another program's" in refusal(database_url)


@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1251", "EUC_JP", "MULE_INTERNAL"])
def test_an_encoding_that_cannot_hold_every_text_is_refused(refusal, postgres_server, encoding):
    with encoded(postgres_server, encoding) as name:
        line = refusal(changed(postgres_server, database=name))

    assert encoding in line
    assert "UTF8" in line


@on_postgresql
def test_a_database_without_an_encoding_holds_every_text(make_api, postgres_server):
    with encoded(postgres_server, "SQL_ASCII") as name:
        api = make_api(database_url=changed(postgres_server, database=name))
        api.post("/documents", text="日本語 🙂", label="é", id="one")

        assert api.get("/documents/one")["text"] == "日本語 🙂"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("ssl_mode=require", 'unknown option, "ssl_mode"'),
        ("search_path=staging", 'unknown option, "search_path"'),
        ("sslmode=required", "invalid value for sslmode"),
        ("connect_timeout=soon", "invalid value for connect_timeout"),
        ("keepalives_idle=soon", "invalid value for keepalives_idle"),
        ("port=soon", "host or port"),
        ("options=-cnonsense%3D1", "setting in DATABASE_URL's options"),
        ("options=-cwork_mem%3Dlots", "setting in DATABASE_URL's options"),
    ],
)
def test_a_bad_option_is_named(refusal, postgresql_url, options, cause):
    assert cause in refusal(f"{postgresql_url}?{options}")


@pytest.mark.parametrize("url", ["sqlite:///{}/bayesd.db?mode=ro", "sqlite://host/{}/bayesd.db"])
def test_an_sqlite_url_holds_only_a_file(refusal, tmp_path, url):
    assert "no host or options" in refusal(url.format(tmp_path))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:a@127.0.0.1:{port}?hunter2=b@127.0.0.1:{port}/db",
        "postgresql://me:a@127.0.0.1:{port}?sslmode=hunter2@127.0.0.1:{port}/db",
        "postgresql://me:a@127.0.0.1?port=hunter2@127.0.0.1:{port}/db",
        "postgresql://me:a@hunter2..@127.0.0.1:{port}/db",
        "postgresql://me@127.0.0.1:{port}/db?password=a&hunter2=b",
    ],
)
def test_no_part_of_a_badly_escaped_password_is_quoted(refusal, url):
    assert PASSWORD not in refusal(url.format(port=postgres.free_port()))


def test_a_server_without_tls_is_named_as_the_cause(require, refusal):
    require(postgres.find_binaries(), "PostgreSQL's binaries")
    with postgres.Cluster() as cluster:
        assert "does not offer TLS" in refusal(f"{cluster.url}?sslmode=require")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("sslmode=disable", "pg_hba.conf"),
        ("sslmode=verify-ca&sslrootcert={0}/missing.crt", "sslrootcert file is missing"),
        ("sslmode=verify-ca&sslrootcert={0}/PG_VERSION", "sslrootcert file is missing"),
        ("sslmode=verify-ca&sslrootcert={0}/stranger.crt", "failed verification"),
        ("sslmode=verify-full&sslrootcert={0}/server.crt", "another host name"),
        ("sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
        ("sslmode=require&sslcert={0}/PG_VERSION", "sslcert file"),
        ("sslmode=require&sslcert={0}/stranger.crt&sslkey={0}/missing.key", "sslkey file"),
        ("sslmode=require&sslcert={0}/server.crt&sslkey={0}/stranger.key", "sslkey file"),
        ("sslmode=require&user=client", "client certificate"),
        ("channel_binding=require", "channel_binding"),
    ],
)
def test_a_failure_of_tls_is_named(refusal, tls, options, cause):
    url, folder = tls

    line = refusal(f"{url}?{options.format(folder)}")

    assert cause in line
    assert PASSWORD not in line


@on_postgresql
@pytest.mark.parametrize("options", ["", "?ssl_mode=require", "?sslmode=required"])
def test_the_server_prints_the_same_line_as_a_command(serve, refusal, guest_url, options):
    server = serve(wait=False, database_url=guest_url + options)

    assert server.process.wait(90) == 1
    assert server.log.splitlines() == [refusal(guest_url + options)]
    assert PASSWORD not in server.log
