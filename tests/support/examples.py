"""Run the examples on a page of the manual.

Python blocks run in one namespace. In console blocks, each `$ svm-verify` line must exit with 0,
or with the status that its `# exit N` comment states. A block that starts `# file: name` is saved.

With `check_output`, a command must also print the lines shown below it, and a Python block those of
the `output` block that follows it. They may be an excerpt:
`…` stands for any text within a line or, alone, for any lines. Spacing does not count.
"""

import io
import re
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path

from support.commands import invoke

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ svm-verify (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def tidy(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def shows(shown, printed):
    """Whether the lines `shown` in the manual are among those `printed`, in the same order."""
    lines = (
        r"(?:.*\n)*?" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + r"\n"
        for line in tidy(shown)
    )
    return bool(re.search("^" + "".join(lines), "\n".join(tidy(printed)) + "\n", re.MULTILINE))


def assert_shows(shown, printed):
    if not shows(shown, printed):
        raise AssertionError(f"The page shows:\n{shown}\nIt prints:\n{printed}")


def run_commands(console, check_output):
    for line, shown in COMMAND.findall(console):
        stated = re.search(r"# exit (\d)$", line)
        result = invoke(*shlex.split(line, comments=True))
        assert result.exit_code == (int(stated[1]) if stated else 0), f"{line}\n{result.output}"
        if check_output:
            assert_shows(shown, result.output)


def run_examples(page, tmp_path, monkeypatch, check_output=False):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    namespace = {"__name__": "__main__"}
    for language, text in blocks(page):
        if saved := re.match(r"# file: (\S+)\n", text):
            Path(saved[1]).write_text(text[saved.end() :], encoding="utf-8")
        elif language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(compile(text, str(page), "exec"), namespace)
        elif language == "output" and check_output:
            assert_shows(text, printed.getvalue())
        elif language == "console":
            run_commands(text, check_output)
