"""Damage a stored JSON file in one place, to fuzz its reader past the first syntax check."""

from hypothesis import strategies as st

ODD_VALUES = [
    *(None, True, 0, -1, 2, 10**30, 0.5, 1e308, "", "nan", "inf", "poly", "precomputed", "refit"),
    *([], [[]], [1], ["a"], [[1.0]], [[1.0, 2.0], [3.0]], {}),
    {"shape": [2, 2], "indptr": [0, 1, 1], "indices": [1], "data": [1.0]},
]


@st.composite
def edits_of(draw, content):
    """`content` with one value, at any depth, removed or replaced."""
    edited = content.copy()
    key = draw(st.sampled_from(list(content) if isinstance(content, dict) else range(len(content))))
    inner = content[key]
    if isinstance(inner, dict | list) and inner and draw(st.integers(0, 4)) < 4:
        edited[key] = draw(edits_of(inner))
    elif draw(st.integers(0, 4)) < 4:
        edited[key] = draw(st.sampled_from(ODD_VALUES))
    else:
        del edited[key]
    return edited
