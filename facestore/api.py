"""The public object, which joins the catalog to the engine, to files and to photographs."""

from __future__ import annotations

import os

from facestore.catalog.file.connection import BUSY_TIMEOUT
from facestore.jobs.regroup import Regrouping
from facestore.jobs.scan import Scanning
from facestore.jobs.tables import Exchange


class Catalog(Scanning, Regrouping, Exchange):
    """An open catalog file. Use it in a `with` block, or call `close`."""


def open(path: str | os.PathLike[str], create: bool = False, timeout: float = BUSY_TIMEOUT) -> Catalog:
    """Open a catalog. A missing file is an error unless `create` is true.

    `timeout` is how many seconds a call waits for other programs that hold the file.
    """
    return Catalog(path, create, timeout)
