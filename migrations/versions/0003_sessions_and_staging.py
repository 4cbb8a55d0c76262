"""Store the console's sessions, give each model a lasting identity, and let models be hidden."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("key_id", sa.Text),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_sessions"),
    )
    op.create_index("ix_sessions_key_id_expires_at", "sessions", ["key_id", "expires_at"])
    op.create_table(
        "stagings",
        sa.Column("id", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_stagings"),
    )
    op.add_column("models", sa.Column("uid", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("models", sa.Column("staging_id", sa.BigInteger))
    # A stamp is already a random number, on both databases.
    op.execute("UPDATE models SET uid = stamp")
