"""The `publish` and `workbooks` lists of a request."""

import json
import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, StrictStr, model_validator

from tabfresh.models.inputs import Count, Input, Name, Tag, Text
from tabfresh_builder.orders import Csv, Format, Scalar, Shape

Mode = Literal["replace", "append", "upsert"]
WorkerType = Literal["G.1X", "G.2X", "G.4X", "G.8X"]
S3 = "s3://"


def _plain(value: object) -> object:
    if isinstance(value, date):  # YAML reads 2026-01-31 as one
        return value.isoformat()
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        raise ValueError("must be a finite number, or null") from None
    if not isinstance(value, Scalar):
        raise ValueError("must be text, a number, true or false")
    return value


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _location(text: str) -> str:
    """Spark and Hadoop write s3a:// for the same place."""
    text = re.sub(r"(?i)^s3[an]?://", S3, text.strip())
    if "://" in text and not re.match(rf"{S3}[a-z0-9][a-z0-9._-]+(/|$)", text):
        raise ValueError('must be like "s3://bucket/folder/", or a local file or folder')
    return text


Value = Annotated[StrictBool | StrictInt | float | StrictStr, BeforeValidator(_plain)]
Cell = Annotated[Scalar, BeforeValidator(_plain)]
Location = Annotated[str, Field(pattern=r"\S", max_length=1100), AfterValidator(_location)]
Columns = Annotated[list[str], BeforeValidator(_listed)]


class CsvOptions(Input):
    delimiter: Annotated[str, Field(min_length=1, max_length=4)] | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    encoding: Literal["utf-8", "utf-16", "latin-1"] = "utf-8"
    header_line: Count | None = None


class Workers(Input):
    type: WorkerType | None = None
    count: Annotated[Count, Field(ge=2, le=299)] | None = None


class Described(Input):
    description: Annotated[Text, Field(max_length=2000)] | None = None
    tags: list[Tag] = []
    overwrite: bool = False  # also an item that tabfresh would otherwise leave alone


class Publish(Described):
    datasource: Name
    source: Location | None = None
    sql: Annotated[str, Field(pattern=r"\S")] | None = None
    rows: list[dict[str, Cell]] | None = None
    catalog: Literal[True] | str | None = None
    parameters: dict[str, Any] = {}
    tables: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], Location] = {}
    mode: Mode = "replace"
    key: Columns = []
    allow_empty: bool = False
    certified: StrictBool | Annotated[Text, Field(max_length=2000)] | None = None
    format: Format | None = None
    csv: CsvOptions = CsvOptions()
    types: dict[str, str] = {}
    exclude: Columns = []
    workers: Workers = Workers()

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        self.one_of("source", "sql", "rows", "catalog")
        if (self.parameters or self.tables) and not self.sql:
            raise ValueError('"parameters" and "tables" go with "sql" only')
        if bool(self.key) != (self.mode == "upsert"):
            raise ValueError('"mode": "upsert" and "key", the columns that identify a row, go together')
        for name, value in self.parameters.items():
            self.parameters[name] = [_plain(each) for each in value] if isinstance(value, list) else _plain(value)
        return self

    @property
    def shape(self) -> Shape:
        return Shape(self.format, Csv(**self.csv.model_dump()), self.types, tuple(self.exclude), tuple(self.key))

    @property
    def locations(self) -> list[str]:
        return [self.source] if self.source else list(self.tables.values())


class Workbook(Described):
    workbook: Name
    template: Name
    datasources: dict[str, Name] = {}
    parameters: dict[str, Value] = {}
    view: str | None = None
    filters: dict[str, Annotated[list[Value], Field(min_length=1), BeforeValidator(_listed)]] = {}

    @property
    def locations(self) -> list[str]:
        """Any other template is a workbook in Tableau."""
        template = self.template
        is_file = isinstance(template, str) and (template.startswith(S3) or re.search(r"(?i)\.twbx?$", template))
        return [str(template)] if is_file else []
