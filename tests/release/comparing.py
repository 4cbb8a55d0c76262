"""Comparing a reply with the one that a release gave."""

import pytest


def assert_matches(found, recorded, path="reply"):
    """Later releases may add fields, and the last digits of a float vary with the processor."""
    if isinstance(recorded, dict):
        assert isinstance(found, dict), f"{path} is {found!r}"
        for name, value in recorded.items():
            assert name in found, f"{path} lacks {name!r}"
            assert_matches(found[name], value, f"{path}.{name}")
    elif isinstance(recorded, list):
        assert isinstance(found, list), f"{path} is {found!r}"
        assert len(found) == len(recorded), f"{path} has {len(found)} items, not {len(recorded)}"
        for index, value in enumerate(recorded):
            assert_matches(found[index], value, f"{path}.{index}")
    elif isinstance(recorded, float):
        close = pytest.approx(recorded, rel=1e-9, abs=1e-12)
        assert found == close, f"{path} is {found!r}, not {recorded!r}"
    else:
        assert found == recorded, f"{path} is {found!r}, not {recorded!r}"


def only(names, items):
    return [{name: item[name] for name in names} for item in items]
