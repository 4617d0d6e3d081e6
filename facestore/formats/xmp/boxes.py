"""Boxes of XMP regions, converted between the stored image and the displayed one."""

from __future__ import annotations

from facestore.common.boxes import Box

# Each EXIF orientation as steps from stored to displayed: swap the axes, then mirror across, then mirror down.
STEPS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
INVERSE = {6: 8, 8: 6}  # every other orientation undoes itself


def displayed(box: Box, orientation: int) -> Box:
    """Where a box of the stored image is once the image is upright."""
    swap, across, down = STEPS[orientation]
    left, top, width, height = (box[1], box[0], box[3], box[2]) if swap else box
    return 1 - left - width if across else left, 1 - top - height if down else top, width, height


def stored(box: Box, orientation: int) -> Box:
    return displayed(box, INVERSE.get(orientation, orientation))
