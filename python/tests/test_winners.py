"""A sweep's winners, as a table."""

import csv
import json

import pytest

import tpusim
from tpusim import _winners

JOB = {
    "kernel": "add",
    "shape": {"rows": 4096, "cols": 512},
    "sweep": {"vmem_limit_mib": [0.01, 16], "tiling.block_rows": [8, 256]},
}


def test_each_group_has_a_row_in_both_formats(tmp_path):
    sweep = tpusim.sweep(JOB, timing_only=True)
    time = min(point["report"]["time_us"] for point in sweep.points if point["status"] == "ok")
    assert sweep.winners == [
        {"vmem_limit_mib": 0.01},
        {"vmem_limit_mib": 16, "tiling.block_rows": 256, "time_us": time},
    ]

    sweep.save_winners(tmp_path / "best.json")
    assert json.loads((tmp_path / "best.json").read_text())["winners"] == sweep.winners
    sweep.save_winners(tmp_path / "best.CSV")
    assert (tmp_path / "best.CSV").read_text() == f"vmem_limit_mib,tiling.block_rows,time_us\n0.01,,\n16,256,{time}\n"
    with pytest.raises(tpusim.InputError, match=r"end it with \.json or \.csv"):
        sweep.save_winners(tmp_path / "best.txt")


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    _winners.save([{"case": '=1+1, "é"\n', "shift": -1, "blocks": [8, 128]}], tmp_path / "best.csv")
    with (tmp_path / "best.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.DictReader(file)) == [{"case": '\'=1+1, "é"\n', "shift": "-1", "blocks": "[8, 128]"}]
