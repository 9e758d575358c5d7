"""Errors and regret of imported rows, each of which has its kernels' predicted time and the time around them."""

import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache/bench/upstream"
LIBRARY_ROWS = ROOT / "configs/measurements/silicon.jsonl"

Row = dict[str, Any]


def predicted_us(row: Row) -> float:
    return float(row["kernels_us"] + row["around_us"])


def error(row: Row) -> float:
    return predicted_us(row) / float(row["measured_us"]) - 1


def grouped(rows: list[Row], *keys: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[" ".join(row[key] for key in keys)].append(row)
    return groups


def summary(rows: list[Row]) -> dict[str, float]:
    errors = sorted(abs(error(row)) for row in rows)
    return {"rows": len(rows), "median_error": statistics.median(errors), "p90_error": errors[int(0.9 * len(rows))]}


def regrets(rows: list[Row]) -> list[float]:
    """For each sweep of three or more, how much slower the tiling that is picked really was than the best."""
    found = []
    for sweep in grouped(rows, "sweep").values():
        if len(sweep) >= 3:
            picked = min(sweep, key=lambda row: (predicted_us(row), -row["measured_us"]))
            found.append(picked["measured_us"] / min(row["measured_us"] for row in sweep) - 1)
    return found


def print_table(rows: list[Row]) -> None:
    print(f"\n{'':34} {'rows':>4} {'median':>7} {'90th':>7} {'signed':>7}")
    for name, group in [*sorted(grouped(rows, "kernel", "chip").items()), *sorted(grouped(rows, "chip").items())]:
        scores, signed = summary(group), statistics.median(map(error, group))
        print(f"{name:34} {len(group):4} {scores['median_error']:7.1%} {scores['p90_error']:7.1%} {signed:+7.1%}")
