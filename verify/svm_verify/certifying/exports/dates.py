"""Rows with other dates and durations, written as those of X are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from svm_verify.certifying.raw_rows import RawRows

DAY = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{8}(?!\d)")
ORDERS = (("%Y", "%m", "%d"), ("%m", "%d", "%Y"), ("%d", "%m", "%Y"))
FORMS = ("%Y%m%d", *(mark.join(order) for order in ORDERS for mark in "-/."))
# Every day of four years, so that each holiday and a leap day are among them.
DAYS = np.arange(-730, 731)
LONGER = np.geomspace(1 / 100, 100, len(DAYS))


def with_other_dates(rows: RawRows, count: int) -> Iterator[RawRows]:
    """For each column of dates or durations: the first `count` rows, then rows with others.

    Where the day and the month could be either way round, both are tried.
    """
    for place in np.setdiff1d(np.arange(len(rows.column_types())), rows.measured()).tolist():
        cells = rows.cells(place)
        for others in _others(cells[:count]):
            yield rows.and_drawn(count, len(others)).with_column(place, cells[:count] + others)


def _others(cells: list[Any]) -> Iterator[list[Any]]:
    if durations := [cell for cell in cells if isinstance(cell, timedelta)]:
        longest = max(durations).total_seconds()
        with suppress(OverflowError):
            yield [timedelta(seconds=round(longest * times)) for times in LONGER]
    dated = [(cell, found[0]) for cell in cells if (found := DAY.match(str(cell)))]
    hours = DAYS % 24 * any(getattr(cell, "hour", 0) > 0 for cell, _ in dated)
    for form in FORMS if dated else ():
        with suppress(ValueError, OverflowError):  # They are not in this form.
            if all(datetime.strptime(day, form) for _, day in dated):
                steps = zip(DAYS.tolist(), hours.tolist(), strict=True)
                yield [_later(dated[0][0], *step, form) for step in steps]


def _later(cell: Any, days: int, hours: int, form: str) -> Any:
    found = DAY.match(str(cell))
    assert found
    if isinstance(cell, date):
        return cell + timedelta(days, hours=hours)
    if not isinstance(cell, str | int):
        return cell + days if hasattr(cell, "freq") else cell  # A pandas Period.
    day = (datetime.strptime(found[0], form) + timedelta(days)).strftime(form)
    time = re.sub(r"^([T ])\d\d(?=:[^AP]*$)", rf"\g<1>{days % 24:02}", str(cell)[found.end() :])
    return type(cell)(day + time)
