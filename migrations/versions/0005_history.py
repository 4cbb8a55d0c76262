"""Give documents a history, and record imports and Label Studio's deletions."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _create(table: str, key: list[str], *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        sa.Column("model_id", sa.Integer, nullable=False, autoincrement=False),
        *columns,
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name=f"fk_{table}_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", *key, name=f"pk_{table}"),
    )


def _required(name: str, column_type: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, column_type, nullable=False, autoincrement=False)


def upgrade() -> None:
    op.add_column("documents", sa.Column("written_at", sa.BigInteger))
    op.add_column("documents", sa.Column("import_id", sa.BigInteger))
    _create(
        "revisions",
        ["position", "number"],
        _required("position"),
        _required("number", sa.Integer),
        _required("has_present_text", sa.Boolean),
        sa.Column("superseded_at", sa.BigInteger),
        _required("written_at"),
        _required("label_id", sa.Integer),
        sa.Column("source", sa.Text),
        sa.Column("import_id", sa.BigInteger),
        _required("teaches", sa.Boolean),
        sa.Column("created_at", sa.BigInteger),
        _required("repeats_text", sa.Boolean),
        sa.Column("text_source", sa.Text),
        _required("arrival", sa.Text),
        sa.Column("predicted_label_id", sa.Integer),
        sa.Column("text", sa.Text),
    )
    op.create_index("ix_revisions_model_id_label_id", "revisions", ["model_id", "label_id"])
    op.create_index(
        "ix_revisions_superseded_at_model_id", "revisions", ["superseded_at", "model_id"]
    )
    _create(
        "imports",
        ["id"],
        _required("id"),
        _required("file", sa.Text),
        _required("source", sa.Text),
        sa.Column("key_id", sa.Text),
        _required("status", sa.Text),
        *(_required(name) for name in ("created", "updated", "unchanged")),
    )
    _create(
        "tombstones",
        ["name"],
        _required("name", sa.Text),
        sa.Column("edited_at", sa.BigInteger),
        _required("created_at"),
    )
    op.create_index("ix_tombstones_created_at", "tombstones", ["created_at"])
