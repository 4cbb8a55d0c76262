"""`bayesd models`."""

import click

from service.cli.common import json_option, open_service, print_json, print_table


@click.command()
@json_option
def models(as_json: bool) -> None:
    """List the models.

    \b
    Example:
      bayesd models --json
    """
    from service.usecases.train.models import page

    with open_service() as service:
        listed = page(service)
    if as_json:
        print_json(listed)
        return
    rows = (
        [
            each.name,
            each.documents,
            each.labels,
            each.vocabulary,
            each.version,
            each.settings.method,
        ]
        for each in listed.models
    )
    print_table(["name", "documents", "labels", "vocabulary", "version", "method"], rows)
