"""Measures the first build of the executable, beside one that compiles each file alone. Exits 1 unless it is halved.

Usage: bench/run first_build
"""

import sys
import tempfile
from pathlib import Path

from measure import measure

ROOT = Path(__file__).resolve().parent.parent
BUILD = 'cmake -S "$1" -B "$2" -G Ninja -DTPUSIM_UNITY="$3" && CCACHE_DISABLE=1 cmake --build "$2" --target tpusim'


def minutes_of_cpu(unity: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (cost,) = measure(["bash", "-c", BUILD, "bash", ROOT, folder, unity], cores=2)
    return cost.cpu / 60


def main() -> int:
    together, apart = minutes_of_cpu("ON"), minutes_of_cpu("OFF")
    print(f"The first build: {together:.1f} minutes of CPU, {together / apart:.0%} of {apart:.1f} for each file alone")
    return 0 if together <= apart / 2 else 1


if __name__ == "__main__":
    sys.exit(main())
