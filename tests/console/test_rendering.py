"""What the pages show, where that needs no browser."""

import pytest


@pytest.mark.parametrize(
    ("ordinal", "count", "name"), [(True, "2 marks", "Mark 1"), (False, "2 labels", "1")]
)
def test_labels_are_called_marks_only_in_an_ordinal_model(api, visit, ordinal, count, name):
    api.put("/models/default", ordinal=ordinal)
    api.learn([("poor work", "1"), ("fine work", "2")])
    assert count in visit(api).get("/console/models").text
    answer = visit(api).post("/console/models/default/try/answer", text="poor").text
    assert f"<bdi>{name}</bdi>" in answer


def test_an_error_page_is_headed_by_its_kind_of_error(api, visit):
    assert "<h1>Not found</h1>" in visit(api).get("/console/nothing").text
    assert "<h1>That did not work</h1>" in visit(api).post("/console/models", name="?").text
