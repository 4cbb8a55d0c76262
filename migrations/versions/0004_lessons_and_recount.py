"""Mark the documents that got feedback, and keep what refitting and recounting need to know.

The texts are counted again under term rules 2 after this, in steps that can be interrupted.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("models", sa.Column("recounted_to", sa.BigInteger))
    op.add_column(
        "labels", sa.Column("tuned_documents", sa.BigInteger, nullable=False, server_default="0")
    )
    op.add_column("changes", sa.Column("lessons", sa.JSON(none_as_null=True)))
    op.add_column("documents", sa.Column("taught_at", sa.BigInteger))
    op.execute("UPDATE documents SET taught_at = created_at WHERE arrival <> 'direct'")
    is_taught = sa.text("taught_at IS NOT NULL")
    op.create_index(
        "ix_documents_taught",
        "documents",
        ["model_id", "fingerprint", "taught_at", "label_id"],
        sqlite_where=is_taught,
        postgresql_where=is_taught,
    )
