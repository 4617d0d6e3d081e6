"""All the SQL. Only this package imports apsw."""

from facestore.catalog.contents.faces import Faces
from facestore.catalog.contents.images import Images
from facestore.catalog.decisions.clusters import ClusterDecisions
from facestore.catalog.decisions.forgetting import Forgetting
from facestore.catalog.decisions.people import People
from facestore.catalog.maintenance import Maintenance
from facestore.catalog.neighbours import Neighbours
from facestore.catalog.queries import Queries
from facestore.catalog.results import Decision, Erasure, ImportReport, Removal
from facestore.catalog.suggestions import Suggestions

__all__ = ["Decision", "Erasure", "ImportReport", "Removal", "Store"]


class Store(Faces, Images, ClusterDecisions, People, Forgetting, Queries, Neighbours, Suggestions, Maintenance):
    """Everything that a catalog can do without the engine."""
