"""Draws docs/accuracy.svg, predicted against measured times. It needs matplotlib.

build/tpusim validate --json | python3 scripts/plot_accuracy.py docs/accuracy.svg
"""

import json
import sys

import matplotlib.pyplot as plt

MARKERS = {"v5e": "o", "v5p": "s", "v6e": "^", "v7x": "D"}
LIMITS_US = (8, 20_000)
BAND = 0.15


def main(output: str) -> None:
    rows = json.load(sys.stdin)["rows"]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tpusim", "font.family": "sans-serif"})
    figure, panels = plt.subplots(1, 2, figsize=(9, 4.6), sharey=True, layout="constrained")
    for panel, key, title in zip(panels, ("predicted_us", "roofline_us"), ("tpusim", "A roofline"), strict=True):
        low, high = ([limit * factor for limit in LIMITS_US] for factor in (1 - BAND, 1 + BAND))
        panel.fill_between(LIMITS_US, low, high, color="0.88", label=f"within {BAND:.0%}")
        for chip, marker in MARKERS.items():
            own = [row for row in rows if row["chip"] == chip]
            times = ([row[column] for row in own] for column in ("measured_us", key))
            panel.scatter(*times, s=16, marker=marker, alpha=0.75, linewidths=0, label=f"{chip} ({len(own)})")
        panel.set(xscale="log", yscale="log", xlim=(50, LIMITS_US[1]), ylim=LIMITS_US, title=title)
        panel.set_xlabel("measured time, µs")
    panels[0].set_ylabel("predicted time, µs")
    panels[0].legend(loc="lower right", frameon=False)
    figure.savefig(output, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(sys.argv[1])
