"""Fits the shipped chips to the imported rows, and scores them on sweeps that were left out of the fit."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from scores import CACHE, LIBRARY_ROWS, ROOT, Row, grouped, predicted_us, print_table, regrets, summary
from upstream.rows import read_rows

CHIPS = ROOT / "configs/chips"
SCORES = ROOT / "configs/measurements/imported.json"
FOLDS = 3
# Beyond this share of a row's time, the XLA operations around its kernel would steer the fit.
MOST_AROUND = 1 / 3


def identity(row: Row) -> tuple[str, int]:
    """The same for a library row and an imported one of the same measurement."""
    return row["chip"] if "chip" in row else row["job"]["chip"], round(10 * row["measured_us"])


def _tpusim(*arguments: str | Path) -> Any:
    command = [os.environ.get("TPUSIM", ROOT / "build/tpusim"), *arguments, "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _job(file: str) -> Row:
    """With paths that hold from any folder."""
    job, folder = json.loads(Path(file).read_text()), Path(file).parent
    inputs = {name: str(folder / path) for name, path in job["inputs"].items()}
    return dict(job, kernel=str(folder / job["kernel"]), inputs=inputs)


def _on_rows(command: str, measurements: list[Row], *flags: str) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps(row) + "\n" for row in measurements)
        file.flush()
        return _tpusim(command, file.name, *flags)


def _chip_file(chip: str) -> str:
    """The file, and not the chip in the executable, has the figures that were just fitted or borrowed."""
    return str(CHIPS / f"{chip}.json")


def _measurements(chip: str, rows: list[Row]) -> list[Row]:
    """The imported rows that are mostly one kernel, and the library's rows of other measurements."""
    own = [row for row in rows if row["chip"] == chip and len(row["jobs"]) == 1]
    own = [row for row in own if row["around_us"] <= MOST_AROUND * row["measured_us"]]
    imported = [
        {key: row[key] for key in ("sweep", "measured_us")}
        | {"outside_kernel_us": row["around_us"], "job": _job(row["jobs"][0])}
        for row in own
    ]
    taken = set(map(identity, own))
    library = [row for row in read_rows(LIBRARY_ROWS) if row["job"]["chip"] == chip and identity(row) not in taken]
    # A time of splash's gradient is of several kernels, and the library lacks the layouts that Tokamax's rows ran with.
    library = [row for row in library if row["job"]["kernel"] != "splash_attention_backward"]
    return imported + [row for row in library if row["job"].get("params", {}).get("variant") != "tokamax"]


def _fit(chip: str, measurements: list[Row]) -> Any:
    on_file = [row | {"job": row["job"] | {"chip": _chip_file(chip)}} for row in measurements]
    return _on_rows("calibrate", on_file, "--folds", "0")["figures"]


def _fitted_chips() -> list[str]:
    """In an order in which each follows those that it borrows from."""
    return [file.stem for file in sorted(CHIPS.glob("*.json")) if '"basis": "fitted"' in file.read_text()]


def _set_figure(chip: str, key: str, value: float) -> None:
    """Also in the chips that borrow it. The files keep their layout."""
    unit, name = key.split(".")
    file = CHIPS / f"{chip}.json"
    file.write_text(re.sub(rf'("{unit}": {{[^}}]*?"{name}": )[\d.]+', rf"\g<1>{value:g}", file.read_text(), count=1))
    for other in CHIPS.glob("*.json"):
        if json.loads(other.read_text())["sources"][key]["source"].startswith(f"as on {chip}"):
            _set_figure(other.stem, key, value)


def refit_chips(rows: list[Row]) -> None:
    for chip in _fitted_chips():
        for figure in _fit(chip, _measurements(chip, rows)):
            print(
                f"{chip} {figure['key']}: {figure['after']:g}, of {figure['low']:g} to {figure['high']:g}", flush=True
            )
            _set_figure(chip, figure["key"], figure["after"])


def _predict(rows: list[Row], chip: Any) -> list[Row]:
    jobs = [{"job": _job(file) | {"chip": chip}, "measured_us": 1} for row in rows for file in row["jobs"]]
    times = iter(row["predicted_us"] for row in _on_rows("validate", jobs)["rows"])
    return [row | {"kernels_us": sum(next(times) for _ in row["jobs"])} for row in rows]


def _left_out(chip: str, rows: list[Row]) -> list[Row]:
    """Deals whole sweeps to the folds in turn, and predicts each fold from a fit to the others."""
    if chip not in _fitted_chips():
        return _predict(rows, _chip_file(chip))
    measurements, sweeps = _measurements(chip, rows), list(grouped(rows, "sweep").items())

    def predict_fold(fold: int) -> list[Row]:
        hidden = dict(sweeps[fold::FOLDS])
        fit = _fit(chip, [row for row in measurements if row["sweep"] not in hidden])
        figures = {figure["key"]: figure["fit"] for figure in fit}
        print(f"{chip} without fold {fold + 1} of {FOLDS}: {figures}", file=sys.stderr)
        return _predict([row for sweep in hidden.values() for row in sweep], {"base": _chip_file(chip)} | figures)

    with ThreadPoolExecutor(FOLDS) as pool:
        return [row for rows_of_fold in pool.map(predict_fold, range(FOLDS)) for row in rows_of_fold]


def _scores(fitted: list[Row], left_out: list[Row]) -> Row:
    def of(rows: list[Row]) -> Row:
        found = regrets(rows)
        scores = summary(rows) | ({"mean_regret": statistics.mean(found), "worst_regret": max(found)} if found else {})
        return {key: round(value, 4) for key, value in scores.items()}

    return {"left_out": of(left_out), "fitted": of(fitted)}


def score_left_out(rows: list[Row]) -> None:
    """Writes the figures that reports quote, and the points of the plot."""
    chips = dict(sorted(grouped(rows, "chip").items()))
    left_out = {chip: _left_out(chip, own) for chip, own in chips.items()}
    every = [row for own in left_out.values() for row in own]
    print_table(every)
    fitted = {chip: _predict(own, _chip_file(chip)) for chip, own in chips.items()}
    by_chip = [{"chip": chip} | _scores(fitted[chip], left_out[chip]) for chip in chips]
    of_all = _scores([row for own in fitted.values() for row in own], every)
    SCORES.write_text(json.dumps({"format": 1, "all": of_all, "chips": by_chip}, indent=2) + "\n")
    points = [row | {"predicted_us": predicted_us(row)} for row in every]
    (CACHE / "left_out.json").write_text(json.dumps({"rows": points}))
