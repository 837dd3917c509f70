"""Smooth outlines of the regions of a labelled grid."""

from collections.abc import Callable

import numpy as np
from contourpy import FillType, contour_generator
from numpy.typing import NDArray

from phasescope.settings import Floats

Labels = NDArray[np.int64]
Labeller = Callable[[Floats, Floats], Labels]


def outlines(
    x: Floats, y: Floats, labels: Labels, label_at: Labeller, halvings: int
) -> dict[int, list[Floats]]:
    """The closed outlines, as (m, 2) arrays, of each label of the grid `labels[y index, x index]`.

    `label_at(x, y)` labels any points. It is used to move each vertex along its cell's edge to the true border,
    and to find where three regions meet. Neighbours share their vertices, so the regions tile the window.
    """
    # On the doubled grid, even indices are the grid's points, and odd ones its edges and cells.
    places = np.empty((2 * y.size - 1, 2 * x.size - 1, 2))
    places[::2, ::2, 0], places[::2, ::2, 1] = x, y[:, None]
    _place_crossings(places, labels, label_at, halvings)
    junctions = _place_junctions(places, labels, label_at)
    regions = {}
    for label in np.unique(labels).tolist():
        contours = contour_generator(z=labels == label, fill_type=FillType.OuterOffset)
        shapes = []
        for vertices, offsets in zip(*contours.filled(0.5, 2), strict=True):
            rings = np.split(np.rint(2 * np.asarray(vertices)).astype(np.intp), np.asarray(offsets)[1:-1])
            rings = [_through_junctions(ring, junctions) for ring in rings]
            # A hole is reached from the outer ring's first vertex, and left the same way.
            path = np.concatenate([rings[0], *[part for hole in rings[1:] for part in (hole, rings[0][:1])]])
            shapes.append(places[path[:, 1], path[:, 0]])
        regions[label] = shapes
    return regions


def _place_crossings(places: Floats, labels: Labels, label_at: Labeller, halvings: int) -> None:
    """Bisect every edge whose ends differ."""
    changes = np.zeros(places.shape[:2], np.bool_)
    changes[::2, 1::2], changes[1::2, ::2] = labels[:, 1:] != labels[:, :-1], labels[1:] != labels[:-1]
    rows, columns = np.nonzero(changes)
    low, high = places[rows - rows % 2, columns - columns % 2], places[rows + rows % 2, columns + columns % 2]
    own = labels[rows // 2, columns // 2]
    for _ in range(halvings):
        middle = (low + high) / 2
        same = (label_at(*middle.T) == own)[:, None]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    places[rows, columns] = (low + high) / 2


def _variety(labels: Labels) -> Labels:
    """The number of different labels at the corners of each cell, over the last two axes."""
    bits = 1 << labels
    return np.bitwise_count(bits[..., 1:, 1:] | bits[..., 1:, :-1] | bits[..., :-1, 1:] | bits[..., :-1, :-1])


def _place_junctions(places: Floats, labels: Labels, label_at: Labeller) -> NDArray[np.bool_]:
    """Close in on the meeting point in every cell that has three labels. Returns where those cells are."""
    junctions = np.zeros(places.shape[:2], np.bool_)
    junctions[1::2, 1::2] = _variety(labels) > 2
    rows, columns = np.nonzero(junctions)
    corner = places[rows - 1, columns - 1]
    size = places[rows + 1, columns + 1] - corner
    for _ in range(2):
        size = size / 3
        x, y = np.moveaxis(corner[:, :, None] + size[:, :, None] * np.arange(4), 1, 0)
        grid_x, grid_y = np.broadcast_arrays(x[:, None, :], y[:, :, None])
        found = label_at(grid_x.ravel(), grid_y.ravel()).reshape(-1, 4, 4)
        best = _variety(found).reshape(-1, 9).argmax(axis=1)
        corner = corner + size * np.stack([best % 3, best // 3], axis=1)
    places[rows, columns] = corner + size / 2
    return junctions


def _through_junctions(ring: NDArray[np.intp], junctions: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The ring, with the junction added to each step that crosses a junction's cell."""
    cells = (ring[1:] + ring[:-1]) // 4 * 2 + 1
    crossing = np.flatnonzero((ring[1:].sum(axis=1) % 2 == 1) & (ring[:-1].sum(axis=1) % 2 == 1))
    crossing = crossing[junctions[cells[crossing, 1], cells[crossing, 0]]]
    return np.insert(ring, crossing + 1, cells[crossing], axis=0)
