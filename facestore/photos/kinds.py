"""What a file or a folder is, by its name."""

import os


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


SUFFIXES = _suffixes("jpg jpeg jpe jfif mpo png webp avif heic heif hif tif tiff bmp gif")
RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw"
)
SIDECAR_SUFFIXES = _suffixes("xmp json")

# Folders in which other programs keep reduced or old copies of photographs. Hidden ones need no entry.
PREVIEW_FOLDERS = frozenset(
    {"@eadir", "@sharesnap", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "~snapshot"}  # NAS
    | {"$recycle.bin", "system volume information", "__macosx", "ipod photo cache", "captureone", "backups.backupdb"}
)
PREVIEW_SUFFIXES = _suffixes("lrdata lrcat-data")
# Libraries that hold the only copy of their photographs, in one of these folders, and previews in the others.
LIBRARY_SUFFIXES = _suffixes("photoslibrary photolibrary migratedphotolibrary aplibrary migratedaplibrary cocatalog")
ORIGINALS = frozenset({"originals", "masters"})


def suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def holds_previews(parent: str, name: str) -> bool:
    """Whether the folder `name` in `parent` is another program's previews, bin or snapshots."""
    if suffix(parent) in LIBRARY_SUFFIXES:
        return name.lower() not in ORIGINALS
    return name.lower() in PREVIEW_FOLDERS or suffix(name) in PREVIEW_SUFFIXES
