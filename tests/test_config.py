import pytest

from service.config import Config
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
