"""The local page for naming a library: Flask behind waitress, and a front end of plain modules in static/."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Callable
from contextlib import closing

import numpy  # noqa: F401  (now, or the first search for similar faces would wait for it)

from facestore import Catalog
from facestore.errors import InputError, MissingExtraError

try:
    import PIL  # noqa: F401
    import waitress

    from facestore.review.app import create_app
except ModuleNotFoundError as error:
    raise MissingExtraError("The review page", "review") from error

from facestore.review.background import Background

LOOPBACK = "127.0.0.1"
THREADS = 8  # a browser opens six connections, so pictures that are slow to cut never take every thread
LARGEST_REQUEST = 16_000_000  # bytes: the ids of two million faces


def serve(catalog: Catalog, port: int, announce: Callable[[str], None]) -> None:
    """Serve the page until Ctrl-C. Port 0 is any free one. `announce` is given the link once it works."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a queue of pictures is no cause for a warning
    with closing(Background(catalog.path)) as background:
        app = create_app(catalog, background, token)
        try:
            server = waitress.create_server(
                app, host=LOOPBACK, port=port, threads=THREADS, max_request_body_size=LARGEST_REQUEST
            )
        except OSError as error:
            raise InputError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from error
        with closing(server):
            if catalog.info().needs_regroup:
                background.regrouper.request()
            announce(f"http://{LOOPBACK}:{server.effective_port}/{token}/")
            server.run()
