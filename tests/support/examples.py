"""Run the examples on a page of the manual.

Python blocks run in one namespace. In console blocks, each `$ svm-verify` line must exit with 0,
or with the status that its `# exit N` comment states. A block that starts `# file: name` is saved.
"""

import re
import shlex
import sys
from pathlib import Path

from support.commands import invoke

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def run_commands(console):
    for line in re.findall(r"^\$ svm-verify (.*)$", console, re.MULTILINE):
        stated = re.search(r"# exit (\d)$", line)
        result = invoke(*shlex.split(line, comments=True))
        assert result.exit_code == (int(stated[1]) if stated else 0), f"{line}\n{result.output}"


def run_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    namespace = {"__name__": "__main__"}
    for language, text in blocks(page):
        if saved := re.match(r"# file: (\S+)\n", text):
            Path(saved[1]).write_text(text[saved.end() :], encoding="utf-8")
        elif language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        elif language == "console":
            run_commands(text)
