"""Bases in the commands, and through backups."""

import pytest

from tests.support.corpus import MESSAGES

OWN = [("invoice overdue please pay", "bill"), ("please pay this invoice", "bill")]


@pytest.fixture(autouse=True)
def models(bayesd, csv_file):
    bayesd("learn", csv_file(MESSAGES), "--model", "global", "--create")
    bayesd("learn", csv_file(OWN), "--model", "acme", "--create", "--base", "global")


def answers(bayesd):
    texts = ("free money", "please pay invoice")
    return [bayesd.json("classify", text, "--model", "acme")["scores"] for text in texts]


def test_a_model_on_a_base_is_listed_checked_and_evaluated(bayesd, csv_file):
    assert bayesd("models", "--base", "global").splitlines()[2].split()[::6] == ["acme", "global"]
    assert bayesd.json("check")["ok"]

    test = csv_file([("free money", "SPAM"), ("lunch", "ham"), ("please pay invoice", "bill")])
    evaluation = bayesd.json("evaluate", test, "--model", "acme")

    assert (evaluation["accuracy"], evaluation["unknown_labels"]) == (1, [])
    assert "on a base" in bayesd("evaluate", "--model", "acme")


def test_a_dry_run_refuses_a_base_that_does_not_exist(bayesd, csv_file):
    assert "no model 'x'" in bayesd.refusal("learn", csv_file(OWN), "--base", "x", "--dry-run")


def test_a_backup_restores_with_its_base_and_not_without(bayesd, tmp_path):
    whole, alone = tmp_path / "whole.backup", tmp_path / "alone.backup"
    bayesd("backup", whole)
    assert bayesd.json("backup", alone, "--model", "acme")["documents"] == len(OWN)
    elsewhere = bayesd.on(f"sqlite:///{tmp_path}/other.db")

    assert "no model 'global'" in elsewhere.refusal("restore", alone)
    assert len(elsewhere.json("models")["models"]) == 1

    elsewhere("restore", whole)
    assert answers(elsewhere) == answers(bayesd)
    assert "own base" in elsewhere.refusal("restore", alone, "--as", "global", "--replace")
    assert answers(elsewhere) == answers(bayesd)


def test_a_new_tenants_first_file_is_read_in_the_bases_format(bayesd, api, csv_file):
    api.put("/models/global", format="html")

    bayesd("learn", csv_file(OWN), "--model", "new", "--create", "--base", "global")

    assert {each["format"] for each in bayesd.documents("--model", "new")} == {"html"}


def test_an_evaluation_goes_by_the_bases_thresholds(bayesd, api, csv_file):
    api.put("/models/global", thresholds={"ham": 0.01})
    assert api.classify("free money", "acme")["label"] == "ham"

    evaluation = bayesd.json("evaluate", csv_file([("free money", "ham")]), "--model", "acme")

    assert evaluation["accuracy"] == 1
