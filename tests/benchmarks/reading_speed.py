"""CPU time and peak memory of `read_data`, each file in a fresh process, beside a plain reader.

Each figure is the best of three runs.

Usage: python tests/benchmarks/reading_speed.py [ROWS ...] [FORMAT ...]
"""

import gzip
import io
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

FEATURES, DISTINCT_ROWS, RUNS = 20, 10_000, 3
OURS = "from svm_verify.formats.data import read_data as read"
PEERS = {
    "csv": "from pandas import read_csv as read",
    "named.csv": "from pandas import read_csv as read",
    "csv.gz": "from pandas import read_csv as read",
    "parquet": "from pandas import read_parquet as read",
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
    elif kind == "parquet":
        pd.DataFrame(np.tile(np.c_[X, y], (repeats, 1))).add_prefix("f").to_parquet(path)
    elif kind == "named.csv":
        # As pandas saves a frame: a header, every digit, and classes that are words.
        frame = pd.DataFrame(X / 3).add_prefix("f").assign(kind=np.where(y, "robin", "great tit"))
        header, body = frame.to_csv(index=False).split("\n", 1)
        with path.open("w") as stream:
            stream.writelines([header, "\n", *[body] * repeats])
    elif kind == "xlsx":
        cells = ("".join(f"<c><v>{value}</v></c>" for value in [*x, label]) for x, label in rows)
        write_workbook(path, "".join(f"<row>{row}</row>" for row in cells), repeats)
    else:
        lines = (
            ",".join(map(str, [*x, label]))
            if kind.startswith("csv")
            else " ".join([str(label), *(f"{i}:{value}" for i, value in enumerate(x, 1))])
            for x, label in rows
        )
        text = "\n".join(lines) + "\n"
        content = gzip.compress(text.encode()) if kind == "csv.gz" else text.encode()
        with path.open("wb") as stream:
            stream.writelines([content] * repeats)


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
    return tuple(map(float, output.split()))


def main(sizes, kinds):
    print("| Format | Rows | CPU, s | Peak, MB | Time against the plain reader |")
    print("|---|---|---|---|---|")
    for kind in kinds:
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"data.{kind}")
                # A child's peak memory starts at its parent's, so this process stays small.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(write, path, kind, size // DISTINCT_ROWS).result()
                runs = [(measure(OURS, path), measure(PEERS[kind], path)) for _ in range(RUNS)]
            (ours, peak), (theirs, _) = map(min, zip(*runs, strict=True))
            print(
                f"| {kind} | {size:,} | {ours:.1f} | {peak:,.0f} | {ours / theirs:.1f}× |",
                flush=True,
            )


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    main(sizes or [100_000, 1_000_000], [word for word in sys.argv[1:] if word in PEERS] or PEERS)
