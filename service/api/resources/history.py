"""Undoing writes, and the imports that can be undone."""

from marshmallow import fields
from msgspec import Struct

from service.api.fields import Flag, Id, Moment, RequestSchema, Text, about, page_of, paged
from service.api.routing import ApiRequest, Routes
from service.results import NextCursor
from service.usecases.train import undoing

routes = Routes("History", per_model=True)


class Undo(RequestSchema):
    source = Text(metadata=about("The writes that named this source."))
    since = Moment("The writes made at this time or later.")
    until = Moment("Only the writes made before this time. It needs one of the others.")
    import_id = Id("The writes of this import.", data_key="import")
    dry_run = Flag(metadata=about("Only count."))


class UndoQuery(RequestSchema):
    dry_run = fields.Boolean(metadata=about("Only count. It may be given here or in the body."))


class ImportsQuery(RequestSchema):
    limit, cursor = paged(100, maximum=1000)


class ImportsPage(Struct):
    imports: list[undoing.RecentImport]
    next: NextCursor


@routes("POST /undo", role="learn", body=Undo, query=UndoQuery)
def undo(request: ApiRequest) -> undoing.Undone:
    """Take back the writes that match all that is given. A `learn` key may undo its own import."""
    service, model_name, body = request.service, request.model_name, request.body
    if not request.caller.may("admin"):
        undoing.require_own_import(
            service, model_name, body.get("import_id"), request.caller.key_id
        )
    dry_run = body.pop("dry_run", False) or request.query.get("dry_run", False)
    return undoing.undo(service, model_name, **body, dry_run=dry_run)


@routes("GET /imports", role="learn", query=ImportsQuery)
def list_imports(request: ApiRequest) -> ImportsPage:
    """List the files that were learned lately, newest first."""
    recent = undoing.recent_imports(request.service, request.model_name)
    return ImportsPage(*page_of(recent, request.query))
