"""The faulty solver whose failures were saved and recorded in `files/`."""

from sklearn.svm import SVC, SVR


class HalfC(SVC):
    def fit(self, X, y, sample_weight=None):
        C, self.C = self.C, self.C / 2
        super().fit(X, y, sample_weight)
        self.C = C
        return self


class ThirdC(HalfC):
    def fit(self, X, y, sample_weight=None):
        C, self.C = self.C, self.C * 2 / 3
        super().fit(X, y, sample_weight)
        self.C = C
        return self


class HalfCRegressor(SVR):
    def fit(self, X, y, sample_weight=None):
        C, self.C = self.C, self.C / 2
        super().fit(X, y, sample_weight)
        self.C = C
        return self
