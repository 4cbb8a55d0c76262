"""Let a document have a set of labels, and tell merged labels from renamed ones."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column(
        "models", sa.Column("last_label_set_id", sa.Integer, nullable=False, server_default="0")
    )
    op.add_column("labels", sa.Column("merged_names", sa.JSON(none_as_null=True)))
    op.create_table(
        "label_sets",
        sa.Column("model_id", sa.Integer, nullable=False),
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("members", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("model_id", "id", name="pk_label_sets"),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="fk_label_sets_model_id", ondelete="CASCADE"
        ),
    )
    op.create_index(
        "ix_label_sets_model_id_members", "label_sets", ["model_id", "members"], unique=True
    )
