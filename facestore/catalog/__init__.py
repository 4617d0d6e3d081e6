"""All the SQL. Only this package imports apsw."""

from facestore.catalog.cluster_decisions import ClusterDecisions
from facestore.catalog.faces import Faces
from facestore.catalog.forgetting import Forgetting
from facestore.catalog.images import Images
from facestore.catalog.maintenance import Maintenance
from facestore.catalog.neighbours import Neighbours
from facestore.catalog.people import People
from facestore.catalog.queries import Queries
from facestore.catalog.results import Decision, Erasure, ImportReport, Removal
from facestore.catalog.suggestions import Suggestions

__all__ = ["Decision", "Erasure", "ImportReport", "Removal", "Store"]


class Store(Faces, Images, ClusterDecisions, People, Forgetting, Queries, Neighbours, Suggestions, Maintenance):
    """Everything that a catalog can do without the engine."""
