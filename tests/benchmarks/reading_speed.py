"""CPU time and peak memory of `read_data`, each file in a fresh process, beside a plain reader.

Usage: python tests/benchmarks/reading_speed.py [ROWS ...]
"""

import io
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import openpyxl

FEATURES, DISTINCT_ROWS = 20, 10_000
OURS = "from svm_verify.formats.data import read_data as read"
PEERS = {
    "csv": "from pandas import read_csv as read",
    "svmlight": "from sklearn.datasets import load_svmlight_file as read",
    "xlsx": "import pandas; read = lambda path: pandas.read_excel(path, engine='calamine')",
    "npz": "import numpy; read = lambda path: dict(numpy.load(path))",
}
MEASURE = """
import resource, sys, time
read(sys.argv[1])
print(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)
"""


def write(path, kind, repeats):
    X = np.random.default_rng(0).normal(size=(DISTINCT_ROWS, FEATURES)).round(6)
    y = (X[:, 0] > 0) * 1
    rows = list(zip(X.tolist(), y.tolist(), strict=True))
    if kind == "npz":
        np.savez(path, X=np.tile(X, (repeats, 1)), y=np.tile(y, repeats))
    elif kind == "xlsx":
        cells = ("".join(f"<c><v>{value}</v></c>" for value in [*x, label]) for x, label in rows)
        write_workbook(path, "".join(f"<row>{row}</row>" for row in cells), repeats)
    else:
        lines = (
            ",".join(map(str, [*x, label]))
            if kind == "csv"
            else " ".join([str(label), *(f"{i}:{value}" for i, value in enumerate(x, 1))])
            for x, label in rows
        )
        text = "\n".join(lines) + "\n"
        with path.open("w") as stream:
            stream.writelines([text] * repeats)


def write_workbook(path, rows, repeats):
    """openpyxl would take minutes over a million rows, so it only lends the empty frame."""
    openpyxl.Workbook().save(empty := io.BytesIO())
    with zipfile.ZipFile(empty) as frame, zipfile.ZipFile(path, "w") as book:
        for name in frame.namelist():
            parts = [frame.read(name)]
            if name.endswith("sheet1.xml"):
                body = [rows.encode()] * repeats
                parts = [b"<worksheet><sheetData>", *body, b"</sheetData></worksheet>"]
            with book.open(name, "w") as member:
                member.writelines(parts)


def measure(reader, path):
    output = subprocess.check_output([sys.executable, "-c", reader + MEASURE, path], text=True)
    return map(float, output.split())


def main(sizes):
    print("| Format | Rows | CPU, s | Peak, MB | Time against the plain reader |")
    print("|---|---|---|---|---|")
    for kind, peer in PEERS.items():
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, f"data.{kind}"), kind, size // DISTINCT_ROWS)
                (ours, peak), (theirs, _) = measure(OURS, path), measure(peer, path)
            print(
                f"| {kind} | {size:,} | {ours:.1f} | {peak:,.0f} | {ours / theirs:.1f}× |",
                flush=True,
            )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100_000, 1_000_000])
