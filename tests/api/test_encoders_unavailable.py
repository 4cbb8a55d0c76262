"""An operator's encoder that is broken, or that this service lacks."""

import json
import shutil

import pytest

from service import encoders
from service.config import Config
from service.store import schema
from service.usecases.admin import verify
from tests.api.test_encoders import MANY


@pytest.fixture
def lacking(api, make_api, tmp_path):
    """A service without the encoder, whose tuned model is due for another tuning."""
    api.put("/models/default", encoder="english")
    api.learn(MANY)
    api.post("/tune")
    api.put("/models/default", priors="uniform")
    return make_api(english_encoder=str(tmp_path / "missing"))


def test_the_last_evaluation_is_still_given(lacking):
    assert lacking.get("/evaluation")["accuracy"] > 0.9


def test_a_repair_is_reported_though_tuning_has_to_wait(lacking):
    with lacking.service.database.transaction() as connection:
        connection.execute(schema.labels.update().values(words=1))

    (result,) = verify.check_models(lacking.service, "default", repair=True)

    assert result.repaired


def test_a_missing_folder_is_not_blamed_on_the_network(lacking):
    assert "huggingface" not in lacking.refused(503, "POST", "/classify", {"text": "a"})["detail"]


def test_a_tokenizer_that_does_not_fit_its_network_is_no_500(make_api, tmp_path):
    network, tokenizer = encoders.files_of(Config().english_encoder)
    shutil.copyfile(network, tmp_path / "model.onnx")
    rules = json.loads(tokenizer.read_bytes())
    rules["model"]["vocab"]["zzqq"] = len(rules["model"]["vocab"])
    (tmp_path / "tokenizer.json").write_text(json.dumps(rules))
    api = make_api(encoders=f"ours={tmp_path}")
    api.put("/models/default", encoder="ours")

    refusal = api.refused(503, "POST", "/documents", {"text": "zzqq", "label": "a"})

    assert refusal["code"] == "encoder_unavailable"
