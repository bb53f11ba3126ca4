"""The zoo of each type but C-SVC: `FAULTY[type]` and `SOUND[type]`, by name."""

from support import zoo
from support.zoo import types_faulty, types_sound
from support.zoo.types_base import EpsilonSvr, NuSvc, NuSvr, OneClass

BASES = {base.type: base for base in (NuSvc, EpsilonSvr, NuSvr, OneClass)}
# The C-SVC's solvers that differ only in reading rows, in the kernel or in scoring.
SHARED_FAULTS = [
    *("GammaHalved", "GammaOffByAPercent", "ScaleFromStandardDeviation", "DistanceNotSquared"),
    *("SigmoidNegated", "GammaAndCoef0Swapped", "DegreeIsTwoOrThree", "HiddenScaling"),
    *("SparseValuesReadAsOnes", "SparseIndicesAssumedSorted", "FeaturesPast256Dropped"),
    *("ScoresSubtractBias", "BatchRowsPast64Repeat", "SingleRowLosesBias", "ExpWrapsAround"),
    *("ConstantColumnsIgnored", "KeepsBiasOfEarlierFit", "StateSharedBetweenObjects"),
]


def _mixed_into(base, variants):
    """Each variant that suits the type, as a class of that type."""

    def suits(variant):
        parents = [own for own in variant.__mro__ if own.__module__ == base.__module__]
        extends = not parents or issubclass(base, parents[0])
        return extends and base.type in getattr(variant, "only", BASES)

    return {
        name: variant if issubclass(variant, base) else type(name, (variant, base), {})
        for name, variant in variants.items()
        if suits(variant)
    }


_FAULTS = zoo.classes_in(types_faulty) | {name: zoo.FAULTY[name] for name in SHARED_FAULTS}
_VARIANTS = zoo.classes_in(types_sound) | {"AllFloat32": zoo.SOUND["AllFloat32"]}
FAULTY = {name: _mixed_into(base, _FAULTS) for name, base in BASES.items()}
SOUND = {name: {"Smo": base} | _mixed_into(base, _VARIANTS) for name, base in BASES.items()}
