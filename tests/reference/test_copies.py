import shutil
from importlib.resources import files

import pytest

from svm_verify import audit


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "right", "wrong", "cause"),
    [
        ("estimator.py", "end.bias", "-end.bias", "negated"),
        ("kernels.py", "exp(-gamma", "exp(-gamma / 2", "as if gamma were"),
    ],
)
def test_an_edited_copy_fails_the_audit(file, right, wrong, cause, tmp_path):
    copy = shutil.copytree(files("svm_reference"), tmp_path / "svm_reference")
    (copy / file).write_text((copy / file).read_text("utf-8").replace(right, wrong), "utf-8")
    result = audit(f"{copy / 'estimator.py'}:SVC", only=["rbf-separable"], jobs=1)
    assert result.verdict == "fail"
    assert cause in result.failures[0].cause
