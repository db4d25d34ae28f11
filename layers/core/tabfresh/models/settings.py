"""What the template tells every function."""

import os
from typing import Self

from pydantic import BaseModel


class Settings(BaseModel, frozen=True):
    stack: str
    table: str
    bucket: str
    topic_arn: str
    key_arn: str
    secret: str
    state_machine_arn: str
    # Only the functions know these. The rest are also the stack's outputs.
    server: str = ""
    site: str = ""
    allow_edits: bool = False
    source_buckets: str = ""
    queue_arn: str = ""
    dead_letter_arn: str = ""

    @classmethod
    def from_environment(cls) -> Self:
        return cls.model_validate({name: os.environ[f"TABFRESH_{name.upper()}"] for name in cls.model_fields})
