"""The data that cases are made of. Every number is a short binary fraction, exact in float32."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

import svm_fixtures
from svm_verify.core.arrays import Floats

GRID = 64


class Sample(NamedTuple):
    X: Floats
    y: NDArray[Any]
    weight: Floats | None = None


Shape: TypeAlias = Callable[[Generator], Sample]


def _on_grid(X: Floats) -> Floats:
    return np.round(X * GRID) / GRID + 0.0


def _shuffled(rng: Generator, X: Floats, y: NDArray[Any]) -> Sample:
    order = rng.permutation(len(y))
    return Sample(X[order], y[order])


def blobs(negatives: int, positives: int, *, gap: float, features: int = 2) -> Shape:
    """Two unit Gaussians `gap` apart, a little off the origin so that the bias matters."""

    def draw(rng: Generator) -> Sample:
        y = np.repeat([-1, 1], [negatives, positives])
        axis = rng.normal(size=features)
        axis /= np.linalg.norm(axis)
        X = rng.normal(size=(len(y), features)) + np.outer(y * gap / 2 + 0.5, axis)
        return _shuffled(rng, _on_grid(X), y)

    return draw


def ring(inside: int, outside: int) -> Shape:
    """One class surrounds the other."""

    def draw(rng: Generator) -> Sample:
        y = np.repeat([-1, 1], [inside, outside])
        radius = np.where(y < 0, 0.6, 1.9) + rng.uniform(-0.4, 0.4, len(y))
        angle = rng.uniform(0, 2 * np.pi, len(y))
        X = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
        return _shuffled(rng, _on_grid(X), y)

    return draw


def spokes(labels: tuple[int | str, ...], each: int | tuple[int, ...]) -> Shape:
    """Classes laid out like a pinwheel, so that votes go round in a circle near the hub."""

    def draw(rng: Generator) -> Sample:
        arm = np.repeat(np.arange(len(labels)), each)
        along = 1 + 1j * rng.uniform(-0.5, 2.5, len(arm)) + rng.normal(0, 0.2, len(arm))
        points = along * np.exp(2j * np.pi * (arm / len(labels) + rng.random()))
        X = np.column_stack([points.real, points.imag])
        return _shuffled(rng, _on_grid(X), np.array(labels)[arm])

    return draw


def star(class_count: int) -> Shape:
    """Two rows on a ray for each class: so regular that dozens of pairs are all tightly bounded."""

    def draw(rng: Generator) -> Sample:
        y = np.repeat(np.arange(class_count), 2)
        angle = 2 * np.pi * (y / class_count + rng.random())
        X = np.resize([2, 3.5], len(y))[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
        return _shuffled(rng, _on_grid(X + 0.5), y)

    return draw


def given(x: list[Any], y: list[int]) -> Shape:
    return lambda rng: Sample(np.array(x, dtype=float).reshape(len(y), -1), np.array(y))


def alternating(count: int) -> Shape:
    """0, 1, 2, … on a line, with labels −, +, −, …"""
    return given(list(range(count)), [1 if x % 2 else -1 for x in range(count)])


def parity(count: int) -> Shape:
    """Corners of a unit cube, each unlike its neighbours: all are support vectors of an RBF."""

    def draw(rng: Generator) -> Sample:
        bits = np.arange(count)[:, None] >> np.arange((count - 1).bit_length()) & 1
        jitter = rng.integers(-2, 3, bits.shape) / GRID
        return _shuffled(rng, bits - 0.5 + jitter, bits.sum(axis=1) % 2 * 2 - 1)

    return draw


def last_row_counts(count: int) -> Shape:
    """Two groups with a gap. The last three rows stand in it, the very last deepest."""

    def draw(rng: Generator) -> Sample:
        y = rng.permutation(np.resize([-1, 1], count))
        y[-3:] = rng.choice([-1, 1]) * np.array([-1, -1, 1])
        depth, across = rng.uniform(1.2, 1.5, count), rng.uniform(-1, 1, count)
        depth[-3:], across[-3:] = [1, 1, 0.5], across[-3:] / 4 + [-1, 1, 0]
        return Sample(_on_grid(np.column_stack([y * depth + 0.5, across])), y)

    return draw


def real(name: str, rows: int | None = None) -> Shape:
    """A public data set, standardised, or a draw of `rows` of it."""

    def draw(rng: Generator) -> Sample:
        X, y = svm_fixtures.dataset(name)
        classes, y = np.unique(y, return_inverse=True)
        spread = X.std(axis=0).clip(np.median(X.std(axis=0)) if len(classes) > 2 else 0)
        X = _on_grid((X - X.mean(axis=0)) / spread)
        X, y, _ = _shuffled(rng, X, y if len(classes) > 2 else 2 * y - 1)
        return Sample(X[:rows], y[:rows])

    return draw


def fixed(shape: Shape, number: int) -> Shape:
    """The one draw of that number. A seed only reorders and mirrors its columns.

    That changes no kernel value, so a solver takes the same path under every seed.
    """

    def draw(rng: Generator) -> Sample:
        sample = shape(np.random.default_rng(number))
        signs = rng.choice([-1, 1], sample.X.shape[1])
        return sample._replace(X=np.ascontiguousarray(rng.permutation(sample.X * signs + 0.0, 1)))

    return draw


def changed(shape: Shape, change: Callable[[Floats], Floats]) -> Shape:
    def draw(rng: Generator) -> Sample:
        sample = shape(rng)
        return sample._replace(X=change(sample.X))

    return draw


def moved(shape: Shape, *, scale: float | list[float] = 1.0, offset: float = 0.0) -> Shape:
    return changed(shape, lambda X: X * np.array(scale) + offset)


def with_constant(shape: Shape, value: float) -> Shape:
    return changed(shape, lambda X: np.column_stack([np.full(len(X), value), X]))


def as_gram(shape: Shape) -> Shape:
    """The rows' products with each other, for a precomputed kernel."""
    return changed(shape, lambda X: X @ X.T)


def mostly_zero(shape: Shape) -> Shape:
    return changed(shape, lambda X: X * (np.abs(X) > 0.75))


def with_empty_edges(shape: Shape) -> Shape:
    """The first and last columns and the last row hold only zeros, so CSR stores none of them."""
    return changed(shape, lambda X: np.pad(X[:-1], [(0, 1), (1, 1)]))


def named(shape: Shape, negative: int | str, positive: int | str) -> Shape:
    def draw(rng: Generator) -> Sample:
        sample = shape(rng)
        return sample._replace(y=np.where(sample.y > 0, positive, negative))

    return draw


def first_met(shape: Shape, labels: tuple[int, ...]) -> Shape:
    """The same rows, starting with one for each of these labels in turn."""

    def draw(rng: Generator) -> Sample:
        X, y, _ = shape(rng)
        first = [np.flatnonzero(y == label)[0] for label in labels]
        order = np.append(first, np.delete(np.arange(len(y)), first))
        return Sample(X[order], y[order])

    return draw


def with_copies(shape: Shape, count: int, *, conflicting: bool) -> Shape:
    """Repeat some rows: at random under the other label, or else the most misplaced ones."""

    def draw(rng: Generator) -> Sample:
        X, y, _ = shape(rng)
        margin = y * ((X - X.mean(axis=0)) @ (X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0)))
        copies = np.arange(count) if conflicting else np.argsort(margin)[:count]
        labels = -y[copies] if conflicting else y[copies]
        return _shuffled(rng, np.vstack([X, X[copies]]), np.concatenate([y, labels]))

    return draw


def conflicts_at_ends(shape: Shape) -> Shape:
    """Repeat the first and the last row under the other label, where a solver starts looking."""

    def draw(rng: Generator) -> Sample:
        X, y, _ = shape(rng)
        return Sample(np.vstack([X[0], X, X[-1]]), np.hstack([-y[0], y, -y[-1]]))

    return draw


def weighted(shape: Shape, *, leading_zeros: int = 0) -> Shape:
    def draw(rng: Generator) -> Sample:
        X, y, _ = shape(rng)
        weight = rng.choice(np.array([0.25, 0.5, 2.0, 4.0]), len(y))
        weight[:leading_zeros] = 0
        return Sample(X, y, weight)

    return draw


def with_targets(shape: Shape) -> Shape:
    """Numbers in place of two classes: noisy, off 0 and not of spread 1, so that scaling shows."""

    def draw(rng: Generator) -> Sample:
        sample = shape(rng)
        return sample._replace(y=_on_grid(1.25 * sample.y + rng.normal(0.75, 0.75, len(sample.y))))

    return draw


def retargeted(shape: Shape, change: Callable[[Floats], Floats]) -> Shape:
    def draw(rng: Generator) -> Sample:
        sample = shape(rng)
        return sample._replace(y=change(sample.y))

    return draw


def aside(shape: Shape) -> Shape:
    """The same rows on one side of the origin, which a one-class SVM separates them from.

    Zeros stay zeros, and a Gram matrix stays one.
    """

    def change(X: Floats) -> Floats:
        if not np.array_equal(X, X.T):
            return np.abs(X)
        # The products of the rows, once the longest has been added to each.
        longest = X[X.diagonal().argmax()]
        return np.asarray(X + longest + longest[:, None] + longest.max())

    return changed(shape, change)
