"""The C++ driver that docs/targets.md offers for copying builds and passes as it is."""

import subprocess

import pytest

from svm_verify import audit
from svm_verify.targets.builtin import DRIVER_FOLDER

pytestmark = pytest.mark.peers


def test_the_cpp_driver_passes_with_its_cache_and_its_model_file(tmp_path):
    driver = tmp_path / "driver"
    subprocess.run(["g++", DRIVER_FOLDER / "libsvm.cpp", "-lsvm", "-o", driver], check=True)
    result = audit(command=str(driver))
    passed = {tag for c in result.facts["cases"] if c["status"] == "pass" for tag in c["tags"]}
    assert result.verdict == "pass"
    assert {"cache", "long", "reload", "weights", "sigmoid"} <= passed
