"""Keep each model's number of distinct words in its row."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "models", sa.Column("vocabulary", sa.BigInteger, nullable=False, server_default="0")
    )
    # A word's key has the kind 1 in its top four bits.
    op.execute(
        "UPDATE models SET vocabulary = (SELECT count(DISTINCT term) FROM term_counts "
        f"WHERE model_id = models.id AND term >= {1 << 60} AND term < {2 << 60})"
    )
