"""The page's addresses, and the one place where errors become responses."""

from __future__ import annotations

import mimetypes
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar

from flask import Blueprint, Flask, Response, request
from werkzeug.exceptions import HTTPException

from facestore import BusyError, Catalog, CatalogError, ConflictError, FacestoreError, InputError, NotFoundError
from facestore.review import guards, questions, views
from facestore.review.actions import Actions, StaleError
from facestore.review.background import Background
from facestore.review.pictures import Pictures
from facestore.review.visits import Visits

Value = TypeVar("Value")
STATUSES = {NotFoundError: 404, ConflictError: 409, CatalogError: 503}
TUNED_UNASKED = 10_000  # faces, up to which the tune table's seven full regroups take seconds

mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which browsers will not run


def create_app(catalog: Catalog, background: Background, token: str) -> Flask:
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.before_request(partial(guards.admit, token))
    app.after_request(guards.protect)
    app.register_error_handler(FacestoreError, _refusal)
    app.register_error_handler(HTTPException, _http_refusal)
    app.add_url_rule(f"/{token}/", "index", lambda: app.send_static_file("index.html"))
    visits = Visits(catalog.path)
    reads = _view_routes(catalog, visits), _engine_routes(catalog, background, visits)
    for routes in *reads, _write_routes(catalog, background):
        app.register_blueprint(routes, url_prefix=f"/{token}/api")
    app.register_blueprint(_picture_routes(catalog), url_prefix=f"/{token}")
    return app


def _view_routes(catalog: Catalog, visits: Visits) -> Blueprint:
    routes = Blueprint("views", __name__)

    def at_one_moment(view: Callable[..., views.Json]) -> Callable[..., views.Json]:
        """So that no stamp is newer than what is shown with it."""

        @wraps(view)
        def read(**arguments: int) -> views.Json:
            with catalog.review.reading():
                return view(**arguments)

        return read

    @routes.get("/overview")
    def overview() -> views.Json:
        return views.overview(catalog)

    @routes.get("/news")
    def news() -> views.Json:
        return views.news(catalog, visits.last)

    @routes.get("/people")
    def people() -> views.Json:
        return views.people(catalog, request.args.get("search"), "hidden" in request.args, _offset())

    @routes.get("/clusters")
    def clusters() -> views.Json:
        return views.unnamed_clusters(catalog, "ignored" in request.args, _offset())

    @routes.get("/person/<int:person_id>")
    @at_one_moment
    def person(person_id: int) -> views.Json:
        return views.person(catalog, person_id)

    @routes.get("/person/<int:person_id>/photographs")
    def photographs(person_id: int) -> views.Json:
        return views.photographs(catalog, person_id, _offset())

    @routes.get("/cluster/<int:cluster_id>")
    @at_one_moment
    def cluster(cluster_id: int) -> views.Json:
        return views.cluster(catalog, cluster_id)

    @routes.get("/faces")
    @at_one_moment
    def faces() -> views.Json:
        status, order = request.args.get("status"), request.args.get("order", "best")
        if status == "new":
            return views.new_faces(catalog, visits.last, _given("person", int), _offset())
        return views.faces(catalog, _given("person", int), _given("cluster", int), status, order, _offset())

    @routes.get("/face/<int:face_id>")
    @at_one_moment
    def face(face_id: int) -> views.Json:
        return views.face(catalog, face_id)

    @routes.get("/face/<int:face_id>/similar")
    def similar(face_id: int) -> views.Json:
        return views.similar(catalog, face_id)

    @routes.post("/question")  # it only reads, but the list of skipped questions may be too long for an address
    @at_one_moment
    def question() -> views.Json:
        return questions.next_question(catalog, _body().get("skipped", []))

    @routes.get("/history")
    def history() -> views.Json:
        return {"ids": catalog.review.standing(_given("since", int) or 0)}

    @routes.get("/settings")
    def settings() -> views.Json:
        return views.settings(catalog)

    return routes


def _engine_routes(catalog: Catalog, background: Background, visits: Visits) -> Blueprint:
    """The routes for work in the background. Each answers at once. The page asks again until the work is done."""
    routes = Blueprint("engine", __name__)

    @routes.get("/status")
    def status() -> views.Json:
        work = background.regrouper.status()  # first, so that a regroup that has ended is in the state
        state, latest = catalog.review.state(), next(map(dict, catalog.history(limit=1)), None)
        if "seen" in request.args:
            visits.attend((state.face_id or 0, state.regroup_id or 0))
        if state.due:
            background.regrouper.notice(state.revision)
        return {**work, **dict(state), "latest": latest}

    @routes.post("/regroup")
    def regroup() -> views.Json:
        background.regrouper.request(quick=False, min_probability=_body().get("min_probability"))
        return {}

    @routes.get("/tune")
    def tune() -> views.Json:
        revision = catalog.review.state().revision  # a regroup changes nothing that a tune reads
        wanted = "asked" in request.args or catalog.review.count_faces() <= TUNED_UNASKED
        if not wanted and not background.tuner.has(revision):
            return {"unasked": True}
        done, rows = background.tuner.ask(revision)
        return {"rows": rows} if done else {"waiting": background.tuner.phase}

    @routes.get("/split")
    def split() -> views.Json:
        whose = {"person": _given("person", int), "cluster": _given("cluster", int)}
        probability = _given("probability", float)
        done, proposal = background.splitter.ask(catalog.review.version(), **whose, min_probability=probability)
        return views.split(catalog, proposal) if done else {"waiting": background.splitter.phase}

    return routes


def _write_routes(catalog: Catalog, background: Background) -> Blueprint:
    routes, actions = Blueprint("writes", __name__), Actions(catalog)

    @routes.post("/do/<action>")
    def do(action: str) -> views.Json:
        decision = actions.do(action, _body())
        if decision.history_id is not None:
            background.regrouper.request()
        return {"message": str(decision), "person_id": decision.person_id, "history_id": decision.history_id}

    return routes


def _picture_routes(catalog: Catalog) -> Blueprint:
    routes, pictures = Blueprint("pictures", __name__), Pictures(catalog)

    @routes.get("/crop/<int:face_id>")
    def crop(face_id: int) -> Response:
        return Response(pictures.crop(face_id), mimetype="image/jpeg")

    @routes.get("/photograph/<int:image_id>")
    def photograph(image_id: int) -> Response:
        return Response(pictures.photograph(image_id), mimetype="image/jpeg")

    @routes.get("/thumbnail/<int:image_id>")
    def thumbnail(image_id: int) -> Response:
        return Response(pictures.thumbnail(image_id), mimetype="image/jpeg")

    @routes.get("/api/face/<int:face_id>/trouble")
    def trouble(face_id: int) -> views.Json:
        return {"trouble": pictures.trouble(face_id)}

    return routes


def _given(name: str, kind: Callable[[str], Value]) -> Value | None:
    try:
        return kind(request.args[name]) if name in request.args else None
    except ValueError:
        raise InputError(f"{name} must be a number, not {request.args[name]!r:.60}") from None


def _offset() -> int:
    return _given("offset", int) or 0


def _body() -> dict[str, Any]:
    body = request.get_json()
    if not isinstance(body, dict):
        raise InputError("the request must be a JSON object")
    return body


def _refusal(error: FacestoreError) -> tuple[views.Json, int]:
    status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 400)
    return {"error": str(error), "stale": isinstance(error, StaleError), "busy": isinstance(error, BusyError)}, status


def _http_refusal(error: HTTPException) -> Response:
    return Response(error.description, error.code, mimetype="text/plain")
