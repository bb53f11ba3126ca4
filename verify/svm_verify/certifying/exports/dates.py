"""Rows on other dates, written as those of X are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from svm_verify.certifying.raw_rows import SEGMENTS, RawRows

DAY = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{8}(?!\d)")
ORDERS = (("%Y", "%m", "%d"), ("%m", "%d", "%Y"), ("%d", "%m", "%Y"))
FORMS = ("%Y%m%d", *(mark.join(order) for order in ORDERS for mark in "-/."))
YEAR = 366


def with_other_dates(rows: RawRows, count: int) -> Iterator[RawRows]:
    """For each column of dates: the first `count` rows, then rows up to a year before or after.

    Where the day and the month could be either way round, both are tried.
    """
    asked = rows.and_drawn(count, SEGMENTS)
    days, hours = np.random.default_rng(0).integers([-YEAR, 0], [YEAR, 24], (SEGMENTS, 2)).T
    for place in np.setdiff1d(np.arange(len(rows.column_types())), rows.measured()).tolist():
        cells = asked.cells(place)
        has_times = any(getattr(cell, "hour", 0) > 0 for cell in cells)
        steps = list(zip(cells[count:], days.tolist(), (hours * has_times).tolist(), strict=True))
        written = [found[0] for cell in cells if (found := DAY.match(str(cell)))]
        for form in FORMS if written else ():
            with suppress(ValueError, OverflowError):  # They are not in this form.
                if all(datetime.strptime(day, form) for day in written):
                    yield asked.with_column(
                        place, cells[:count] + [_later(*s, form) for s in steps]
                    )


def _later(cell: Any, days: int, hours: int, form: str) -> Any:
    if not (found := DAY.match(str(cell))):
        return cell
    if isinstance(cell, date):
        return cell + timedelta(days, hours=hours)
    if not isinstance(cell, str | int):
        return cell + days if hasattr(cell, "freq") else cell  # A pandas Period.
    day = (datetime.strptime(found[0], form) + timedelta(days)).strftime(form)
    time = re.sub(r"^([T ])\d\d(?=:[^AP]*$)", rf"\g<1>{days % 24:02}", str(cell)[found.end() :])
    return type(cell)(day + time)
