"""Many rows or values in few statements, each database in the way it is fastest.

Fewer statements also release the GIL less often, and getting it back is slow in a busy worker.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from service.bayes.compiled import Records
from service.store.schema import ContentText

type Values = Sequence[Any] | Records

_POSTGRES_ROWS = 20_000
_SQLITE_ROWS = 512


def insert(
    connection: sa.Connection,
    table: sa.Table,
    model_id: int,
    columns: Mapping[str, Values],
    on_conflict: str = "",
) -> None:
    """Insert rows of one model, given column by column."""
    values = [
        [kind.process_bind_param(value, connection.dialect) for value in column]
        if isinstance(kind := table.c[key].type, ContentText)
        else column
        for key, column in columns.items()
    ]
    into = f"INSERT INTO {table.name} (model_id, {', '.join(table.c[key].name for key in columns)})"
    if connection.dialect.name == "sqlite":
        _insert_as_values(connection, into, on_conflict, model_id, values)
    else:
        types = [table.c[key].type.compile(connection.dialect) for key in columns]
        _insert_as_arrays(connection, into, on_conflict, model_id, values, types)


def among(column: sa.ColumnElement[Any], parameter: str) -> sa.ColumnElement[bool]:
    """`column IN` any number of values, bound as one parameter that `listed` makes."""
    return _Among(column, sa.bindparam(parameter, type_=sa.Text)).as_comparison(1, 2)


def listed(values: Values) -> str:
    if isinstance(values, np.ndarray):
        values = np.ascontiguousarray(values)
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY).decode()


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _compile_among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    kind = "text" if isinstance(element.clauses.clauses[0].type, sa.Text) else "bigint"
    return f"{column} = ANY(ARRAY(SELECT json_array_elements_text({values}::json)::{kind}))"


def _insert_as_values(
    connection: sa.Connection, into: str, on_conflict: str, model_id: int, values: list[Values]
) -> None:
    cursor = connection.connection.cursor()
    start, width = 0, len(values)
    while left := len(values[0]) - start:
        # Only powers of two, so that the few distinct statements fit the driver's cache.
        rows = min(1 << (left.bit_length() - 1), _SQLITE_ROWS)
        parameters: list[Any] = [model_id] * (1 + rows * width)
        for index, column in enumerate(values):
            piece = column[start : start + rows]
            parameters[1 + index :: width] = (
                piece.tolist() if isinstance(piece, np.ndarray) else piece
            )
        cursor.execute(_values_statement(into, on_conflict, rows, width), parameters)
        start += rows


@cache
def _values_statement(into: str, on_conflict: str, rows: int, width: int) -> str:
    row = f"({', '.join('?' * width)})"
    return f"{into} SELECT ?, * FROM (VALUES {', '.join([row] * rows)}) WHERE true {on_conflict}"


def _insert_as_arrays(
    connection: sa.Connection,
    into: str,
    on_conflict: str,
    model_id: int,
    values: list[Values],
    types: list[str],
) -> None:
    # Lists are sent in binary. NumPy arrays are quicker to send as the text of an array literal.
    arrays = ", ".join(
        f"%{'t' if isinstance(column, np.ndarray) else 'b'}::{kind}[]"
        for column, kind in zip(values, types, strict=True)
    )
    statement = f"{into} SELECT %s, * FROM unnest({arrays}) {on_conflict}"
    for start in range(0, len(values[0]), _POSTGRES_ROWS):
        pieces = (column[start : start + _POSTGRES_ROWS] for column in values)
        parameters = (
            f"{{{listed(piece)[1:-1]}}}" if isinstance(piece, np.ndarray) else list(piece)
            for piece in pieces
        )
        connection.exec_driver_sql(statement, (model_id, *parameters))
