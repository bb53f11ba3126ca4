"""What a target is asked, and what it shows, in this package's conventions."""

from dataclasses import dataclass

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.link import Sigmoids
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.tolerances.stopping import DEFAULT_TOL

NOT_A_CLASS = -1


@dataclass(frozen=True, eq=False)
class Request:
    """Train on `task` (an exporter loads `model` instead), then answer at `probes`.

    The first `single_rows` probes are also asked one at a time. An `earlier` task is fitted
    first on the same object, to expose state kept between fits. `tol` goes to built-in targets.
    `gamma_word`, "scale" or "auto", resolves to the task's gamma, for targets that know it.
    `balanced` says the same of that word and the class weights. A `later` task makes a second
    model before the first is asked, to expose state that they share.
    """

    task: Task
    probes: Rows
    single_rows: int = 0
    earlier: Task | None = None
    model: Model | None = None
    seed: int = 0
    tol: float = DEFAULT_TOL
    gamma_word: str | None = None
    balanced: bool = False
    later: Task | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """Whatever a target showed; `None` is what it does not offer.

    Arrays of floats have a column for each of `class_pairs`, positive for the later class.
    Row s of `coef` (signed) belongs to training row `support[s]`, or to the point `vectors[s]`.
    `w` has a row for each feature. Labels are indices into the task's classes, or `NOT_A_CLASS`.
    `row_scores` and `row_labels` answer the first probes, asked one at a time.
    `leaders` are the classes that lead in a one-against-rest `decision_function`.
    `recoded_labels` says that two classes given as ±1 came back as 0/1, or the reverse.
    `probabilities` have a column for each class, and `link` is the calibrator stored with them.
    """

    coef: Floats | None = None
    support: Indices | None = None
    vectors: Rows | None = None
    w: Floats | None = None
    bias: Floats | None = None
    scores: Floats | None = None
    row_scores: Floats | None = None
    labels: Indices | None = None
    row_labels: Indices | None = None
    leaders: Indices | None = None
    recoded_labels: bool = False
    single_precision: bool = False
    changed_input: bool = False
    probabilities: Floats | None = None
    log_probabilities: Floats | None = None
    link: Sigmoids | None = None

    def model(self, task: Task) -> Model:
        """For evidence with coefficients and a bias."""
        assert self.coef is not None
        assert self.bias is not None
        vectors = task.X[self.support] if self.vectors is None else self.vectors
        return Model(
            task.kernel, task.classes, vectors, self.coef, self.bias, self.support, self.link
        )
