"""Changing what Tableau records about a data source or workbook. Reserve each call first."""

import re
from collections.abc import Sequence
from typing import Literal
from xml.etree.ElementTree import Element

from tabfresh.models.content import Kind
from tabfresh.tableau.calls import Access, Calls, path_of


class Updates:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    def describe(
        self, kind: Kind, luid: str, description: str | None, certification: str | Literal[False] | None
    ) -> None:
        """None leaves a field out."""
        element: Element = Element(kind, {} if description is None else {"description": description})
        if certification is not None:
            element.set("isCertified", "false" if certification is False else "true")
            element.set("certificationNote", certification or "")
        self._update(kind, luid, element)

    def add_tags(self, kind: Kind, luid: str, labels: Sequence[str]) -> None:
        tags = Element("tags")
        # Tableau splits a label at spaces and commas, unless it is in quotes.
        tags.extend(Element("tag", label=f'"{label}"' if re.search(r"[\s,]", label) else label) for label in labels)
        access = Access("publish", f"tableau:{kind}_tags:update")
        self._calls.send("PUT", path_of(f"{kind}s", luid, "tags"), access, body=[tags])

    def remove_tag(self, kind: Kind, luid: str, label: str) -> None:
        access = Access("publish", f"tableau:{kind}_tags:delete")
        self._calls.send("DELETE", path_of(f"{kind}s", luid, "tags", label), access)

    def place(self, kind: Kind, luid: str, name: str | None, project_id: str | None) -> None:
        element: Element = Element(kind, {"name": name} if name else {})
        element.extend([Element("project", id=project_id)] if project_id else [])
        self._update(kind, luid, element)

    def delete(self, kind: Kind, luid: str) -> None:
        self._calls.send("DELETE", path_of(f"{kind}s", luid), Access("publish", f"tableau:{kind}s:delete"))

    def _update(self, kind: Kind, luid: str, element: Element) -> None:
        access = Access("publish", f"tableau:{kind}s:update")
        self._calls.send("PUT", path_of(f"{kind}s", luid), access, body=[element])
