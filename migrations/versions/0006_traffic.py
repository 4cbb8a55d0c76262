"""Count what each model is asked and answers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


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


def upgrade() -> None:
    day = sa.Column("day", sa.Integer, nullable=False, autoincrement=False)
    _create("traffic_days", ["day"], day, sa.Column("totals", sa.Text, nullable=False))
    recent = (sa.Column(name, sa.Text, nullable=False) for name in ("answers", "words"))
    _create("recent_traffic", [], *recent)
