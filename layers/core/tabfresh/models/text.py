"""Comparing names as people type them."""

import unicodedata
from fnmatch import fnmatchcase


def normal(text: str) -> str:
    """An accent may be typed as one character or as two."""
    return unicodedata.normalize("NFC", text)


def matches(pattern: str, text: str) -> bool:
    """A star stands for anything, and no other sign is special."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))
