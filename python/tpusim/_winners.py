"""The best point of each group of a sweep, as a table that a kernel library can look its block sizes up in."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tpusim._executable import Document
from tpusim.errors import InputError


def row(group: Document) -> Document:
    """A group in which no point runs has only its own values."""
    if group["best"] is None:
        return dict(group["values"])
    report = group["best"]["report"]
    time = "step_ms" if "step_ms" in report else "time_us"
    total = {"total_us": group["best"]["total_us"]} if "total_us" in group["best"] else {}
    return {**group["values"], **group["best"]["values"], time: report[time], **total}


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if value.startswith(tuple("=+-@\t\r")) else value  # a spreadsheet would run it as a formula


def _as_csv(rows: Sequence[Document]) -> str:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(map(_cell, columns))
    table.writerows([_cell(row[key]) if key in row else "" for key in columns] for row in rows)
    return text.getvalue()


def _as_json(rows: Sequence[Document]) -> str:
    return json.dumps({"format": 1, "kind": "winners", "winners": rows}, indent=2, ensure_ascii=False) + "\n"


def save(rows: Sequence[Document], file: Path) -> None:
    write = {".csv": _as_csv, ".json": _as_json}.get(file.suffix.lower())
    if write is None:
        raise InputError(f"the name {file} does not say how to write the winners; end it with .json or .csv")
    file.write_text(write(rows), encoding="utf-8", newline="")
