"""Follows the README and the tutorial from top to bottom, in an empty folder.

A listing whose first line is a comment with a file's name is saved under it. Other `python` listings are run, and so is
each line of an `sh` listing. Each line of a `text` listing must begin some line of the last command's output, but for
its figures.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tpusim import _executable

ROOT = Path(__file__).resolve().parents[2]
LISTING = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|//) ([\w/]+\.\w+)\n")
# These install or test the project. scripts/prove_install.sh tries installation, in a system of its own.
SETUP = re.compile(
    r"(sudo |git clone |cd tpusim|\./check|cmake |(python3? -m )?pip install |python3? -m venv|\. |source )"
)


def without_figures(line):
    """Keeps whole numbers of one or two digits, such as lines and indices."""
    return re.sub(r"[█·]+|[\d.]+%|\d[\d,]*\.\d+(e[-+]\d+)?|\d[\d,]{2,}\d|\d{3}", "N", " ".join(line.split()))


class Reader:
    def __init__(self, folder):
        self.folder = folder
        self.commands = 0
        self.output = ""
        (folder / "tpusim").symlink_to(_executable.locate())
        for name in ("configs", "kernels"):
            (folder / name).symlink_to(ROOT / name)

    def run(self, command, status=0):
        path = os.pathsep.join([str(self.folder), os.environ["PATH"]])
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={**os.environ, "PATH": path, "BROWSER": "true"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, f"{command[-1]}\n{done.stdout}"
        self.commands += 1
        self.output += done.stdout

    def follow(self, language, text):
        if name := FILE_NAME.match(text):
            (self.folder / name[1]).write_text(text)
        elif language == "python" and re.search(r"^kernel \w+\(", text, re.MULTILINE):
            (self.folder / "listing.tile").write_text(text)
            self.run(["tpusim", "run", "listing.tile"])
        elif language == "python":
            self.run([sys.executable, "-c", text])
        elif language == "json":
            (self.folder / "listing.json").write_text(text)
            self.run(["tpusim", "run", "listing.json", "--timing-only"])
        elif language == "sh":
            self.output = ""
            for line in text.replace("\\\n", "").splitlines():
                status = re.search(r"# exit status (\d)", line)
                if line.strip() and not SETUP.match(line):
                    self.run(["sh", "-c", line], int(status[1]) if status else 0)
        elif language == "text":
            printed = [without_figures(line) for line in self.output.splitlines()]
            for line in text.splitlines():
                shown = without_figures(line).removesuffix("...")
                assert any(other.startswith(shown) for other in printed), f"{line}\nis not in\n{self.output}"


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_every_listing_works(page, tmp_path):
    reader = Reader(tmp_path)
    for language, text in LISTING.findall((ROOT / page).read_text()):
        reader.follow(language, text)
    assert reader.commands > 0
