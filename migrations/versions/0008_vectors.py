"""Keep each document's vector from the model's encoder."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("documents", sa.Column("vector", sa.LargeBinary))
    op.add_column("models", sa.Column("encoder_tag", sa.BigInteger))
    op.add_column("models", sa.Column("encode_after", sa.BigInteger))
