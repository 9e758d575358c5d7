"""Runs clang-tidy on each unit of a finished build, unless it has already passed as it is.

A unit holds all the files of a target, so the headers that they share are parsed once. In build-edit it is one file.

Usage: tidy.py CLANG_TIDY BUILD_FOLDER [FILE_OR_FOLDER...]
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = ROOT / ".cache" / "tidy"
RULES = ROOT / ".clang-tidy"
FLAGS = ["--quiet", f"--config-file={RULES}"]
# The commands are GCC's, and some of its options mean nothing to clang.
FLAGS += ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-unused-command-line-argument"]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest_of(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def dependencies_by_object(build: Path) -> dict[str, list[Path]]:
    """Every file that each object was compiled from, as Ninja recorded it."""
    records = (record.splitlines() for record in output_of("ninja", "-C", str(build), "-t", "deps").split("\n\n"))
    return {lines[0].split(": #deps")[0]: [build / line.strip() for line in lines[1:]] for lines in records if lines}


def fingerprint(settings: str, files: list[Path]) -> str:
    digest = hashlib.sha256(settings.encode())
    for file in files:
        digest.update(digest_of(file))
    return digest.hexdigest()


def sources_in(unit: Path) -> list[Path]:
    """The files that a unity build joined in this one, or else the file itself."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())]


def tidy(tool: str, unit: Path, options: list[str], receipt: Path) -> bool:
    done = subprocess.run([tool, *FLAGS, str(unit), "--", *options], check=False, capture_output=True, text=True)
    if done.returncode == 0:
        receipt.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    tool, build = sys.argv[1], Path(sys.argv[2]).resolve()
    wanted = [Path(name).resolve() for name in sys.argv[3:]] or [ROOT]
    settings = output_of(tool, "--version") + " ".join(FLAGS)
    dependencies = dependencies_by_object(build)
    PASSED.mkdir(parents=True, exist_ok=True)

    receipts, options = {}, {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words.index("-o")
        if words[output + 1] not in dependencies:
            continue  # of a target that is not built by default
        unit = Path(entry["file"]).resolve()
        sources = [source for source in sources_in(unit) if not source.is_relative_to(build)]
        if any(source.is_relative_to(place) for source in sources for place in wanted):
            inputs = [RULES, *dependencies[words[output + 1]]]
            receipts[unit] = PASSED / fingerprint(f"{settings} {entry['command']}", inputs)
            options[unit] = words[1:output]

    changed = [unit for unit, receipt in receipts.items() if not receipt.exists()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = pool.map(lambda unit: tidy(tool, unit, options[unit], receipts[unit]), changed)
        failed = list(passed).count(False)
    print(f"clang-tidy: {len(receipts)} units, {len(receipts) - len(changed)} unchanged, {failed} with findings")
    return 1 if failed or not receipts else 0


if __name__ == "__main__":
    sys.exit(main())
