"""Runs clang-tidy on each file of a finished build, unless it has already passed as it is.

Usage: tidy.py CLANG_TIDY BUILD_FOLDER [FILE_OR_FOLDER...]
"""

import functools
import hashlib
import json
import os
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


def tidy(tool: str, build: Path, source: Path, receipt: Path) -> bool:
    done = subprocess.run([tool, "-p", str(build), *FLAGS, str(source)], check=False, capture_output=True, text=True)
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

    receipts = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.is_relative_to(build) or not any(source.is_relative_to(place) for place in wanted):
            continue
        words = shlex.split(entry["command"])
        target = words[words.index("-o") + 1]
        if target not in dependencies:
            continue  # of a target that is not built by default
        rules = [folder / ".clang-tidy" for folder in source.parents if (folder / ".clang-tidy").exists()]
        receipts[source] = PASSED / fingerprint(settings + entry["command"], rules + dependencies[target])

    changed = [source for source, receipt in receipts.items() if not receipt.exists()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = list(pool.map(lambda source: tidy(tool, build, source, receipts[source]), changed)).count(False)
    print(f"clang-tidy: {len(receipts)} files, {len(receipts) - len(changed)} unchanged, {failed} with findings")
    return 1 if failed or not receipts else 0


if __name__ == "__main__":
    sys.exit(main())
