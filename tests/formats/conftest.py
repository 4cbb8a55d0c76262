import io
import json
import zipfile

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
def zipped():
    def zipped(files, compression=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(output := io.BytesIO(), "w", compression) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return output.getvalue()

    return zipped


@pytest.fixture(scope="session")
def unzipped():
    def unzipped(content):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return {name: archive.read(name) for name in archive.namelist()}

    return unzipped


@pytest.fixture(scope="session")
def edited(zipped, unzipped):
    """A workbook with some bytes replaced in its parts, for what openpyxl cannot write."""

    def edited(content, replacements):
        parts = unzipped(content)
        for old, new in replacements.items():
            assert any(old in part for part in parts.values())
            parts = {name: part.replace(old, new) for name, part in parts.items()}
        return zipped(parts)

    return edited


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
