"""Draws docs/accuracy.svg, predicted against measured times. It needs matplotlib.

After `bench/run pallas_accuracy --left-out`:
build/tpusim validate --json | python3 scripts/plot_accuracy.py docs/accuracy.svg
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

LEFT_OUT = Path(__file__).resolve().parent.parent / ".cache/bench/upstream/left_out.json"
MARKERS = {"v4": "v", "v5e": "o", "v5p": "s", "v6e": "^", "v7x": "D"}
LIMITS_US = (8, 600_000)
BAND = 0.15


def main(output: str) -> None:
    contents = [
        ("tpusim: imported kernels, left out of the fit", json.loads(LEFT_OUT.read_text())["rows"], "predicted_us"),
        ("A roofline: the library's kernels", json.load(sys.stdin)["rows"], "roofline_us"),
    ]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tpusim", "font.family": "sans-serif"})
    figure, panels = plt.subplots(1, 2, figsize=(9, 4.6), sharey=True, layout="constrained")
    for panel, (title, rows, key) in zip(panels, contents, strict=True):
        low, high = ([limit * factor for limit in LIMITS_US] for factor in (1 - BAND, 1 + BAND))
        panel.fill_between(LIMITS_US, low, high, color="0.88", label=f"within {BAND:.0%}")
        for chip, marker in MARKERS.items():
            own = [row for row in rows if row["chip"] == chip]
            times = ([row[column] for row in own] for column in ("measured_us", key))
            panel.scatter(*times, s=16, marker=marker, alpha=0.75, linewidths=0, label=f"{chip} ({len(own)})")
        panel.set(xscale="log", yscale="log", xlim=(30, LIMITS_US[1]), ylim=LIMITS_US, title=title)
        panel.set_xlabel("measured time, µs")
    panels[0].set_ylabel("predicted time, µs")
    panels[0].legend(loc="lower right", frameon=False)
    figure.savefig(output, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(sys.argv[1])
