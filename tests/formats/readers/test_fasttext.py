import io

from service.formats import Record, SkippedRow


def test_each_line_is_a_text_without_its_label(read):
    file = read(
        '__label__bill Pay, "now"\n__label__a __label__b Both\n\nLate\t__label__ship\nNeither\n'
    )
    assert file.report.format == "fasttext"
    assert list(file) == [
        Record(1, 'Pay, "now"', "bill"),
        SkippedRow(2, "there are several labels"),
        Record(4, "Late", "ship"),
        SkippedRow(5, "the label is blank"),
    ]


def test_a_table_whose_labels_have_the_prefix_stays_a_table(read):
    assert read("label,text\n__label__a,Pay me\n").report.format == "csv"


def test_it_comes_back_as_csv(read):
    file = read("__label__a Pay me\n", labelled=False)
    file.write_back(output := io.BytesIO(), ["label"], lambda texts: [["b"]])
    lines = output.getvalue().decode("utf-8-sig").splitlines()
    assert lines == ["text,label,predicted_label", "Pay me,a,b"]
