"""Who may ask, and what a browser may do with the answer.

The token is the first part of every path. A cookie would not do: browsers send cookies to every port of a host, so any
other local server would be handed it. The check of the Host name defeats DNS rebinding. A write must be JSON, which no
other site can send without a permission that is never given, and must not say that it comes from elsewhere.
"""

from __future__ import annotations

import re
from hmac import compare_digest

from flask import Response, abort, request

LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE | re.ASCII)  # any port, for SSH tunnels
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none';"
        " form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",  # or faces would outlive `forget` in the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def admit(token: str) -> None:
    """Refuse the current request unless it comes from the page, opened by its link."""
    host = request.headers.get("Host", "")
    if not LOCAL_HOST.fullmatch(host):
        abort(403, "This page answers only to 127.0.0.1 and localhost.")
    if not compare_digest(request.path.split("/")[1].encode(), token.encode()):
        abort(403, "Open the link that `facestore review` printed. Each run has a new one.")
    if request.method not in ("GET", "HEAD"):
        origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
        if origin not in (None, f"http://{host}") or site not in (None, "same-origin"):
            abort(403, "Another site cannot write to this page.")
        if not request.is_json:
            abort(415, "A write must be JSON.")


def protect(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response
