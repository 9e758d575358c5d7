"""Estimates the published steps of published_steps.jsonl, and prints the table of docs/accuracy.md.

Exits 1 if a step that ran does not fit, one that overflowed does, or a target is missed.
Run: bench/run model_accuracy [KEY=VALUE...], where each assignment overrides every job.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MEDIAN_TARGET, P90_TARGET = 0.12, 0.30
DOES_NOT_FIT = 3


def estimate_ms(job: dict[str, Any], assignments: list[str]) -> float | None:
    """None if the step does not fit."""
    command = [str(ROOT / "build/tpusim"), "model", "-", "--json", *(f"--set={each}" for each in assignments)]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, check=False)
    if done.returncode == DOES_NOT_FIT:
        return None
    if done.returncode != 0:
        sys.exit(done.stderr)
    return float(json.loads(done.stdout)["step_ms"])


def time_text(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "does not fit"
    return f"{milliseconds / 1000:.2f} s" if milliseconds >= 1000 else f"{milliseconds:.1f} ms"


def main() -> None:
    errors: list[float] = []
    fits_agree = True
    print("| Step | Published | Estimated | Error |\n|---|---|---|---|")
    for line in (ROOT / "bench/published_steps.jsonl").read_text().splitlines():
        row = json.loads(line)
        published, estimated = row["step_ms"], estimate_ms(row["job"], sys.argv[1:])
        fits_agree &= (published is None) == (estimated is None)
        error = ""
        if published and estimated:
            errors.append(abs(estimated / published - 1))
            error = f"{estimated / published - 1:+.0%}"
        print(f"| `{row['name']}` | {time_text(published)} | {time_text(estimated)} | {error} |", flush=True)

    median, p90 = statistics.median(errors), sorted(errors)[int(0.9 * len(errors))]
    print(f"\n{len(errors)} steps: median error {median:.1%}, 90th percentile {p90:.1%}")
    sys.exit(0 if fits_agree and median <= MEDIAN_TARGET and p90 <= P90_TARGET else 1)


if __name__ == "__main__":
    main()
