"""Undoing an upload, or what came from a source or after a time. Each is counted first."""

from datetime import UTC, datetime

from werkzeug.wrappers import Response

from service import clock
from service.console import outcomes
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.errors import InvalidError
from service.usecases.train import undoing

routes = Routes(f"{PER_MODEL}/undo")


@routes("GET /upload", role="learn")
def confirm_upload(page: PageRequest) -> Response:
    counts = _undo_upload(page, dry_run=True)
    recent = undoing.recent_imports(page.service, page.model_name)
    upload = next((each for each in recent if each.id == page.field("upload")), None)
    return page.render("undo_upload.html", counts=counts, upload=upload)


@routes("POST /upload", role="learn")
def upload(page: PageRequest) -> Response:
    return page.go_to("upload_show", f"Undid the upload. {_summary(_undo_upload(page))}")


@routes("GET", role="admin")
def ask(page: PageRequest) -> Response:
    return page.render("undo_ask.html", now=clock.to_rfc3339(clock.now()))


@routes("POST /count", role="admin")
def confirm_changes(page: PageRequest) -> Response:
    # What is written after these counts are shown must survive the undo.
    since, until = _time(page, "since"), datetime.now(UTC)
    counts = _undo_changes(page, until, dry_run=True)
    return page.render(
        "undo_changes.html",
        counts=counts,
        since=since and since.isoformat(),
        until=until.isoformat(),
    )


@routes("POST", role="admin")
def changes(page: PageRequest) -> Response:
    undone = _undo_changes(page, _time(page, "until"))
    return page.go_to("documents_show", f"Undid the changes. {_summary(undone)}")


def _undo_upload(page: PageRequest, *, dry_run: bool = False) -> undoing.Undone:
    import_id = page.field("upload")
    if not page.caller.may("admin"):
        undoing.require_own_import(page.service, page.model_name, import_id, page.caller.key_id)
    return undoing.undo(page.service, page.model_name, import_id=import_id, dry_run=dry_run)


def _undo_changes(
    page: PageRequest, until: datetime | None, *, dry_run: bool = False
) -> undoing.Undone:
    source, since = page.filled("source").get("source"), _time(page, "since")
    if source is None and since is None:
        raise InvalidError("Fill in a source, a time, or both.")
    return undoing.undo(page.service, page.model_name, source, since, until=until, dry_run=dry_run)


def _time(page: PageRequest, field: str) -> datetime | None:
    """The browser sends no time zone. The form asks for UTC, in which the console shows times."""
    if not (typed := page.field(field).strip()):
        return None
    try:
        return clock.parse(typed).astimezone(UTC)
    except ValueError, OverflowError:
        raise InvalidError("Give a date and a time, such as 2027-01-31 09:00.") from None


def _summary(undone: undoing.Undone) -> str:
    return outcomes.summary(undone.removed, undone.restored, undone.kept)
