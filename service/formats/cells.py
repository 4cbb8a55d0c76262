"""Values as text, and text that a spreadsheet will not run."""

import re

SIGNED_AMOUNT = r"[+-][$€£]?[0-9.,]*[0-9](?:[eE][+-]?[0-9]+| ?[%€])?"
# Without the space, as in +1-555-0100, a spreadsheet would subtract.
SPACED_PHONE_NUMBER = r"\+[0-9]+ \(?[0-9][0-9 ().-]*"
HARMLESS = rf"(?:{SIGNED_AMOUNT}|{SPACED_PHONE_NUMBER}|-)\Z"
# Apostrophes in front count too, so that guarding can be undone exactly.
FORMULA = re.compile(rf"'*(?!{HARMLESS})(?:[\t\r\n]|\s*[=+\-@])")
WHOLE_NUMBER_WITH_ZEROS = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]00?")
NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?")
LONE_SURROGATE = re.compile("[\ud800-\udfff]")
BROKEN_CHARACTER = "\N{REPLACEMENT CHARACTER}"


class SeveralValues(str):
    """The text of a list or an object, which cannot be one label."""


def as_text(value: object) -> str:
    """A value of a JSON file or a workbook, as a person would have typed it."""
    if isinstance(value, str):
        return value if value.isascii() else LONE_SURROGATE.sub(BROKEN_CHARACTER, value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(value).removesuffix(".0").replace("nan", "")
    return "" if value is None else str(value)


def without_zero_fraction(cell: str) -> str:
    """`1` for the `1.0` that a spreadsheet or pandas made of it."""
    match = WHOLE_NUMBER_WITH_ZEROS.fullmatch(cell)
    return match[1] if match else cell


def guard_formula(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text
