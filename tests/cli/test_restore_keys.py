"""A key that is limited to a model never reaches another model's texts through a restore."""

import gzip
import json

import pytest

from tests.support.corpus import MESSAGES
from tests.support.server import sql


@pytest.fixture
def api(make_api):
    return make_api(api_key="operator")


@pytest.fixture
def back_up(bayesd, tmp_path):
    def save(*options, old_format=False):
        path = tmp_path / "saved.backup"
        bayesd("backup", path, *options)
        if old_format:
            entries = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
            entries[0][1]["format"] = 1
            for kind, content in entries:
                if kind == "model":
                    content.pop("uid", None)
            lines = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in entries)
            path.write_bytes(gzip.compress(lines.encode()))
        return path

    return save


def new_key(api, model="mail"):
    api.put(f"/models/{model}")
    api.learn(MESSAGES, model)
    return api.post("/keys", role="learn", model=model, name="helpdesk")


def works(api, key):
    return api.with_key(key["key"]).send("GET", f"/models/{key['model']}/documents").status == 200


def revoked(summary):
    return [key["id"] for key in summary["revoked_keys"]]


@pytest.mark.parametrize("old_format", [False, True], ids=["format 2", "format 1"])
@pytest.mark.parametrize("alone", ["neither", "backup", "restore"])
@pytest.mark.parametrize("model", ["mail", "default"])
def test_the_keys_of_a_names_next_owner_are_revoked(bayesd, api, back_up, model, alone, old_format):
    first = new_key(api, model)
    only = {alone: ["--model", model]}
    saved = back_up(*only.get("backup", []), old_format=old_format)
    api.delete(f"/models/{model}")
    api.delete(f"/keys/{first['id']}")  # Emptying the default model does not revoke it.
    theirs, unrelated = new_key(api, model), new_key(api, "other")

    summary = bayesd.json("restore", saved, "--replace", *only.get("restore", []))

    assert (works(api, theirs), works(api, unrelated)) == (False, True)
    assert revoked(summary) == [theirs["id"]]


@pytest.mark.parametrize("options", [[], ["--model", "mail"]], ids=["whole", "one model"])
def test_a_model_restored_over_itself_keeps_all_its_keys(bayesd, api, back_up, options):
    earlier = new_key(api)
    saved = back_up(*options)
    later = new_key(api)

    for _ in range(2):
        assert revoked(bayesd.json("restore", saved, "--replace")) == []

    assert (works(api, earlier), works(api, later)) == (True, True)


@pytest.mark.parametrize("options", [[], ["--model", "mail"]], ids=["whole", "one model"])
def test_format_1_keeps_the_keys_that_it_lists_and_names_the_others(bayesd, api, back_up, options):
    earlier = new_key(api)
    saved = back_up(old_format=True)
    later = new_key(api)

    _, line = bayesd("restore", saved, "--replace", *options).splitlines()

    assert (works(api, earlier), works(api, later)) == (True, False)
    assert all(word in line for word in ("Revoked", later["id"], "helpdesk", "mail"))


@pytest.mark.parametrize("old_format", [False, True], ids=["format 2", "format 1"])
def test_an_empty_database_gets_working_keys(bayesd, api, make_api, back_up, tmp_path, old_format):
    made = [new_key(api), new_key(api, "default")]
    url = f"sqlite:///{tmp_path}/empty.db"

    assert revoked(bayesd.on(url).json("restore", back_up(old_format=old_format))) == []

    elsewhere = make_api(database_url=url)
    assert all(works(elsewhere, key) for key in made)


def test_a_saved_key_whose_model_is_not_saved_comes_back_revoked(
    bayesd, api, back_up, database_url
):
    orphan = new_key(api)
    sql(database_url, "UPDATE models SET name = 'renamed' WHERE name = 'mail'")
    saved = back_up()
    sql(database_url, "DELETE FROM api_keys")
    theirs = new_key(api)

    assert revoked(bayesd.json("restore", saved, "--replace")) == [orphan["id"]]
    assert (works(api, orphan), works(api, theirs)) == (False, True)


def prefix_key(bayesd):
    return bayesd.json("keys", "create", "--role", "learn", "--model", "acme-*", "--expires", "2d")


def test_a_prefix_key_keeps_working_when_its_deleted_model_comes_back(bayesd, api, back_up):
    api.put("/models/acme-mail")
    saved = back_up("--model", "acme-mail")
    api.delete("/models/acme-mail")
    key = prefix_key(bayesd)

    assert revoked(bayesd.json("restore", saved)) == []
    assert works(api, {**key, "model": "acme-mail"})


@pytest.mark.parametrize("is_taken", [False, True])
def test_a_saved_prefix_key_does_not_reach_models_that_are_not_from_its_backup(
    bayesd, api, back_up, database_url, is_taken
):
    api.put("/models/acme-mail")
    key, saved = prefix_key(bayesd), back_up()
    sql(database_url, "DELETE FROM api_keys")
    api.put("/models/acme-theirs" if is_taken else "/models/other")

    assert revoked(bayesd.json("restore", saved)) == [key["id"]] * is_taken

    (restored,) = bayesd.json("keys", "list", "--prefix", "acme-")["keys"]
    assert restored["expires_at"] == key["expires_at"] > key["created_at"]
    assert works(api, {**key, "model": "acme-mail"}) != is_taken
