"""Let a model start from a base, and find the few busy models among thousands."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("models", sa.Column("base", sa.Text))
    op.create_index("ix_models_base", "models", ["base"])
    for column in ("backlog_after", "encode_after"):
        is_set = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"ix_models_{column}", "models", [column], sqlite_where=is_set, postgresql_where=is_set
        )
