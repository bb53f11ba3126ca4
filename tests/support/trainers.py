"""Plain trainer functions of every kind, built on scikit-learn's solver."""

from sklearn.svm import SVC


def fitted(X, y, **settings):
    return SVC(tol=1e-5, **settings).fit(X, y)


def everything(model):
    return {
        "coef": model.dual_coef_[0],
        "support": model.support_,
        "bias": model.intercept_[0],
        "decision": model.decision_function,
        "predict": model.predict,
    }


def sound(X, y, *, kernel, C, gamma):
    return everything(fitted(X, y, kernel=kernel, C=C, gamma=gamma))


def gamma_halved(X, y, *, kernel, C, gamma):
    return sound(X, y, kernel=kernel, C=C, gamma=gamma / 2)


def linear_only(X, y, C):
    return everything(fitted(X, y, kernel="linear", C=C))


def rbf_only(X, y, C, gamma):
    return everything(fitted(X, y, C=C, gamma=gamma))


def hard_linear(X, y):
    return linear_only(X, y, 1e9)


def hard_rbf(X, y, gamma):
    return rbf_only(X, y, 1e9, gamma)
