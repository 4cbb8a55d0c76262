import pytest

from service.config import VARIABLES, Config
from service.errors import InvalidError


def test_settings_come_from_the_environment(tmp_path):
    (tmp_path / "key").write_text("secret\n")

    settings = Config.from_environment(
        {
            "DATABASE_URL": "postgres://db/x",
            "BAYESD_PORT": "9",
            "BAYESD_HOST": "",
            "BAYESD_API_KEY_FILE": str(tmp_path / "key"),
        }
    )

    assert (settings.database_url, settings.port, settings.host, settings.api_key) == (
        "postgres://db/x",
        9,
        "127.0.0.1",
        "secret",
    )
    assert "secret" not in repr(settings)


@pytest.mark.parametrize(
    ("environment", "told"),
    [
        ({"BAYESD_WORKRES": "2"}, "Did you mean BAYESD_WORKERS"),
        ({"BAYESD_APIKEY": "x"}, "Did you mean BAYESD_API_KEY"),
        ({"BAYESD_DATABASE_URL": "x"}, "Did you mean DATABASE_URL"),
        ({"BAYESD_PORT": "70000"}, "from 1 to 65535"),
        ({"BAYESD_PORT": "http://localhost:8000"}, "from 1 to 65535"),
        ({"BAYESD_PORTS": "9"}, "Did you mean BAYESD_PORT"),
        ({"BAYESD__PORT": "9"}, "Did you mean BAYESD_PORT"),
        ({"BAYESD_DATABASE_PORT": "5432"}, "Did you mean DATABASE_URL"),
        ({"BAYESD_HOSTS": "tcp://192.0.2.1:80"}, "Did you mean BAYESD_HOST"),
        ({"BAYESD_MAX_BATCH": "many"}, "whole number"),
        ({"BAYESD_API_KEY_FILE": "absent"}, "cannot be read"),
        ({"BAYESD_API_KEY_FILE": "x", "BAYESD_API_KEY": "y"}, "not both"),
    ],
)
def test_a_bad_setting_stops_start_up(environment, told):
    with pytest.raises(InvalidError, match=told):
        Config.from_environment(environment)


def test_other_variables_with_our_prefix_are_left_alone():
    assert Config.from_environment({"BAYESD_URL": "x", "BAYESD_SERVICE_HOST": "y"}).port == 8000


def injected_by_kubernetes(service, protocol="tcp"):
    name, url = service.upper().replace("-", "_"), f"{protocol}://192.0.2.1:80"
    link = f"{name}_PORT_80_{protocol.upper()}"
    return {
        f"{name}_SERVICE_HOST": "192.0.2.1",
        f"{name}_SERVICE_PORT": "80",
        f"{name}_SERVICE_PORT_HTTP": "80",
        f"{name}_PORT": url,
        link: url,
        f"{link}_PROTO": protocol,
        f"{link}_PORT": "80",
        f"{link}_ADDR": "192.0.2.1",
    }


@pytest.mark.parametrize("protocol", ["tcp", "udp", "sctp"])
@pytest.mark.parametrize(
    "service",
    ["bayesd", "bayesd-db", "bayesd-api", "bayesd-2", "bayesd-database", "bayesd-api-key"],
)
def test_a_kubernetes_service_changes_no_setting(service, protocol):
    assert vars(Config.from_environment(injected_by_kubernetes(service, protocol))) == vars(
        Config()
    )


@pytest.mark.parametrize("variable", VARIABLES)
def test_a_kubernetes_service_named_like_a_setting_is_no_misspelling(variable):
    assert Config.from_environment(injected_by_kubernetes(variable)).port == 8000


def test_settings_are_read_and_checked_beside_a_kubernetes_service():
    injected = injected_by_kubernetes("bayesd")

    assert Config.from_environment({**injected, "BAYESD_PORT": "9"}).port == 9
    with pytest.raises(InvalidError, match="Did you mean BAYESD_WORKERS"):
        Config.from_environment({**injected, "BAYESD_WORKRES": "2"})
