"""Times a cube product in SCALE-Sim, on one weight-stationary 128x128 array, and writes no traces.

Usage: scale_sim.py SIZE
"""

import configparser
import sys
import tempfile
from pathlib import Path
from typing import Any

from scalesim.scale_sim import scalesim  # type: ignore[import-not-found]

BANKS = {"SRAMBankBandwidth": 10, "SRAMBankNum": 10, "SRAMBankPort": 2, "CustomLayout": False}
SETTINGS: dict[str, dict[str, Any]] = {
    "general": {"run_name": "cube"},
    "run_presets": {"InterfaceBandwidth": "CALC", "UseRamulatorTrace": False},
    "architecture_presets": {
        "ArrayHeight": 128,
        "ArrayWidth": 128,
        "Dataflow": "ws",
        # 16 MiB in all, as a kernel has on v5e.
        "IfmapSramSzkB": 6144,
        "FilterSramSzkB": 6144,
        "OfmapSramSzkB": 4096,
        "IfmapOffset": 0,
        "FilterOffset": 10_000_000,
        "OfmapOffset": 20_000_000,
        "ReadRequestBuffer": 32,
        "WriteRequestBuffer": 32,
    },
    "layout": {operand + key: value for operand in ("Ifmap", "Filter") for key, value in BANKS.items()},
    "sparsity": {"SparsitySupport": False},
}


def main(size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        config, topology, layout = (Path(folder, name) for name in ("scale.cfg", "topology.csv", "layout.csv"))
        settings = configparser.ConfigParser()
        settings.read_dict(SETTINGS)
        with config.open("w") as file:
            settings.write(file)
        topology.write_text(f"Layer, M, N, K,\ncube, {size}, {size}, {size},\n")
        layout.write_text("Layer,\n")
        files = {"config": str(config), "topology": str(topology), "layout": str(layout)}
        scalesim(save_disk_space=True, verbose=False, input_type_gemm=True, **files).run_scale(top_path=folder)
        print(Path(folder, "cube", "COMPUTE_REPORT.csv").read_text())


if __name__ == "__main__":
    main(int(sys.argv[1]))
