"""The schema. Times are microseconds since 1970 in UTC."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def escape(text: str) -> str:
    """PostgreSQL cannot hold NUL, so it is stored behind the non-character U+FFFF."""
    return text.replace("\uffff", "\uffff1").replace("\0", "\uffff0")


class UserText(sa.TypeDecorator[str]):
    """Any text at all."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and escape(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\uffff0", "\0").replace("\uffff1", "\uffff")


def _required(name: str, column_type: Any = sa.BigInteger, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, column_type, nullable=False, **options)


def _key(name: str, column_type: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, column_type, primary_key=True, autoincrement=False)


def _model_id() -> sa.Column[int]:
    owner = sa.ForeignKey("models.id", ondelete="CASCADE")
    return sa.Column("model_id", sa.Integer, owner, primary_key=True, autoincrement=False)


models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _required("name", sa.Text, unique=True),
    _required("settings", sa.JSON),
    _required("term_rules", sa.Integer),
    _required("version", server_default="0"),
    # Random per version: after a restore the same number can name another state.
    _required("stamp"),
    _required("last_label_id", sa.Integer, server_default="0"),
    _required("last_position", server_default="0"),
    # If set, the documents beyond this position are yet to be added to `term_counts`.
    sa.Column("backlog_after", sa.BigInteger),
    _required("review_items", server_default="0"),
    _required("bytes_changed", server_default="0"),
    # Tuning is due once `edits`, a running count of changed documents, reaches `tune_at`.
    _required("edits", server_default="0"),
    _required("tune_at", server_default="1"),
    _required("tuned_version", server_default="0"),
    _required("lease_ends_at", server_default="0"),
    sqlite_autoincrement=True,
)

# Apart from `models`, whose row every write rewrites.
tunings = sa.Table(
    "tunings",
    metadata,
    _model_id(),
    sa.Column("fit", sa.JSON(none_as_null=True)),
    _required("evaluation", sa.JSON),
)

labels = sa.Table(
    "labels",
    metadata,
    _model_id(),
    _key("id", sa.Integer),
    _required("name", sa.Text),
    sa.Column("former_names", sa.JSON(none_as_null=True)),
    _required("documents"),
    _required("words"),
    _required("size"),
)

# No foreign key: PostgreSQL would check it row by row, and the lock on the model already keeps
# writes and deletion apart.
term_counts = sa.Table(
    "term_counts",
    metadata,
    _key("model_id", sa.Integer),
    _key("term"),
    _key("label_id", sa.Integer),
    _required("document_count", sa.Integer),
    _required("occurrence_count"),
    sa.Column("spelling", sa.Text),
    sqlite_with_rowid=False,
)

# In this table and the next the long columns come last, where SQLite can leave them unread.
documents = sa.Table(
    "documents",
    metadata,
    _model_id(),
    _key("id", sa.Text),
    _required("position"),
    _required("label_id", sa.Integer),
    sa.Column("source", sa.Text),
    _required("created_at"),
    _required("arrival", sa.Text),
    sa.Column("predicted_label_id", sa.Integer),
    _required("fingerprint"),
    _required("text", UserText),
    _required("terms", sa.LargeBinary),
    sa.Index(None, "model_id", "position", unique=True),
    sa.Index(None, "model_id", "label_id", "position"),
    sa.Index(None, "model_id", "source", "position"),
    sa.Index(None, "model_id", "arrival", "created_at"),
    sa.Index(None, "model_id", "fingerprint", "label_id", "arrival", "position"),
)

review_items = sa.Table(
    "review_items",
    metadata,
    _model_id(),
    _key("id", sa.Text),
    _required("position"),
    # Random, so that any run of lots is a fair sample of the queue.
    _required("lot"),
    sa.Column("source", sa.Text),
    _required("created_at"),
    _required("arrival", sa.Text),
    sa.Column("predicted_label_id", sa.Integer),
    _required("text", UserText),
    sa.Index(None, "model_id", "position", unique=True),
    sa.Index(None, "model_id", "lot"),
    sa.Index(None, "created_at", "model_id"),
)

changes = sa.Table(
    "changes",
    metadata,
    _model_id(),
    _key("version"),
    _required("follows"),
    _required("stamp"),
    _required("bytes_before"),
    _required("created_at"),
    _required("entries", sa.LargeBinary),
    sa.Index(None, "created_at"),
)

# A revoked key keeps its row, so that revoking the last one does not reopen the service.
api_keys = sa.Table(
    "api_keys",
    metadata,
    _key("id", sa.Text),
    _required("digest", sa.Text, unique=True),
    sa.Column("name", sa.Text),
    _required("role", sa.Text),
    sa.Column("model", sa.Text),
    _required("created_at"),
    sa.Column("last_used_at", sa.BigInteger),
    sa.Column("revoked_at", sa.BigInteger),
)
