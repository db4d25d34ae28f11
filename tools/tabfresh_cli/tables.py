"""Rows on standard output: as a table, CSV or JSON Lines."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from enum import StrEnum

from tabfresh_cli.rendering import print_rows

FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")  # Excel takes the full-width signs too


class Form(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"


def distinct(names: Sequence[str]) -> list[str]:
    """Two columns of one name would become one key."""
    found: list[str] = []
    for number, name in enumerate(names, 1):
        while name in found:
            name = f"{name}_{number}"
        found.append(name)
    return found


def print_table(names: Sequence[str], rows: Iterable[Sequence[object]], form: Form) -> int:
    """Returns how many rows there were. Only a table holds them all at once."""
    keys, count = distinct(names), 0
    if form is Form.TABLE:
        print_rows(listed := [dict(zip(keys, row, strict=True)) for row in rows])
        return len(listed)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    # Every line break in a cell is quoted only if the writer's own line ending has both characters.
    writer = csv.writer(sys.stdout, lineterminator="\r\n")
    if form is Form.CSV and names:
        writer.writerow(map(_in_csv, names))
    for row in rows:
        count += 1
        if form is Form.CSV:
            writer.writerow(map(_in_csv, row))
        else:
            print(
                "{" + ", ".join(f"{_in_json(key)}: {_in_json(cell)}" for key, cell in zip(keys, row, strict=True)) + "}"
            )
    return count


def _in_json(value: object) -> str:
    if isinstance(value, Decimal):  # with all its digits
        return f"{value:f}"
    return json.dumps(value.isoformat() if isinstance(value, date) else value, ensure_ascii=False)


def _in_csv(value: object) -> str:
    if isinstance(value, str):
        is_formula = value.startswith(FORMULA_STARTS) or value.lstrip().startswith(FORMULA_STARTS)
        return f"'{value}" if is_formula else value
    return "" if value is None else value.isoformat() if isinstance(value, date) else _in_json(value)
