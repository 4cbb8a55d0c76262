"""The schema. Times are microseconds since 1970 in UTC."""

from typing import Any

import msgspec
import orjson
import sqlalchemy as sa

from service.bayes.methods.tuned import Fit
from service.bayes.text import Content
from service.model_settings import ModelSettings

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class ContentText(sa.TypeDecorator[Content]):
    """The text and then, if it has a format or fields, `EXTRAS_MARK` and those as JSON.

    PostgreSQL cannot store NUL, so that is escaped, also with the non-character U+FFFF.
    """

    EXTRAS_MARK = "\uffff2"
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Content | None, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        text = value.text.replace("\uffff", "\uffff1").replace("\0", "\uffff0")
        return (
            text
            if value.is_plain
            else text + self.EXTRAS_MARK + orjson.dumps(value.extras).decode()
        )

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Content | None:
        if value is None:
            return None
        escaped, _, extras = value.partition(self.EXTRAS_MARK)
        text = escaped.replace("\uffff0", "\0").replace("\uffff1", "\uffff")
        return Content(text, **orjson.loads(extras)) if extras else Content(text)


class StructJson(sa.TypeDecorator[msgspec.Struct]):
    """A struct as JSON. Fields that were added since it was stored load with their defaults."""

    impl = sa.JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, struct: type[msgspec.Struct]) -> None:
        super().__init__()
        self.struct = struct

    def process_bind_param(self, value: msgspec.Struct | None, dialect: sa.Dialect) -> Any:
        return msgspec.to_builtins(value)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> msgspec.Struct | None:
        return None if value is None else msgspec.convert(value, self.struct)


def _required(name: str, column_type: Any = sa.BigInteger, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, column_type, nullable=False, **options)


def _key(name: str, column_type: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, column_type, primary_key=True, autoincrement=False)


def _index_where_set(column: str) -> sa.Index:
    is_set = sa.text(f"{column} IS NOT NULL")
    return sa.Index(None, column, sqlite_where=is_set, postgresql_where=is_set)


def _model_id() -> sa.Column[int]:
    owner = sa.ForeignKey("models.id", ondelete="CASCADE")
    return sa.Column("model_id", sa.Integer, owner, primary_key=True, autoincrement=False)


models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _required("name", sa.Text, unique=True),
    _required("settings", StructJson(ModelSettings)),
    _required("term_rules", sa.Integer),
    _required("version", server_default="0"),
    # A random id for the current state. After a failover, a version number can be used twice.
    _required("stamp"),
    _required("last_label_id", sa.Integer, server_default="0"),
    _required("last_position", server_default="0"),
    # If set, the documents beyond this position are yet to be added to `term_counts`.
    sa.Column("backlog_after", sa.BigInteger),
    _required("review_items", server_default="0"),
    _required("bytes_changed", server_default="0"),
    # Tuning is due once `edits`, a running count of changed documents, reaches `tune_at`.
    _required("edits", server_default="0"),
    _required("tune_at", server_default="1"),
    _required("tuned_version", server_default="0"),
    _required("lease_ends_at", server_default="0"),
    # The distinct words in `term_counts`, kept so that no request has to count them.
    _required("vocabulary", server_default="0"),
    # A random id that backups carry. It tells a model from others that have had the same name.
    _required("uid", server_default="0"),
    # If set, the model is hidden: it is being built or deleted by the holder of that lease.
    sa.Column("staging_id", sa.BigInteger),
    # While `term_rules` is out of date: the position of the last document counted by today's rules.
    sa.Column("recounted_to", sa.BigInteger),
    # The tag of the encoder that the setting named when it was set.
    sa.Column("encoder_tag", sa.BigInteger),
    # If set, documents beyond this position may lack that encoder's vector, or have another's.
    sa.Column("encode_after", sa.BigInteger),
    # A copy of that setting, so that a query can follow it.
    sa.Column("base", sa.Text, index=True),
    _required("last_label_set_id", sa.Integer, server_default="0"),
    # Housekeeping looks for these every second.
    _index_where_set("backlog_after"),
    _index_where_set("encode_after"),
    sqlite_autoincrement=True,
)

# A lease on hidden models. It runs out if its process dies, and housekeeping then deletes them.
stagings = sa.Table("stagings", metadata, _key("id"), _required("expires_at"))

# Not in `models`, because every write rewrites that row.
tunings = sa.Table(
    "tunings",
    metadata,
    _model_id(),
    sa.Column("fit", StructJson(Fit)),
    _required("evaluation", sa.JSON),
)

labels = sa.Table(
    "labels",
    metadata,
    _model_id(),
    _key("id", sa.Integer),
    _required("name", sa.Text),
    sa.Column("former_names", sa.JSON(none_as_null=True)),
    _required("documents"),
    _required("words"),
    _required("size"),  # Each document's number of distinct terms, summed.
    _required("tuned_documents", server_default="0"),  # How many it had at the last tuning.
    sa.Column("merged_names", sa.JSON(none_as_null=True)),  # Former names of other labels.
)

# In a multi-label model, the other tables' `label_id` and `predicted_label_id` refer to these.
# Those of `term_counts` stay labels, with the id 0 for the sum over all documents.
label_sets = sa.Table(
    "label_sets",
    metadata,
    _model_id(),
    _key("id", sa.Integer),
    _required("members", sa.Text),  # Label ids, between spaces.
    sa.Index(None, "model_id", "members", unique=True),
)

# No foreign key, because PostgreSQL would check it for every row. The model's lock already stops
# writes to a model that is being deleted.
term_counts = sa.Table(
    "term_counts",
    metadata,
    _key("model_id", sa.Integer),
    _key("term"),
    _key("label_id", sa.Integer),
    _required("document_count", sa.Integer),
    _required("occurrence_count"),
    sa.Column("spelling", sa.Text),
    sqlite_with_rowid=False,
)

# In this table and the next the long columns come last, where SQLite can leave them unread.
documents = sa.Table(
    "documents",
    metadata,
    _model_id(),
    _key("id", sa.Text),
    _required("position"),
    _required("label_id", sa.Integer),
    sa.Column("source", sa.Text),
    _required("created_at"),
    _required("arrival", sa.Text),
    sa.Column("predicted_label_id", sa.Integer),
    _required("fingerprint"),
    _required("text", ContentText, key="content"),
    _required("terms", sa.LargeBinary),
    # When feedback gave it its label. Of a text's documents, the latest is the text's lesson.
    sa.Column("taught_at", sa.BigInteger),
    # Of its latest revision. The time is null where it is `created_at`.
    sa.Column("written_at", sa.BigInteger),
    sa.Column("import_id", sa.BigInteger),
    sa.Column("vector", sa.LargeBinary),
    sa.Index(None, "model_id", "position", unique=True),
    sa.Index(None, "model_id", "label_id", "position"),
    sa.Index(None, "model_id", "source", "position"),
    sa.Index(None, "model_id", "arrival", "created_at"),
    sa.Index(None, "model_id", "fingerprint", "label_id", "arrival", "position"),
    sa.Index(
        "ix_documents_taught",
        *("model_id", "fingerprint", "taught_at", "label_id"),
        sqlite_where=sa.text("taught_at IS NOT NULL"),
        postgresql_where=sa.text("taught_at IS NOT NULL"),
    ),
)

# The whole history of each document that has changed, by the document's position.
revisions = sa.Table(
    "revisions",
    metadata,
    _model_id(),
    _key("position"),
    _key("number", sa.Integer),
    _required("has_present_text", sa.Boolean),  # That text is only in `documents`.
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
    sa.Column("text", ContentText, key="content"),
    sa.Index(None, "model_id", "label_id"),
    sa.Index(None, "superseded_at", "model_id"),
)

imports = sa.Table(
    "imports",
    metadata,
    _model_id(),
    _key("id"),
    _required("file", sa.Text),
    _required("source", sa.Text),
    sa.Column("key_id", sa.Text),
    _required("status", sa.Text),
    *(_required(name) for name in ("created", "updated", "unchanged")),
)

# What Label Studio has deleted or cancelled lately, so that a late event cannot bring it back.
tombstones = sa.Table(
    "tombstones",
    metadata,
    _model_id(),
    _key("name", sa.Text),
    sa.Column("edited_at", sa.BigInteger),  # By Label Studio's clock. Null for a deletion.
    _required("created_at"),
    sa.Index(None, "created_at"),
)

# Both hold JSON, of the types in `service/traffic.py` and `service/word_mix.py`.
traffic_days = sa.Table(
    "traffic_days", metadata, _model_id(), _key("day", sa.Integer), _required("totals", sa.Text)
)
recent_traffic = sa.Table(
    "recent_traffic",
    metadata,
    _model_id(),
    _required("answers", sa.Text),
    _required("words", sa.Text),
)

review_items = sa.Table(
    "review_items",
    metadata,
    _model_id(),
    _key("id", sa.Text),
    _required("position"),
    # Any range of this random sort key is a random sample of the queue. A negative one is a
    # reviewer's lease.
    _required("lot", key="random_key"),
    sa.Column("source", sa.Text),
    _required("created_at"),
    _required("arrival", sa.Text),
    sa.Column("predicted_label_id", sa.Integer),
    _required("text", ContentText, key="content"),
    sa.Index(None, "model_id", "position", unique=True),
    sa.Index(None, "model_id", "random_key"),
    sa.Index(None, "created_at", "model_id"),
)

changes = sa.Table(
    "changes",
    metadata,
    _model_id(),
    _key("version"),
    _required("follows"),
    _required("stamp"),
    _required("bytes_before"),
    _required("created_at"),
    _required("entries", sa.LargeBinary),
    # Pairs of a fingerprint and the label id that it is now taught, or null if it no longer is.
    sa.Column("lessons", sa.JSON(none_as_null=True)),
    sa.Index(None, "created_at"),
)

# A revoked or expired key keeps its row, so that losing the last does not turn authentication off.
api_keys = sa.Table(
    "api_keys",
    metadata,
    _key("id", sa.Text),
    _required("digest", sa.Text, unique=True),
    sa.Column("name", sa.Text),
    _required("role", sa.Text),
    sa.Column("model", sa.Text),  # A name, or a prefix and then `*`.
    _required("created_at"),
    sa.Column("last_used_at", sa.BigInteger),
    sa.Column("revoked_at", sa.BigInteger),
    sa.Column("expires_at", sa.BigInteger),
)

sessions = sa.Table(
    "sessions",
    metadata,
    _key("digest", sa.Text),
    sa.Column("key_id", sa.Text),  # NULL stands for BAYESD_API_KEY.
    _required("expires_at"),
    sa.Index(None, "key_id", "expires_at"),
)
