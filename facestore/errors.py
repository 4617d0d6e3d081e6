"""Every error that facestore raises on purpose. Each message names the cause and, where there is one, the fix."""


class FacestoreError(Exception):
    """The base of them all."""


class InputError(FacestoreError, ValueError):
    """An argument or a file makes no sense or is past a limit. Nothing was changed."""


class NotFoundError(FacestoreError, LookupError):
    """No face, person, cluster or image goes by that id or name."""


class ConflictError(FacestoreError):
    """The request contradicts what the catalog holds. Nothing was changed."""


class CatalogError(FacestoreError):
    """The catalog file is missing, foreign, damaged, too new or cannot be written."""


class BusyError(CatalogError):
    """Another program held the catalog for longer than the wait allows."""


class MissingExtraError(FacestoreError, ImportError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        source = f'".[{extra}]"'
        fix = (
            f"install facestore again with it. In a clone, run pip install {source}, pipx install --force {source} or"
            f' uv tool install --force {source}; from a URL, write "facestore[{extra}] @ URL". With pipx and uv, list'
            " your other extras too"
        )
        super().__init__(f"{feature} needs the {extra} extra: {fix}")
