"""Missing features, which are NaN in X."""

import numpy as np
from sklearn.impute import SimpleImputer

from svm_verify.core.arrays import Floats


def filled(train: Floats, *others: Floats) -> list[Floats]:
    """The tables with each gap replaced by its column's median in `train`, or 0 if that has none.

    Only the training rows count, so that nothing about the test rows reaches a model.
    """
    tables = [train, *others]
    if not any(np.isnan(table).any() for table in tables):
        return tables
    imputer = SimpleImputer(strategy="median", keep_empty_features=True).fit(train)
    return [imputer.transform(table) for table in tables]
