"""When a photograph was taken, according to XMP or to the JSON that Google Takeout puts beside it."""

from __future__ import annotations

import json
import os
import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import datetime, timedelta

from facestore.formats.xmp.rdf import NS
from facestore.formats.xmp.regions import Packet

TAKEN = (NS["exif"] + "DateTimeOriginal", NS["photoshop"] + "DateCreated")
DIGITISED = (NS["xmp"] + "CreateDate", NS["exif"] + "DateTimeDigitized")  # of a print, the day it was scanned
TAKEOUT_NAME = 46  # Takeout cuts a name to this length before it adds ".json"
TIME_ZONES = timedelta(hours=14)  # the furthest that a clock is from UTC

_TIME = re.compile(r"(\d{4})(?:[-:](\d\d)(?:[-:](\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?.*)?)?)?(?:Z|[-+]\d\d:\d\d)?")


def stated_time(packets: Iterable[Packet], properties: tuple[str, ...]) -> str | None:
    """The first usable one, in ISO 8601 by the local clock.

    A year or a month alone stands for its last day, so that nobody who was born in it is ruled out.
    """
    for packet in packets:
        for name in properties:
            if match := _TIME.fullmatch(packet.stated(name)):
                year, month, day, *clock = (int(number or 0) for number in match.groups())
                try:
                    month = month or 12
                    return datetime(year, month, day or monthrange(year, month)[1], *clock).isoformat()  # type: ignore[arg-type]
                except ValueError:
                    continue
    return None


def takeout_names(name: str) -> list[str]:
    """What Takeout may call the JSON of a photograph. An edited copy shares that of its original."""
    stem, suffix = os.path.splitext(name)
    stem = stem.removesuffix("-edited")
    forms = [(stem, "")]
    if numbered := re.fullmatch(r"(.*)(\(\d+\))", stem):  # the second a.jpg is a(1).jpg, with a.jpg(1).json
        forms.append((numbered[1], numbered[2]))
    endings = (suffix + ".supplemental-metadata", suffix, "")
    return [f"{(base + ending)[:TAKEOUT_NAME]}{number}.json" for base, number in forms for ending in endings]


def takeout_time(data: bytes, camera: str | None) -> str | None:
    """Takeout's time, which is in UTC, unless it only repeats the camera's. A ValueError says that it is damaged."""
    if b"photoTakenTime" not in data:  # some other program's file
        return None
    try:
        seconds = int(json.loads(data)["photoTakenTime"]["timestamp"])
        moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    except (LookupError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError("photoTakenTime has no usable timestamp") from error
    if not seconds or (camera and abs(moment - datetime.fromisoformat(camera)) <= TIME_ZONES):
        return None
    return moment.isoformat()
