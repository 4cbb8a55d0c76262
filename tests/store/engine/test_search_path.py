"""Which PostgreSQL schema holds the tables."""

import pytest
import sqlalchemy as sa
from alembic import command

from service.store.engine import migrate
from tests.support.corpus import MESSAGES
from tests.support.server import sql


@pytest.fixture
def database_url(postgresql_url):
    return postgresql_url


@pytest.fixture
def user_schema(database_url):
    return sql(database_url, "SELECT quote_ident(current_user)")[0][0]


@pytest.fixture
def first_release(database_url):
    """The first release's tables, in `public`."""
    config = migrate.alembic_config()
    with sa.create_engine(database_url, poolclass=sa.NullPool).begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")


def with_path(url, path):
    url = sa.make_url(url).update_query_dict({"options": f"-csearch_path={path}"})
    return url.render_as_string(hide_password=False)


def schemas_with_tables(url):
    found = "SELECT schemaname FROM pg_tables WHERE schemaname !~ '^(pg_|information_schema)'"
    return {name for (name,) in sql(url, found)}


def documents(api):
    return api.get("/models/default")["documents"]


@pytest.mark.parametrize(
    ("schema", "path"),
    [
        ("staging", "staging,public"),
        ("staging", "STAGING,public"),
        ("staging", '"$user",staging,public'),
        ('"A,""b%:c"', '"A,""b%:c",public'),
    ],
)
def test_the_first_schema_gets_its_own_tables(taught, make_api, database_url, schema, path, caplog):
    sql(database_url, f"CREATE SCHEMA {schema}".replace(":", r"\:"))

    staging = make_api(database_url=with_path(database_url, path))
    staging.post("/documents", text="vote", label="news")

    assert staging.classify("vote")["coverage"] == 1
    assert (documents(staging), documents(taught)) == (1, len(MESSAGES))
    assert documents(make_api(database_url=with_path(database_url, path))) == 1
    assert 'those in "public"' in caplog.text


def test_another_programs_tables_later_in_the_path_are_left_alone(make_api, database_url):
    sql(database_url, "CREATE SCHEMA staging; CREATE TABLE models (name text)")
    sql(database_url, "CREATE TABLE alembic_version AS SELECT 'abc' AS version_num")

    assert documents(make_api(database_url=with_path(database_url, "staging,public"))) == 0


@pytest.mark.parametrize("path", ["staging,public", '"$user",staging,public', "staging"])
def test_a_missing_first_schema_is_refused(taught, refusal, database_url, path):
    assert '"staging", which does not exist' in refusal(with_path(database_url, path))


def test_a_path_without_a_schema_is_refused(refusal, database_url):
    assert "search_path" in refusal(with_path(database_url, ""))


def test_a_users_schema_made_later_hides_no_data(taught, make_api, database_url, user_schema):
    sql(database_url, f"CREATE SCHEMA {user_schema}")

    assert documents(make_api()) == len(MESSAGES)


def test_a_migration_adds_tables_beside_the_others(
    first_release, make_api, database_url, user_schema
):
    sql(database_url, f"CREATE SCHEMA {user_schema}")

    with make_api().service.database.migrating() as connection:
        connection.exec_driver_sql("CREATE TABLE added (id int)")

    assert schemas_with_tables(database_url) == {"public"}


def test_a_users_schema_made_beforehand_holds_the_tables(make_api, database_url, user_schema):
    sql(database_url, f"CREATE SCHEMA {user_schema}")

    make_api().learn(MESSAGES)

    assert documents(make_api()) == len(MESSAGES)
    assert "public" not in schemas_with_tables(database_url)


def test_tables_that_the_path_may_have_led_to_before_are_not_replaced(
    first_release, refusal, make_api, database_url
):
    sql(database_url, "CREATE SCHEMA staging")
    both = with_path(database_url, "staging,public")

    assert 'search_path to "public" to keep them' in refusal(both)
    assert schemas_with_tables(database_url) == {"public"}

    make_api(database_url=with_path(database_url, "staging")).learn(MESSAGES)
    assert documents(make_api(database_url=both)) == len(MESSAGES)
