"""A transaction's view of one library. Every query made through it stays inside that library."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Delete,
    Insert,
    Row,
    Select,
    Table,
    bindparam,
    func,
    select,
)

from whosin.errors import NotFoundError
from whosin_server.library.db.schema import libraries
from whosin_server.library.db.viewer import current_viewer

Record = Row[*tuple[Any, ...]]
Query = Select[*tuple[Any, ...]]
Condition = ColumnElement[bool]

_T = TypeVar("_T")
_MAX_PARAMETERS = 10_000


def batches(items: Iterable[_T], size: int = _MAX_PARAMETERS) -> Iterator[list[_T]]:
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


class Scope:
    def __init__(self, connection: Connection, library: Record) -> None:
        self.connection = connection
        self.library = library
        self.library_id: str = library.id
        self.revision: int = library.revision
        self.viewer = current_viewer.get()
        """It limits no query by itself: answers are made from what `store.visibility` lists."""
        self.has_erased = False
        """Set by whoever removes face data, so that its traces are purged after the commit."""

    def query(self, table: Table, *columns: ColumnElement[Any]) -> Query:
        chosen = select(*columns).select_from(table) if columns else select(table)
        return chosen.where(table.c.library_id == self.library_id)

    def run(self, query: Query) -> Sequence[Record]:
        return self.connection.execute(query).all()

    def rows(self, table: Table, *where: Condition) -> Sequence[Record]:
        return self.run(self.query(table).where(*where))

    def rows_among(self, table: Table, column: str, values: Iterable[str]) -> list[Record]:
        query, execute = _among(table, column), self.connection.execute
        inside = {"library_id": self.library_id}
        return [row for b in batches(values) for row in execute(query, {**inside, column: b})]

    def ids(self, table: Table, *where: Condition) -> list[str]:
        return list(self.connection.scalars(self.query(table, table.c.id).where(*where)))

    def count(self, table: Table, *where: Condition) -> int:
        return int(self.run(self.query(table, func.count()).where(*where))[0][0])

    def find(self, table: Table, **key: object) -> Record | None:
        key["library_id"] = self.library_id
        return self.connection.execute(select_by(table, *key), key).first()

    def get(self, table: Table, noun: str, wanted_id: str) -> Record:
        row = self.find(table, id=wanted_id)
        if row is None:
            raise self.not_found(noun, wanted_id)
        return row

    def not_found(self, noun: str, wanted_id: str) -> NotFoundError:
        return NotFoundError(
            f"library {self.library_id!r} has no {noun} {wanted_id!r}",
            reason=f"{noun.upper()}_NOT_FOUND",
        )

    def insert(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        if listed := [{**row, "library_id": self.library_id} for row in rows]:
            self.connection.execute(_insert(table), listed)

    def update(self, table: Table, *where: Condition, **values: object) -> None:
        inside = table.c.library_id == self.library_id
        self.connection.execute(table.update().where(inside, *where).values(values))

    def update_each(self, table: Table, values_by_id: Mapping[str, Mapping[str, Any]]) -> None:
        if values_by_id:
            inside = table.c.library_id == self.library_id
            self.connection.execute(
                table.update().where(inside, table.c.id == bindparam("row_id")),
                [{**values, "row_id": row_id} for row_id, values in values_by_id.items()],
            )

    def update_library(self, **values: object) -> None:
        self.library = self.connection.execute(
            _UPDATE_LIBRARY, {**values, "this": self.library_id}
        ).one()

    def delete(self, table: Table, *where: Condition) -> None:
        inside = table.c.library_id == self.library_id
        self.connection.execute(table.delete().where(inside, *where))

    def delete_among(self, table: Table, column: str, values: Iterable[str]) -> None:
        for batch in batches(values):
            self.delete(table, table.c[column].in_(batch))

    def delete_each(self, table: Table, keys: Sequence[Mapping[str, Any]]) -> None:
        if listed := [{**key, "library_id": self.library_id} for key in keys]:
            self.connection.execute(_delete_by(table, *listed[0]), listed)


# Building a statement takes longer than SQLite takes to run it, so the common ones are built once.

_UPDATE_LIBRARY = libraries.update().where(libraries.c.id == bindparam("this")).returning(libraries)


@cache
def select_by(table: Table, *columns: str) -> Query:
    return select(table).where(*_bound(table, columns))


@cache
def _among(table: Table, column: str) -> Query:
    is_among = table.c[column].in_(bindparam(column, expanding=True))
    return select_by(table, "library_id").where(is_among)


@cache
def _insert(table: Table) -> Insert:
    return table.insert()


@cache
def _delete_by(table: Table, *columns: str) -> Delete:
    return table.delete().where(*_bound(table, columns))


def _bound(table: Table, columns: Iterable[str]) -> list[Condition]:
    return [table.c[column] == bindparam(column) for column in columns]
