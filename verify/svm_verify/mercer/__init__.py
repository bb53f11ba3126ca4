"""Is it a kernel? Every Gram matrix of a kernel is symmetric and has vᵀKv ≥ 0 for all v.

A witness is a set of points, with a vector v, on which that is broken by more than rounding.
"""

from svm_verify.mercer.functions import check_kernel
from svm_verify.mercer.gram import check_gram

__all__ = ["check_gram", "check_kernel"]
