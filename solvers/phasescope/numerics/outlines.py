"""Smooth outlines of the regions of a labelled grid."""

from collections.abc import Callable

import numpy as np
from contourpy import FillType, contour_generator
from numpy.typing import NDArray

from phasescope.settings import Floats

Labels = NDArray[np.int8]
Labeller = Callable[[Floats, Floats], NDArray[np.integer]]


def outlines(
    x: Floats, y: Floats, labels: Labels, label_at: Labeller, halvings: int
) -> dict[int, list[Floats]]:
    """The closed outlines, as (m, 2) arrays, of each label (0 to 7) of the grid `labels[y index, x index]`.

    `label_at(x, y)` labels any points. The cells on a border are split twice, which finds strips that are
    thinner than a cell, and then each vertex is moved along its edge by `halvings` bisections. Neighbours
    share their vertices, so the regions tile the window.
    """
    for _ in range(2):
        x, y, labels = _refine(x, y, labels, label_at)
    _absorb_specks(labels)
    places = _crossings(x, y, labels, label_at, halvings)
    junctions = _variety(labels) > 2
    regions = {}
    for label in range(8):
        inside = labels == label
        rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
        if not rows.size:
            continue
        top, left = max(rows[0] - 1, 0), max(columns[0] - 1, 0)
        contours = contour_generator(
            z=inside[top : rows[-1] + 2, left : columns[-1] + 2], fill_type=FillType.OuterOffset
        )
        shapes = []
        for vertices, offsets in zip(*contours.filled(0.5, 2), strict=True):
            doubled = np.rint(2 * (np.asarray(vertices) + np.array([left, top]))).astype(np.intp)
            rings = [
                _through_junctions(ring, junctions) for ring in np.split(doubled, np.asarray(offsets)[1:-1])
            ]
            # A hole is reached from the outer ring's first vertex, and left the same way.
            path = np.concatenate([rings[0], *[part for hole in rings[1:] for part in (hole, rings[0][:1])]])
            shapes.append(places(path[:, 0], path[:, 1]))
        regions[label] = sorted(shapes, key=len, reverse=True)
    return regions


def _doubled(axis: Floats) -> Floats:
    """The axis with its midpoints, which have the odd indices."""
    return np.interp(np.arange(2 * axis.size - 1) / 2, np.arange(axis.size), axis)


def _variety(labels: Labels) -> NDArray[np.uint8]:
    """The number of different labels at the corners of each cell."""
    bits = np.uint8(1) << labels.view(np.uint8)
    return np.bitwise_count(bits[1:, 1:] | bits[1:, :-1] | bits[:-1, 1:] | bits[:-1, :-1])


def _refine(x: Floats, y: Floats, labels: Labels, label_at: Labeller) -> tuple[Floats, Floats, Labels]:
    """The doubled grid. Only the new points of cells on a border are labelled afresh."""
    x, y = _doubled(x), _doubled(y)
    finer = labels.repeat(2, axis=0).repeat(2, axis=1)[:-1, :-1].copy()
    border, new = _variety(labels) > 1, np.zeros(finer.shape, np.bool_)
    for side in (new[1::2, 1::2], new[:-1:2, 1::2], new[2::2, 1::2], new[1::2, :-1:2], new[1::2, 2::2]):
        side |= border
    rows, columns = np.nonzero(new)
    finer[rows, columns] = label_at(x[columns], y[rows])
    return x, y, finer


def _absorb_specks(labels: Labels) -> None:
    """A strip too thin even for the fine grid shows as lone points. Give those a neighbour's label."""
    middle, below = labels[1:-1, 1:-1], labels[:-2, 1:-1]
    lone = (middle != below) & (middle != labels[2:, 1:-1]) & (middle != labels[1:-1, :-2])
    lone &= middle != labels[1:-1, 2:]
    middle[lone] = below[lone]


def _crossings(
    x: Floats, y: Floats, labels: Labels, label_at: Labeller, halvings: int
) -> Callable[[NDArray[np.intp], NDArray[np.intp]], Floats]:
    """A map from the doubled grid's indices to positions, with each edge whose ends differ at its border."""
    across, up = np.nonzero(labels[:, 1:] != labels[:, :-1]), np.nonzero(labels[1:] != labels[:-1])
    rows, columns = np.concatenate([across, up], axis=1)
    upright = np.arange(rows.size) >= across[0].size
    low, high = np.array([x[columns], y[rows]]), np.array([x[columns + ~upright], y[rows + upright]])
    for _ in range(halvings):
        middle = (low + high) / 2
        same = label_at(*middle) == labels[rows, columns]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    x, y = _doubled(x), _doubled(y)
    keys = (2 * rows + upright) * x.size + 2 * columns + ~upright
    order = np.argsort(keys)
    keys, found = keys[order], ((low + high) / 2).T[order]

    def places(columns: NDArray[np.intp], rows: NDArray[np.intp]) -> Floats:
        positions, edges = np.stack([x[columns], y[rows]], axis=1), (rows + columns) % 2 == 1
        positions[edges] = found[np.searchsorted(keys, rows[edges] * x.size + columns[edges])]
        return positions

    return places


def _through_junctions(ring: NDArray[np.intp], junctions: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The ring, with a cell's centre added to each step across a cell where three regions meet."""
    cells, on_edge = (ring[1:] + ring[:-1]) // 4, ring.sum(axis=1) % 2 == 1
    steps = np.flatnonzero(on_edge[1:] & on_edge[:-1])
    steps = steps[junctions[cells[steps, 1], cells[steps, 0]]]
    return np.insert(ring, steps + 1, 2 * cells[steps] + 1, axis=0)
