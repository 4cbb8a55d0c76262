import io
import json

import openpyxl
import pytest

from service.formats import ReadOptions, read_file


@pytest.fixture(scope="session")
def xlsx():
    """The bytes of a workbook, from the rows of each sheet. All text is text, not formulas."""

    def build(**sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
            for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
                cell.data_type = "s"
        workbook.save(output := io.BytesIO())
        return output.getvalue()

    return build


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read bytes, text or a JSON value as an upload: from a file whose path says nothing."""
    path = tmp_path_factory.mktemp("formats") / "spooled"

    def read(content, name="upload", **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options), name)

    return read


@pytest.fixture(scope="session")
def pairs(read):
    def pairs(content, **options):
        return [(record.text, record.label) for record in read(content, **options).records()]

    return pairs
