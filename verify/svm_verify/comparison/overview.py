"""What the data looks like before any model is fitted. Nothing here feeds into a score."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler

from svm_verify.comparison.gaps import filled
from svm_verify.core.arrays import Floats, Indices

SILHOUETTE_MEGABYTES = 64


@dataclass(frozen=True)
class Overview:
    rows: int
    features: int
    classes: int
    groups: int | None
    rows_per_feature: float
    silhouette: float


def describe(X: Floats, y: Indices, groups: Indices | None) -> Overview:
    """The size of the data, and how well its classes stand apart (the silhouette)."""
    rows, features = X.shape
    with config_context(working_memory=SILHOUETTE_MEGABYTES):
        silhouette = float(silhouette_score(_standardised(X), y))
    group_count = None if groups is None else int(groups.max()) + 1
    return Overview(rows, features, int(y.max()) + 1, group_count, rows / features, silhouette)


def principal_plane(X: Floats) -> tuple[Floats, Floats]:
    """The standardised rows on their first two components, and each one's share of variance."""
    # A column of zeros changes nothing, and gives a single feature its second axis.
    padded = np.pad(_standardised(X), [(0, 0), (0, 1)])
    pca = PCA(2, random_state=0)
    return pca.fit_transform(padded), pca.explained_variance_ratio_


def _standardised(X: Floats) -> Floats:
    return StandardScaler().fit_transform(filled(X)[0])
