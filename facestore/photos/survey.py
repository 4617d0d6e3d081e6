"""The photographs under a folder, and a count of everything else that is there."""

from __future__ import annotations

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field

from facestore.photos.files import Stamp
from facestore.photos.kinds import RAW_SUFFIXES, SIDECAR_SUFFIXES, SUFFIXES, holds_previews, suffix
from facestore.records import Progress, silent

EXCLUDED, HIDDEN, LINKED, PREVIEWS = "excluded", "hidden", "linked folder", "preview folder"
TWIN = "half of a raw and JPEG pair"


@dataclass
class Survey:
    present: dict[str, Stamp] = field(default_factory=dict)  # in order of name
    passed_over: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # paths, by kind
    problems: list[str] = field(default_factory=list)


def excluder(patterns: Mapping[str, Iterable[str]]) -> Callable[[str], object]:
    """A test of whether a path is excluded by the glob patterns of any folder above it.

    A pattern with a slash is a path from its folder. Any other is a name, at any depth. Case does not matter.
    """
    rules = []
    for folder, globs in patterns.items():
        start = re.escape(os.path.join(folder, "").replace(os.sep, "/"))
        for glob in globs:
            glob = glob.rstrip("/")
            anywhere = "" if "/" in glob else "(?s:.*/)?(?![^/]*/)"
            glob = glob.lstrip("/")
            rules.append(
                f"{start}{anywhere}(?:{fnmatch.translate(glob)}|{re.escape(glob)}\\Z)"
            )  # "[2019] Rome" is a name
    if not rules:
        return lambda path: False
    rule = re.compile("|".join(rules), re.IGNORECASE)
    return lambda path: rule.match(path.replace(os.sep, "/"))


def reason_to_pass_over(folder: str, excluded: Callable[[str], object]) -> str | None:
    """Why a walk does not enter a folder, if it does not."""
    parent, name = os.path.split(folder)
    if excluded(folder):
        return EXCLUDED
    if name[0] == ".":
        return HIDDEN
    if holds_previews(parent, name):
        return PREVIEWS
    return LINKED if os.path.islink(folder) else None


def survey(root: str, excluded: Callable[[str], object], known: Container[str], progress: Progress = silent) -> Survey:
    """List a folder, or a single file. Of a raw file and its JPEG the one that is `known` counts, or else the JPEG."""
    found = Survey()

    def report(error: OSError) -> None:
        found.problems.append(f"{error.filename}: {error.strerror}")

    walk = (
        os.walk(root, onerror=report)
        if os.path.isdir(root)
        else [(os.path.dirname(root), [], [os.path.basename(root)])]
    )
    for parent, folders, names in walk:
        progress("Listing photographs", len(found.present), 0)
        start = os.path.join(parent, "")
        reasons = {name: reason_to_pass_over(start + name, excluded) for name in sorted(folders)}
        folders[:] = [name for name, reason in reasons.items() if not reason]
        for name, reason in reasons.items():
            if reason:
                found.passed_over[reason].append(start + name)
        for path in _photographs(start, sorted(names), excluded, known, found.passed_over):
            try:
                path.encode()
                status = os.stat(path)
            except UnicodeEncodeError:
                found.problems.append(f"{path}: the path is not valid Unicode, so rename it")
            except OSError as error:
                report(error)
            else:
                found.present[path] = Stamp(status.st_size, status.st_mtime_ns)
    return found


def _photographs(
    start: str,
    names: list[str],
    excluded: Callable[[str], object],
    known: Container[str],
    passed_over: dict[str, list[str]],
) -> list[str]:
    """The paths of the photographs among one folder's files."""
    paths, raws = [], set()
    for name in names:
        path, ending = start + name, suffix(name)
        if name[0] == ".":
            passed_over[HIDDEN].append(path)
        elif ending in SIDECAR_SUFFIXES:
            continue
        elif excluded(path):
            passed_over[EXCLUDED].append(path)
        elif ending in SUFFIXES:
            paths.append(path)
        elif ending in RAW_SUFFIXES:
            paths.append(path)
            raws.add(path)
        else:
            passed_over[f"{ending or 'other'} file"].append(path)
    if not raws:
        return paths
    namesakes = defaultdict(list)
    for path in paths:
        namesakes[os.path.splitext(path)[0].lower()].append(path)
    twins = set()
    for alike in namesakes.values():
        if len(alike) > 1 and raws.intersection(alike):
            kept = [path for path in alike if path in known]
            pictures = [path for path in alike if path not in raws]
            twins |= set(alike) - set(kept if raws.intersection(kept) else pictures or alike[:1])
    passed_over[TWIN] += sorted(twins)
    return [path for path in paths if path not in twins]
