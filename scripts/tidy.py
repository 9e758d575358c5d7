"""Runs clang-tidy on each file of a finished build, unless it has already passed as it is.

The build compiles a target's files together. Here each is compiled alone, which also finds a missing include.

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
FLAGS = ["--quiet", "--extra-arg=-Wno-unknown-warning-option"]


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


def tidy(tool: str, source: Path, options: list[str], receipt: Path) -> bool:
    done = subprocess.run([tool, *FLAGS, str(source), "--", *options], check=False, capture_output=True, text=True)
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
        for source in sources_in(Path(entry["file"]).resolve()):
            if source.is_relative_to(build) or not any(source.is_relative_to(place) for place in wanted):
                continue
            rules = [folder / ".clang-tidy" for folder in source.parents if (folder / ".clang-tidy").exists()]
            inputs = rules + dependencies[words[output + 1]]
            receipts[source] = PASSED / fingerprint(f"{settings} {entry['command']} {source}", inputs)
            options[source] = words[1:output]

    changed = [source for source, receipt in receipts.items() if not receipt.exists()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = pool.map(lambda source: tidy(tool, source, options[source], receipts[source]), changed)
        failed = list(passed).count(False)
    print(f"clang-tidy: {len(receipts)} files, {len(receipts) - len(changed)} unchanged, {failed} with findings")
    return 1 if failed or not receipts else 0


if __name__ == "__main__":
    sys.exit(main())
