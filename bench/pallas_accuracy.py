"""Times upstream's Pallas kernels, imported unmodified, against times from real chips.

It also checks that each library kernel takes the time of the upstream one that it follows.
Exits 1 if a target is missed. Run: bench/run pallas_accuracy
"""

import argparse
import json
import shutil
import statistics
import sys
import warnings
from pathlib import Path

import refit
from scores import CACHE, LIBRARY_ROWS, error, grouped, print_table, regrets, summary
from upstream import attention, layers, packages
from upstream.rows import Row, read_rows

import tpusim
import tpusim.pallas

TARGETS = {"median_error": 0.04, "p90_error": 0.13, "worst_group": 0.12, "mean_regret": 0.02, "worst_regret": 0.08}
TWIN_TOLERANCE = 0.05
# Splash's gradient was timed with a d_out that XLA had just made. So its imported dkv kernel may find every operand in
# VMEM, which a library kernel cannot state for one stage alone.
WIDER_TOLERANCES = {"splash_attention_backward": 0.08}
# These stages do what XLA does upstream, which is no part of the imported kernels' time.
XLA_STAGES = ("plan", "dot", "sum")
# The library has no kernel with sequence-minor operands, and none that skips the hidden half of a diagonal block.
UNFOLLOWED_SETTINGS = ("layouts", "qk_diag_skip")


def import_row(row: Row, folder: Path) -> Row:
    """Adds the kernels' saved jobs and time, and what was timed around them."""
    function, arguments = (vars(attention) | vars(layers))[row["kernel"]](row)
    shutil.rmtree(folder, ignore_errors=True)
    options = {"chip": row["chip"], "vmem_limit_mib": row.get("vmem_limit_mib"), "timing_only": True, "save": folder}
    result = tpusim.pallas.run(function, *arguments, **options)
    around_us = row.get("host_us", 0) + (result.total_us - result.time_us if row["covers"] == "function" else 0)
    jobs = [str(next(folder.glob(f"{call}_*.json"))) for call in range(len(result.calls))]
    return row | {"jobs": jobs, "kernels_us": result.time_us, "around_us": around_us}


def import_rows(prefixes: list[str]) -> list[Row]:
    packages.fetch(CACHE)
    packages.make_importable(CACHE)
    warnings.simplefilter("ignore")
    chosen = [(number, row) for number, row in enumerate(read_rows()) if row["sweep"].startswith(tuple(prefixes) or "")]
    return [import_row(row, CACHE / "jobs" / str(number)) for number, row in chosen]


def accuracy_holds(rows: list[Row]) -> bool:
    for name, sweep in grouped(rows, "sweep").items():
        print(f"{name}: {' '.join(f'{error(row):+.0%}' for row in sweep)}")
    print_table(rows)
    pairs = [summary(group)["median_error"] for group in grouped(rows, "kernel", "chip").values() if len(group) >= 4]
    found = regrets(rows) or [0.0]
    got = summary(rows) | {
        "worst_group": max(pairs, default=0),
        "mean_regret": statistics.mean(found),
        "worst_regret": max(found),
    }
    print(", ".join(f"{key} {got[key]:.1%} (target {target:.0%})" for key, target in TARGETS.items()))
    return all(got[key] <= target for key, target in TARGETS.items())


def twins_agree(rows: list[Row]) -> bool:
    """A library row is the twin of the imported row that has the same measurement."""
    imported = {
        refit.identity(row): row for row in rows if not any(key in row["tiling"] for key in UNFOLLOWED_SETTINGS)
    }
    gaps = []
    for row in read_rows(LIBRARY_ROWS):
        if twin := imported.get(refit.identity(row)):
            stages = tpusim.run(row["job"], timing_only=True).report["stages"]
            gap = sum(stage["time_us"] for stage in stages if stage["name"] not in XLA_STAGES) / twin["kernels_us"] - 1
            gaps.append({"kernel": row["job"]["kernel"], "chip": twin["chip"], "gap": gap})
    print(f"\n{'library against imported':34} {'rows':>4} {'worst':>7}")
    for name, group in sorted(grouped(gaps, "kernel", "chip").items()):
        print(f"{name:34} {len(group):4} {max((row['gap'] for row in group), key=abs):+7.1%}")
    return all(abs(row["gap"]) <= WIDER_TOLERANCES.get(row["kernel"], TWIN_TOLERANCE) for row in gaps)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="*", help="keep the sweeps whose names start with one of these")
    parser.add_argument("--refit", action="store_true", help="refit the shipped chips to the rows of the last run")
    parser.add_argument("--left-out", action="store_true", help="score those rows from fits that leave each sweep out")
    options = parser.parse_args()
    last_run = CACHE / "imported.json"
    if options.refit or options.left_out:
        if not last_run.exists():
            parser.error("no rows have been imported yet; run it once without options")
        (refit.refit_chips if options.refit else refit.score_left_out)(json.loads(last_run.read_text()))
        return 0
    rows = import_rows(options.sweeps)
    if not rows:
        parser.error("no sweep's name starts like that; see bench/upstream/times.jsonl")
    if not options.sweeps:
        last_run.write_text(json.dumps(rows))
    return 0 if all([accuracy_holds(rows), twins_agree(rows)]) else 1


if __name__ == "__main__":
    sys.exit(main())
