"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "models",
        _required("id", sa.Integer),
        _required("name", sa.Text),
        _required("settings", sa.JSON),
        _required("term_rules", sa.Integer),
        _required("version", server_default="0"),
        _required("stamp"),
        _required("last_label_id", sa.Integer, server_default="0"),
        _required("last_position", server_default="0"),
        sa.Column("backlog_after", sa.BigInteger),
        _required("review_items", server_default="0"),
        _required("bytes_changed", server_default="0"),
        _required("edits", server_default="0"),
        _required("tune_at", server_default="1"),
        _required("tuned_version", server_default="0"),
        _required("lease_ends_at", server_default="0"),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
        sa.UniqueConstraint("name", name="uq_models_name"),
        sqlite_autoincrement=True,
    )
    _create_owned(
        "tunings",
        [],
        sa.Column("fit", sa.JSON),
        _required("evaluation", sa.JSON),
    )
    _create_owned(
        "labels",
        ["id"],
        _required("id", sa.Integer),
        _required("name", sa.Text),
        sa.Column("former_names", sa.JSON),
        _required("documents"),
        _required("words"),
        _required("size"),
    )
    op.create_table(
        "term_counts",
        _required("model_id", sa.Integer),
        _required("term"),
        _required("label_id", sa.Integer),
        _required("document_count", sa.Integer),
        _required("occurrence_count"),
        sa.Column("spelling", sa.Text),
        sa.PrimaryKeyConstraint("model_id", "term", "label_id", name="pk_term_counts"),
        sqlite_with_rowid=False,
    )
    _create_owned(
        "documents",
        ["id"],
        _required("id", sa.Text),
        _required("position"),
        _required("label_id", sa.Integer),
        sa.Column("source", sa.Text),
        _required("created_at"),
        _required("arrival", sa.Text),
        sa.Column("predicted_label_id", sa.Integer),
        _required("fingerprint"),
        _required("text", sa.Text),
        _required("terms", sa.LargeBinary),
    )
    _index("documents", "model_id", "position", unique=True)
    _index("documents", "model_id", "label_id", "position")
    _index("documents", "model_id", "source", "position")
    _index("documents", "model_id", "arrival", "created_at")
    _index("documents", "model_id", "fingerprint", "label_id", "arrival", "position")
    _create_owned(
        "review_items",
        ["id"],
        _required("id", sa.Text),
        _required("position"),
        _required("lot"),
        sa.Column("source", sa.Text),
        _required("created_at"),
        _required("arrival", sa.Text),
        sa.Column("predicted_label_id", sa.Integer),
        _required("text", sa.Text),
    )
    _index("review_items", "model_id", "position", unique=True)
    _index("review_items", "model_id", "lot")
    _index("review_items", "created_at", "model_id")
    _create_owned(
        "changes",
        ["version"],
        _required("version"),
        _required("follows"),
        _required("stamp"),
        _required("bytes_before"),
        _required("created_at"),
        _required("entries", sa.LargeBinary),
    )
    _index("changes", "created_at")
    op.create_table(
        "api_keys",
        _required("id", sa.Text),
        _required("digest", sa.Text),
        sa.Column("name", sa.Text),
        _required("role", sa.Text),
        sa.Column("model", sa.Text),
        _required("created_at"),
        sa.Column("last_used_at", sa.BigInteger),
        sa.Column("revoked_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("id", name="pk_api_keys"),
        sa.UniqueConstraint("digest", name="uq_api_keys_digest"),
    )


def _required(name: str, column_type: Any = sa.BigInteger, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, column_type, nullable=False, **options)


def _create_owned(table: str, key: list[str], *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        _required("model_id", sa.Integer, autoincrement=False),
        *columns,
        sa.PrimaryKeyConstraint("model_id", *key, name=f"pk_{table}"),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name=f"fk_{table}_model_id", ondelete="CASCADE"
        ),
    )


def _index(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns), unique=unique)
