import shutil
import sys
from pathlib import Path

import pytest

import svm_reference
from support.handwritten import RBF, outcome_of, right_answer
from svm_verify.core.errors import InputError
from svm_verify.targets.session import open_target

TRAINER = "def train(X, y, *, C, gamma):\n    return {'alpha': [1] * len(y), 'bias': BIAS}\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name, module in sys.modules.copy().items():
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("target", "files"),
    [
        ("mine:train", {"mine.py": f"BIAS = 7\n{TRAINER}"}),
        (
            "a b/mine.py:train",
            {"a b/mine.py": f"from near import BIAS\n{TRAINER}", "a b/near.py": "BIAS = 7"},
        ),
        (
            "src/pack/mine.py:train",
            {
                "src/pack/mine.py": f"from . import BIAS\n{TRAINER}",
                "src/pack/__init__.py": "BIAS = 7",
            },
        ),
        ("pack/__init__.py:train", {"pack/__init__.py": f"BIAS = 7\n{TRAINER}"}),
        (
            "x/random.py:train",
            {"x/random.py": f"import random\nBIAS = random.randint(7, 7)\n{TRAINER}"},
        ),
        ("my-svm.v2.py:train", {"my-svm.v2.py": f"BIAS = 7\n{TRAINER}"}),
    ],
)
def test_targets_by_name(target, files):
    write(files)
    assert outcome_of(target).evidence.bias == [7]


def test_a_copy_of_an_installed_package_is_what_gets_audited():
    shutil.copytree(Path(svm_reference.__file__).parent, "svm_reference")
    with Path("svm_reference/estimator.py").open("a") as file:
        file.write("\nSVC.predict = lambda self, Z: [1] * len(Z)\n")
    assert set(outcome_of("svm_reference/estimator.py:SVC").evidence.labels) == {1}
    assert outcome_of("reference").evidence.labels.tolist() == (right_answer(RBF)[2] > 0).tolist()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("sklaern", "unknown target 'sklaern'.* sklearn,"),
        ("mine.py", "which class or function.* mine.py:NAME"),
        ("absent.py:train", "there is no file absent.py"),
        ("absent:train", "No module named 'absent'"),
        ("mine.py:fit", "has no 'fit'; it defines train"),
        ("broken.py:train", "SyntaxError"),
        ("raises.py:train", r"ZeroDivisionError.*raises.py, line 1"),
        ("exits.py:train", r"called exit\(0\)"),
    ],
)
def test_a_target_that_cannot_be_loaded_is_bad_input(target, message):
    write(
        {
            "mine.py": TRAINER,
            "broken.py": "def",
            "raises.py": "1/0",
            "exits.py": "raise SystemExit(0)",
        }
    )
    with pytest.raises(InputError, match=message):
        outcome_of(target)


def test_a_missing_library_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    monkeypatch.delitem(sys.modules, "svm_verify.targets.builtin.opencv_trainer", raising=False)
    with pytest.raises(InputError, match=r'pip install opencv-contrib.*pip install "\.\[opencv\]"'):
        outcome_of("opencv-defaults")


def test_a_missing_program_gives_its_install_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt install r-cran-e1071"):
        outcome_of("e1071")


@pytest.mark.parametrize(
    "options", [{"target": None}, {"command": "x"}, {"jobs": -1}, {"jobs": 999}, {"timeout": 0}]
)
def test_bad_options(options):
    with pytest.raises(InputError), open_target(**{"target": "sklearn", **options}):
        pass
