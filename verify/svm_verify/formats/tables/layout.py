"""How a training table's columns became features, so that other rows can be read the same way."""

from dataclasses import dataclass

from svm_verify.core.errors import InputError
from svm_verify.core.findings import first_few
from svm_verify.formats.tables.table import Table, TableColumn


@dataclass(frozen=True)
class Layout:
    """The features are the `numeric` columns, then a 0/1 for each word of each of `categories`.

    `columns` are all but the row names, and `decimal` is the mark that the numbers showed.
    """

    columns: list[TableColumn]
    label: TableColumn | None
    numeric: list[TableColumn]
    categories: dict[TableColumn, list[str]]
    decimal: str | None

    @property
    def features(self) -> list[TableColumn]:
        return sorted([*self.numeric, *self.categories])

    @property
    def names(self) -> list[str]:
        """The names of the features' columns, or none if the table had no header."""
        return [column.name for column in self.features if column.name]

    def find_in(self, table: Table) -> dict[TableColumn, TableColumn]:
        """Each feature's column in another table: by name if both have names, else by place."""
        own = [column for column in table.columns if column not in table.row_names]
        unlabelled = [column for column in self.columns if column != self.label]
        by_name = table.has_header and bool(self.names)
        for theirs in (own, table.columns):
            for ours in (self.columns, unlabelled, self.features):
                if len(ours) == len(theirs) and (not by_name or _names(ours) == _names(theirs)):
                    return dict(zip(ours, theirs, strict=True))
        if by_name:
            return self._by_name(table)
        raise InputError(
            f"it has {len(own)} column(s), but the training data has {len(self.columns)}, of "
            f"which {len(self.features)} are features: give the same columns, with or without "
            "the label"
        )

    def _by_name(self, table: Table) -> dict[TableColumn, TableColumn]:
        found = {column: table.named(column.name) for column in self.features}
        if lacking := [column.name or str(column) for column in found if not found[column]]:
            raise InputError(f"it lacks features of the training data: {first_few(lacking, 3)}")
        known = {match for column in self.columns for match in table.named(column.name)}
        known.update(table.row_names)
        if unknown := [str(c) for c in table.columns if c not in known]:
            raise InputError(f"it has what the training data lacks: {first_few(unknown, 3)}")
        matches = [match for some in found.values() for match in some]
        if not len(found) == len(matches) == len(set(matches)):
            raise InputError("a column's name occurs twice: put them in the training data's order")
        return dict(zip(found, matches, strict=True))


def _names(columns: list[TableColumn]) -> list[str]:
    return [column.name for column in columns]
