"""A build's own folder on disk."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tabfresh_builder.orders import BuildError


@contextmanager
def workspace() -> Iterator[Path]:
    try:
        with TemporaryDirectory(prefix="tabfresh-") as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise BuildError("The disk is full. Free some of it or, on Glue, choose a larger worker.") from error
        if error.filename:
            path = error.filename2 or error.filename
            raise BuildError(f"{path} cannot be used: {error.strerror}. Check the path and its permissions.") from error
        raise
