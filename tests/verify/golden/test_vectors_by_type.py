import json
from dataclasses import replace

import jsonschema
import numpy as np
import pytest
import sympy

import svm_fixtures
from svm_verify.formats.models.sklearn_layout import ESTIMATORS
from svm_verify.formats.versioned import versioned_text
from svm_verify.formulations.catalogue import TYPES
from svm_verify.formulations.tasks import make_task
from svm_verify.golden import vectors
from svm_verify.golden.recipes_by_type import recipes_by_type
from svm_verify.golden.regeneration import vector_of
from svm_verify.optimum.api import solve_problem
from svm_verify.oracles.symbolic import ExactDual, solve_exactly

VECTORS = {vector.name: vector for vector in vectors.load_vectors(vectors.OTHER_TYPES)}
FORMS = {f"{form.type}/{form.name}": form for form in svm_fixtures.closed_forms()}


def test_every_type_has_closed_forms_and_vectors_that_meet_the_schema():
    assert {form.type for form in FORMS.values()} == TYPES.keys() - {"c-svc"}
    assert VECTORS.keys() == {recipe.case.name for recipe in recipes_by_type()}
    schema = json.loads((vectors.FOLDER / "schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    for name in VECTORS:
        validator.validate(json.loads((vectors.FOLDER / vectors.vector_file(name)).read_text()))


def test_they_are_proved_again():
    for recipe in recipes_by_type():
        stored = (vectors.FOLDER / vectors.vector_file(recipe.case.name)).read_text()
        assert versioned_text(vector_of(recipe), vectors.FORMAT, vectors.VERSION) == stored


@pytest.mark.parametrize("name", FORMS)
def test_sympy_and_the_proof_give_each_closed_form(name):
    form, proved = FORMS[name], VECTORS[name].optimum
    [problem] = make_task(form.X, form.y, type=form.type, **form.settings).problems()
    exact = solve_exactly(ExactDual.of_problem(problem))
    due = {key: sympy.sympify(text) for key, text in form.optimum.items()}
    coef = np.reshape(exact.beta, (-1, len(form.X))).sum(axis=0)
    digits = dict(zip(proved.support, proved.coef, strict=True))
    for value, derived, written in [
        (due["objective"], exact.objective, proved.objective),
        *zip([due["bias"]] * 2, exact.bias_interval, proved.bias_interval, strict=True),
        (due.get("epsilon", 0), exact.tube, proved.epsilon or 0),
        *zip(due["coef"], coef, (digits.get(row, 0) for row in range(len(coef))), strict=True),
    ]:
        assert sympy.simplify(value - derived) == 0
        assert abs(sympy.N(value, 60) - sympy.Rational(written)) <= 1e-29 * abs(value)


def misses(vector, **factors):
    """Whether scikit-learn fails the vector, with some settings scaled."""
    task = vector.task.to_task()
    settings = task.formulation.settings | task.kernel.parameters
    settings |= {name: settings[name] * factor for name, factor in factors.items()}
    if task.formulation.only_kernel:
        settings |= {"tol": 1e-6, "max_iter": 10**6, "dual": True, "random_state": 0}
    else:
        settings["kernel"] = task.kernel.name
    fitted = ESTIMATORS[task.formulation.key](**settings).fit(task.X, task.y, task.sample_weight)
    scores = getattr(fitted, "decision_function", fitted.predict)(vector.probes)
    return vector.judge(scores, np.ravel(fitted.intercept_)[0], 0.0)[0].failed


# scikit-learn cannot leave a linear model's bias free.
IN_SKLEARN = [vector for vector in VECTORS.values() if vector.task.intercept_scaling != "inf"]


def test_scikit_learn_meets_every_allowance():
    assert [vector.name for vector in IN_SKLEARN if misses(vector)] == []


@pytest.mark.parametrize("setting", ["C", "nu", "epsilon", "gamma"])
def test_a_setting_that_is_a_little_off_misses_most(setting):
    drawn = [v for v in IN_SKLEARN if v.name not in FORMS and getattr(v.task, setting)]
    assert np.mean([misses(vector, **{setting: 1.05}) for vector in drawn]) >= 0.7


def test_the_worst_fit_that_the_tolerance_allows_meets_them():
    """Such a fit is the optimum for a linear term that is moved by the whole tolerance."""
    rng = np.random.default_rng(0)
    for vector in VECTORS.values():
        [problem] = vector.task.to_task().problems()
        for _ in range(3):
            moves = vector.allowance.tol * rng.choice([-1, 1], len(problem.y))
            best = solve_problem(replace(problem, y=problem.y + moves))
            beta, scores = best.fit.beta, best.scores(np.array(vector.probes))
            W = best.objective - moves @ beta
            assert not any(f.failed for f in vector.judge(scores, best.fit.bias, W)), vector.name
            if vector.optimum.epsilon:
                error = abs(best.fit.tube - float(vector.optimum.epsilon))
                assert error <= vector.allowance.epsilon
