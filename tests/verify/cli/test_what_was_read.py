import json
from pathlib import Path

import pytest

from support.commands import invoke

ROWS = "".join(f"{i},{'ab'[i % 2]},{i % 2 + i / 64},{i % 3}\n" for i in range(40))
SKIPPED = ["row 1 (a title)", "row 3 (units)", "column 1 (row names)"]


@pytest.mark.usefixtures("in_an_empty_folder")
@pytest.mark.parametrize(
    "line",
    [
        "solve t.csv",
        "certify m.json t.csv",
        "audit reference --data t.csv --jobs 0",
        "golden record reference b.json --data t.csv --jobs 0 --overwrite",
        "trace t.csv --steps 1",
        "compare t.csv --models linear --candidates 1 --jobs 0 --cache cache",
    ],
)
def test_every_command_says_what_it_read(line):
    Path("t.csv").write_text(f"Trial 4\n,label,size,age\n,,cm,years\n{ROWS}")
    invoke("solve", "t.csv", "-o", "m.json")
    label = "column 2 ('label')"
    said = f"read t.csv: 40 rows of 2 features; the label is {label}; skipped {', '.join(SKIPPED)}"
    assert said in invoke(*line.split()).stdout
    assert json.loads(invoke(*line.split(), "--json").stdout)["read"] == [
        {"source": "t.csv", "rows": 40, "features": 2, "label": label, "skipped": SKIPPED}
    ]
