"""A transaction's view of one library. Every query made through it stays inside that library."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, bindparam, func, select

from whosin.errors import NotFoundError
from whosin_server.library.storage.schema import libraries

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
        return [row for b in batches(values) for row in self.rows(table, table.c[column].in_(b))]

    def ids(self, table: Table, *where: Condition) -> list[str]:
        return list(self.connection.scalars(self.query(table, table.c.id).where(*where)))

    def count(self, table: Table, *where: Condition) -> int:
        return int(self.run(self.query(table, func.count()).where(*where))[0][0])

    def find(self, table: Table, **key: object) -> Record | None:
        return self.connection.execute(self.query(table).filter_by(**key)).first()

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
            self.connection.execute(table.insert(), listed)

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
        this = libraries.c.id == self.library_id
        changed = libraries.update().where(this).values(values).returning(libraries)
        self.library = self.connection.execute(changed).one()

    def delete(self, table: Table, *where: Condition) -> None:
        inside = table.c.library_id == self.library_id
        self.connection.execute(table.delete().where(inside, *where))

    def delete_among(self, table: Table, column: str, values: Iterable[str]) -> None:
        for batch in batches(values):
            self.delete(table, table.c[column].in_(batch))

    def delete_each(self, table: Table, keys: Sequence[Mapping[str, Any]]) -> None:
        if keys:
            inside = table.c.library_id == self.library_id
            matches = [table.c[column] == bindparam(column) for column in keys[0]]
            self.connection.execute(table.delete().where(inside, *matches), keys)
