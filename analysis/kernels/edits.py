"""Apply a person's edits (split, join, add) to the objects found in a picture.

An edit is a shape in the picture and names no object, so it applies however the objects were found.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from zlib import crc32

import cv2
import numpy as np
import scipy  # it imports `ndimage` on first use
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Excluded, Finding, OutlineEdit, Region
from analysis.imaging.patch import Patch

Mask = NDArray[np.bool_]
Points = NDArray[np.int32]  # (points, 2) as x, y

MIN_PIECE = 0.08  # of a typical kernel's area; a smaller piece is a slip of the hand
MAX_GAP = 0.5  # between two objects to join, in square roots of a typical kernel's area
MIN_CONTRAST = 4  # grey levels, above the background's own variation, of an object to add


class Edited(NamedTuple):
    """The objects after the edits, and a finding for each edit that changed nothing."""

    patches: list[Patch]
    stamps: list[str]  # for each patch, a checksum of the edits that shaped it; "" if none did
    excluded: tuple[Excluded, ...]
    findings: tuple[Finding, ...]


class _MissedError(Exception):
    """An edit changed nothing. The message says why."""


@dataclass(frozen=True, eq=False)
class _Object:
    patch: Patch
    excluded: Excluded | None = None  # None if it is measured
    stamp: str = ""

    @property
    def reason(self) -> str:
        return self.excluded.reason if self.excluded else ""

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.patch.mask))


def apply_edits(
    edits: Sequence[OutlineEdit],
    pixels: NDArray[np.uint8],
    region: Region,
    patches: Sequence[Patch],
    excluded: Sequence[Excluded],
) -> Edited:
    """Apply the edits in order. All coordinates are those of `pixels`, the whole (h, w, 3) picture."""
    if not edits:
        return Edited(list(patches), [""] * len(patches), tuple(excluded), ())
    editor, findings = _Editor(pixels, region, patches, excluded), []
    actions = {"split": editor.split, "join": editor.join, "add": editor.add}
    for number, edit in enumerate(edits, 1):
        try:
            actions[edit.kind](np.array(edit.points, np.int32))
        except _MissedError as cause:
            message = f"Edit {number} ({edit.kind}) changed nothing: {cause}. Undo it, or try again."
            findings.append(Finding("edit_missed", message))
    if not (measured := [one for one in editor.objects if not one.excluded]):
        raise BadInputError("The edits leave no kernel to measure. Undo the last one.")
    return Edited(
        [one.patch for one in measured],
        [one.stamp for one in measured],
        tuple(one.excluded for one in editor.objects if one.excluded),
        tuple(findings),
    )


class _Editor:
    """Holds the objects of one picture while they are edited."""

    def __init__(
        self,
        pixels: NDArray[np.uint8],
        region: Region,
        patches: Sequence[Patch],
        excluded: Sequence[Excluded],
    ) -> None:
        self.pixels, self.region = pixels, region
        self.objects = [_Object(patch) for patch in patches]
        self.typical_px2 = float(np.median([one.area for one in self.objects]))
        for found in excluded:
            box = Region(*cv2.boundingRect(found.outline))
            self.objects.append(_Object(Patch(box.x, box.y, _fill(found.outline, box)), found))

    def split(self, line: Points) -> None:
        """Cut the object that most of the line lies on. A line that stops short of its edge is extended."""
        span = Region(*cv2.boundingRect(line))
        crossed = {
            one: np.count_nonzero(_stroke(line, _box(one.patch)) & one.patch.mask)
            for one in self._objects_in(span)
            if one.reason != "clutter"
        }
        if not any(crossed.values()):
            raise _MissedError("the line crosses no object")
        whole = max(crossed, key=crossed.__getitem__)
        box = _box(whole.patch)
        mask = whole.patch.mask & ~self._measured_in(box, but=[whole])
        min_px2 = MIN_PIECE * min(self.typical_px2, whole.area)
        for cut in (line, _extend(line, box.width + box.height)):
            if len(pieces := _cut(mask, _stroke(cut, box), min_px2)) > 1:
                break
        else:
            raise _MissedError("the line does not cut the object in two")
        self.objects.remove(whole)
        for piece in pieces:
            held = whole.excluded.objects * np.count_nonzero(piece) / whole.area if whole.excluded else 1
            self._keep(_trim(piece, box), [whole], line, round(held) if whole.reason == "clump" else 1)

    def join(self, points: Points) -> None:
        """Merge the objects at two points, and fill the gap between them."""
        first, second = parts = [self._object_at(x, y) for x, y in points.tolist()]
        if first is second:
            raise _MissedError("both points are on the same object")
        max_gap_px = MAX_GAP * np.sqrt(self.typical_px2)
        corners = np.concatenate([part.patch.outline() for part in parts])
        box = _grow(Region(*cv2.boundingRect(corners)), 2, self.region)
        masks = [_paste(part.patch, box) for part in parts]
        apart_px = _distance_to(masks[0]) + _distance_to(masks[1])  # lowest on the shortest way between
        if (gap_px := apart_px.min()) > max_gap_px:
            raise _MissedError("the two objects are not neighbours")
        joined = (masks[0] | masks[1] | (apart_px <= gap_px + 2)) & ~self._measured_in(box, but=parts)
        if scipy.ndimage.label(joined, np.ones((3, 3)))[1] > 1:
            raise _MissedError("another object lies between the two")
        self.objects = [one for one in self.objects if one not in parts]
        self._keep(_trim(joined, box), parts, points)

    def add(self, loop: Points) -> None:
        """Measure what stands out from the background inside a loop, so that the loop may be loose."""
        span = Region(*cv2.boundingRect(loop))
        box = _grow(span, max(span.width, span.height) // 3, self.region)
        if min(box.width, box.height) <= 0 or not (inside := _fill(loop, box)).any():
            raise _MissedError("the outline is outside the region")
        depth = _distance_to(~np.pad(inside, 1))[1:-1, 1:-1]
        core, measured = depth >= 0.6 * depth.max(), self._measured_in(box)
        if measured[core].mean() > 0.5:
            raise _MissedError("that object is already measured")
        nearby = self._objects_in(box)
        taken = _union([one.patch for one in nearby if one.reason != "clutter"], box)
        found = _standing_out(box.crop(self.pixels), core & ~measured, ~(inside | taken))
        mask = _largest_part(found & inside & ~measured) & ~measured
        if np.count_nonzero(mask) < MIN_PIECE * self.typical_px2 / 2:
            raise _MissedError("nothing inside the outline differs from the background")
        for one in nearby:
            if one.excluded and (shared := np.count_nonzero(_paste(one.patch, box) & mask)):
                self._take_from(one, int(shared), int(mask.sum()))
        self._keep(_trim(mask, box), [], loop)

    def _take_from(self, one: _Object, shared_px2: int, added_px2: int) -> None:
        """Count an excluded object as one fewer, if the added object was part of it."""
        assert one.excluded
        left = one.excluded.objects - 1
        if shared_px2 > one.area / 2 and left < 1:
            self.objects.remove(one)
        elif shared_px2 > added_px2 / 2 and left >= 1:
            self.objects[self.objects.index(one)] = replace(one, excluded=replace(one.excluded, objects=left))

    def _keep(self, patch: Patch, sources: Sequence[_Object], points: Points, objects: int = 1) -> None:
        """Add an edit's result. It stays excluded if it is still a clump, or still cut by the border."""
        stamp = crc32(repr([sorted(one.stamp for one in sources), points.tolist()]).encode())
        excluded = None
        if any(one.reason == "border" for one in sources) and self._touches_border(patch):
            excluded = Excluded("border", patch.outline(), 1)
        elif objects > 1:
            excluded = Excluded("clump", patch.outline(), objects)
        self.objects.append(_Object(patch, excluded, f"{stamp:08x}"))

    def _touches_border(self, patch: Patch) -> bool:
        box, margin_px = _box(patch), 4  # an excluded outline may come from a reduced picture
        width, height = _grow(box, margin_px, self.region)[2:]
        return min(width - box.width, height - box.height) < 2 * margin_px

    def _object_at(self, x: int, y: int) -> _Object:
        """The smallest object at a point, or within two pixels of it."""
        for box in (Region(x, y, 1, 1), Region(x - 2, y - 2, 5, 5)):
            near = [one for one in self._objects_in(box) if one.reason != "clutter"]
            if holding := [one for one in near if _paste(one.patch, box).any()]:
                return min(holding, key=lambda one: one.area)
        raise _MissedError("one of the points is not on an object")

    def _objects_in(self, box: Region) -> list[_Object]:
        return [one for one in self.objects if min(_grow(_box(one.patch), 0, box)[2:]) > 0]

    def _measured_in(self, box: Region, but: Sequence[_Object] = ()) -> Mask:
        return _union([one.patch for one in self._objects_in(box) if not (one.excluded or one in but)], box)


def _box(patch: Patch) -> Region:
    return Region(patch.x, patch.y, patch.mask.shape[1], patch.mask.shape[0])


def _grow(box: Region, margin_px: int, limits: Region) -> Region:
    """The box with a margin, clipped to the limits. Its width or height is not positive if it is outside."""
    left, top = max(box.x - margin_px, limits.x), max(box.y - margin_px, limits.y)
    right = min(box.x + box.width + margin_px, limits.x + limits.width)
    bottom = min(box.y + box.height + margin_px, limits.y + limits.height)
    return Region(left, top, right - left, bottom - top)


def _paste(patch: Patch, box: Region) -> Mask:
    """The part of a patch that lies in a box, as a mask of that box."""
    mask, (x, y, width, height) = np.zeros((box.height, box.width), bool), _grow(_box(patch), 0, box)
    if min(width, height) > 0:
        shared = Region(x - patch.x, y - patch.y, width, height).crop(patch.mask)
        Region(x - box.x, y - box.y, width, height).crop(mask)[:] = shared
    return mask


def _union(patches: Sequence[Patch], box: Region) -> Mask:
    mask = np.zeros((box.height, box.width), bool)
    for patch in patches:
        mask |= _paste(patch, box)
    return mask


def _trim(mask: Mask, box: Region) -> Patch:
    tight = Region(*cv2.boundingRect(mask.view(np.uint8)))
    return Patch(box.x + tight.x, box.y + tight.y, tight.crop(mask).copy())


def _fill(outline: Points, box: Region) -> Mask:
    canvas = np.zeros((box.height, box.width), np.uint8)
    return np.asarray(cv2.fillPoly(canvas, [outline], 1, offset=(-box.x, -box.y)), bool)


def _stroke(line: Points, box: Region) -> Mask:
    canvas = np.zeros((box.height, box.width), np.uint8)
    moved = np.subtract(line, (box.x, box.y), dtype=np.int32)
    return np.asarray(cv2.polylines(canvas, [moved], False, 1), bool)


def _extend(line: Points, by_px: int) -> Points:
    """The line, continued at both ends in the direction from its first point to its last."""
    direction = line[-1] - line[0]
    step = direction * by_px / max(float(np.hypot(*direction)), 1)
    return np.vstack([line[0] - step, line, line[-1] + step]).round().astype(np.int32)


def _distance_to(mask: Mask) -> NDArray[np.float32]:
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(distance, np.float32)


def _cut(mask: Mask, stroke: Mask, min_px2: float) -> list[Mask]:
    """The pieces that a stroke leaves of a mask. Its own pixels and any crumbs go to the nearest piece."""
    labels, _ = scipy.ndimage.label(mask & ~stroke)
    large = 1 + np.flatnonzero(np.bincount(labels.ravel())[1:] >= min_px2)
    _, nearest = scipy.ndimage.distance_transform_edt(~np.isin(labels, large), return_indices=True)
    return [_largest_part(mask & (labels[tuple(nearest)] == label)) for label in large]


def _largest_part(mask: Mask) -> Mask:
    """The largest connected part of a mask, with its holes filled."""
    labels, _ = scipy.ndimage.label(mask, np.ones((3, 3)))
    largest = np.bincount(labels[mask], minlength=2).argmax()
    return np.asarray(scipy.ndimage.binary_fill_holes(mask & (labels == largest)), bool)


def _standing_out(pixels: NDArray[np.uint8], core: Mask, background: Mask) -> Mask:
    """The pixels that differ from the background at least half as much as the object's core does.

    With no background in sight, as in a heap, every pixel does.
    """
    if not background.any():
        return np.ones_like(core)
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 1)
    contrast = np.linalg.norm(smooth - np.median(smooth[background], axis=0), axis=2)
    level, noise = np.percentile(contrast[core], 75), np.median(contrast[background])
    if level < 2.5 * noise + MIN_CONTRAST:
        return np.zeros_like(core)
    return np.asarray(contrast > level / 2)
