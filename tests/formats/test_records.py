import pytest


@pytest.mark.parametrize("text", ["Total", "Average", "Mean", "Sum:"])
def test_a_text_that_could_caption_a_total_is_a_document(pairs, text):
    content = f"review,stars\nA joy to read,5\n{text},3\n"
    assert pairs(content) == [("A joy to read", "5"), (text, "3")]


@pytest.mark.parametrize("value", ["NA", "null", "None", "007", "007.0", "1.5", "1.000", "true"])
def test_values_stay_as_typed(pairs, value):
    assert pairs(f"text,label\n{value},{value}\n") == [(value, value)]


def test_spill_after_the_text_is_joined_back_and_reported(read):
    file = read("label,text,,\nham,Hello, you,\nspam,Win,,\n")
    assert [record.text for record in file] == ["Hello, you", "Win"]
    assert "spill into unnamed columns in row 2" in file.report.notes[0]


def test_spill_that_displaces_the_label_skips_the_row(read):
    skipped, record = read("text,label\nHello, you,ham\nWin,spam\n")
    assert "more cells than columns" in skipped.reason
    assert record.label == "spam"
