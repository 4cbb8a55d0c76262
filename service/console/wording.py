"""Messages that were written for the API or the command line, in the console's own words."""

from service.formats import spell_option

_PHRASES = {
    "ordinal: Needs numeric labels": "To be marks, the labels must all be numbers",
    "The model is ordinal": "This model’s labels are marks",
    "the model's allowed_labels": "the labels that Settings allows",
    "allowed_labels: ": "Allowed labels: ",
    "alpha: ": "Smoothing: ",
    " Create one with PUT /models/NAME, or bayesd learn --create.": "",
    "Split it, or use bayesd learn.": "Split it.",
    f" To use it, pass {spell_option('id_column')}.": "",
    f"Choose with {spell_option('sheet')}": "Type one under “Sheet”",
    f"pass {spell_option('encoding')}": "fill in “Character encoding”",
}


def reworded(message: str) -> str:
    for theirs, ours in _PHRASES.items():
        message = message.replace(theirs, ours)
    return message
