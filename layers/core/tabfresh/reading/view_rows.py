"""Tableau's CSV of a view, as typed rows. A column's type depends on every row, so the file is read twice."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from tabfresh.aws.functions import FunctionFailed
from tabfresh.models.inputs import BadInput
from tabfresh.models.records import MOST_BYTES
from tabfresh.policy.display_text import Cell, Column, columns_of

DELIMITERS = ",;\t"  # it may follow the locale


@dataclass(frozen=True)
class ViewData:
    columns: list[Column]
    rows: Iterator[tuple[Cell, ...]]


def parsed(file: IO[bytes], max_rows: int, typed: bool) -> ViewData:
    csv.field_size_limit(MOST_BYTES)
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    try:
        delimiter = next((each for each in DELIMITERS if len(next(_lines(text, each, strict=False), [])) > 1), ",")
        names = next(_lines(text, delimiter), [])
        columns = columns_of(names, _rows(text, delimiter, max_rows))
    except (csv.Error, UnicodeDecodeError) as error:
        raise FunctionFailed(f"Tableau's reply is not whole CSV in UTF-8 ({error}). Try again.") from None
    columns = columns if typed else [Column(name, "text") for name in names]
    rows = _rows(text, delimiter, max_rows)
    return ViewData(
        columns, (tuple(column.parse(cell) for column, cell in zip(columns, row, strict=True)) for row in rows)
    )


def _lines(text: IO[str], delimiter: str, strict: bool = True) -> Iterator[list[str]]:
    text.seek(0)
    return csv.reader(text, delimiter=delimiter, strict=strict)


def _rows(text: IO[str], delimiter: str, max_rows: int) -> Iterator[list[str]]:
    lines = _lines(text, delimiter)
    width = len(next(lines, []))
    # In a single column, an empty line is a null.
    for number, row in enumerate((line or [""] for line in lines if line or width == 1), 1):
        if number > max_rows:
            raise BadInput(
                f"The view is past the limit of {max_rows:,} rows. Filter it, or raise max_rows (--max-rows)."
            )
        if len(row) != width:
            raise csv.Error(f"row {number} has {len(row)} cells, and the header {width}")
        yield row
