"""The rows of the table of speeds, and the commands that they measure."""

import dataclasses
from pathlib import Path

from measure import Command, Cost

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PREFILL = ROOT / "configs/jobs/flash_attention_llama3_8b.json"


@dataclasses.dataclass
class Row:
    work: str
    measured: str
    against: str
    target: str
    holds: bool

    def __str__(self) -> str:
        return f"| {self.work} | {self.measured} | {self.against} | {self.target} | {'yes' if self.holds else 'NO'} |"


def tpusim(command: str, job: str | Path, *flags: str, **sections: dict[str, int]) -> Command:
    settings = [f"--set={name}.{key}={value}" for name, keys in sections.items() for key, value in keys.items()]
    return [BUILD / "tpusim", command, job, "--json", *flags, *settings]


def blocks(size: int) -> dict[str, int]:
    return {"block_q": size, "block_kv": size, "block_kv_compute": size}


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def spent(cost: Cost) -> str:
    return f"{duration(cost.cpu)}, {cost.megabytes:.0f} MB"
