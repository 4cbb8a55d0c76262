"""Keep each model's number of distinct words, and give the review queue's sort key a plain name."""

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
    op.drop_index("ix_review_items_model_id_lot", "review_items")
    op.alter_column("review_items", "lot", new_column_name="random_key")
    op.create_index(
        "ix_review_items_model_id_random_key", "review_items", ["model_id", "random_key"]
    )
