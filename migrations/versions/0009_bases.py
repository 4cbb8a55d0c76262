"""Let a model start from a base."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("models", sa.Column("base", sa.Text))
    op.create_index("ix_models_base", "models", ["base"])
