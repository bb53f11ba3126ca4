from dataclasses import replace

import pytest

import svm_fixtures
from svm_verify.formulations.catalogue import TYPES
from svm_verify.golden.vectors import OTHER_TYPES, load_vectors
from svm_verify.selfcheck import every_type

EXAMPLES = {own.type_name: own for own in reversed(list(every_type.examples(seed=0)))}
FORMS = {form.type: form for form in reversed(svm_fixtures.closed_forms())}
VECTORS = {vector.task.type: vector for vector in reversed(load_vectors(OTHER_TYPES))}


def failed(findings):
    return {finding.check for finding in findings if finding.failed}


@pytest.mark.parametrize("name", TYPES)
def test_each_oracle_catches_a_formulation_that_is_a_little_off(name, monkeypatch):
    def outcomes():
        kind = every_type.ESTIMATORS[name]
        found = every_type.against_textbook(kind, EXAMPLES[name])
        if name in FORMS:
            found += every_type.against_closed_form(kind, FORMS[name])
            found += every_type.against_golden(kind, VECTORS[name])
        return failed(found)

    def misposed(self, part):
        own = {key: 0.97 * self.settings[key] for key in self.settings.keys() & {"C", "nu"}}
        return rightly(replace(self, **own), replace(part, data=1.01 * part.data))

    assert not outcomes()
    rightly = type(TYPES[name]).problem
    monkeypatch.setattr(type(TYPES[name]), "problem", misposed)
    due = {"cvxpy.scores", "cvxpy.objective"}
    assert outcomes() >= due | ({"sympy.coef", "golden.objective"} if name in FORMS else set())
