"""The wheel holds all that the package needs. tests/image installs it and serves from it."""

import subprocess
import sys
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def files_under(folder):
    found = (
        path.relative_to(CHECKOUT) for path in (CHECKOUT / folder).rglob("*") if path.is_file()
    )
    return {path.as_posix() for path in found if "__pycache__" not in path.parts}


def test_the_wheel_holds_the_migrations_and_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path]
    subprocess.run([*build, CHECKOUT], check=True)

    with zipfile.ZipFile(*tmp_path.glob("bayesd-*.whl")) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}

    assert held == files_under("service") | {
        f"service/{name}" for name in files_under("migrations")
    }
    assert "service/migrations/versions/0001_schema.py" in held
