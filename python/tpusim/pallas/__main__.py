"""Runs a Python script with its Pallas kernels on the simulator, and reports on them."""

import argparse
import collections
import contextlib
import json
import os
import runpy
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

from tpusim import errors
from tpusim._executable import Document
from tpusim.pallas import Simulation, simulate

_EXIT_STATUSES = {errors.KernelFault.kind: 1, errors.InputError.kind: 2, errors.DoesNotFit.kind: 3}


def _vmem_limit(text: str) -> float | str:
    try:
        return text if text == "max" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a number of MiB or max, not {text!r}") from None


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tpusim.pallas", description=__doc__, allow_abbrev=False)
    parser.add_argument("--chip", help="a chip's name or file, or a slice such as v5e-8; v5e by default")
    parser.add_argument("--slice", help="the slice, for a chip of your own; JAX gets a device for each of its chips")
    parser.add_argument("--json", action="store_true", help="print the reports; the script's output goes to stderr")
    parser.add_argument("--html", metavar="PAGE", type=Path, help="write the viewer's page")
    parser.add_argument("--save", metavar="DIR", help="keep each call's source, inputs and job there")
    parser.add_argument("--vmem-limit-mib", metavar="N", type=_vmem_limit, help="replace the kernels' limits; or max")
    parser.add_argument("--no-check", action="store_true", help="skip the checks for races and uninitialised data")
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT is a module's name")
    parser.add_argument("script", metavar="SCRIPT")
    parser.add_argument("arguments", metavar="ARGS", nargs=argparse.REMAINDER, help="for the script").required = False
    options = parser.parse_args(arguments)
    if not options.is_module and not os.path.exists(options.script):
        parser.error(f"there is no script {options.script}")
    if options.html:
        options.html = options.html.absolute()  # the script may change its folder
        if options.html.is_dir() or not os.access(options.html.parent, os.W_OK):
            parser.error(f"the page {options.html} cannot be written; name a file in a folder that exists")
    return options


@contextlib.contextmanager
def _output_to_stderr() -> Iterator[None]:
    """That of the script's subprocesses and extensions too."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _run_script(options: argparse.Namespace) -> tuple[int, errors.Error | None]:
    """As Python itself would. Returns the exit status, and the error if it is the simulator's."""
    sys.argv = [options.script, *options.arguments]
    try:
        if options.is_module:
            runpy.run_module(options.script, run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = str(Path(options.script).resolve().parent)
            runpy.run_path(os.path.abspath(options.script), run_name="__main__")
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return ending.code or 0, None
        print(ending.code, file=sys.stderr)
        return 1, None
    except errors.Error as error:
        return _complain(error), error
    except Exception:
        traceback.print_exc()
        return 1, None
    return 0, None


def _complain(error: errors.Error) -> int:
    print(f"error: {error}", file=sys.stderr)
    return _EXIT_STATUSES.get(error.kind, 1)


def _table(simulation: Simulation) -> str:
    """A row for each kernel, with the bound of its slowest call."""
    if not simulation.calls:
        return "No Pallas kernel ran."
    kernels: dict[str, list[Document]] = collections.defaultdict(list)
    for report in sorted(simulation.reports, key=lambda report: -report["time_us"]):
        kernels[report["kernel"]].append(report)
    times = {name: sum(report["time_us"] for report in reports) for name, reports in kernels.items()}
    width = max(map(len, [*kernels, "kernel"]))
    chip = simulation.reports[0]["chip"]["name"]
    lines = [f"{simulation.time_us:,.1f} us in Pallas kernels on {chip}; the operations around them are not timed"]
    lines.append(f"  {'kernel':{width}}  calls  us in all  bound by")
    for name in sorted(kernels, key=lambda name: -times[name]):
        slowest = kernels[name][0]
        bound = slowest["labels"][slowest["bound"]]
        lines.append(f"  {name:{width}}  {len(kernels[name]):5}  {times[name]:9,.1f}  {bound}")
    return "\n".join(lines)


def main(arguments: Sequence[str]) -> int:
    options = _options(arguments)
    limit, check = options.vmem_limit_mib, not options.no_check
    block = simulate(options.chip, slice=options.slice, vmem_limit_mib=limit, check=check, save=options.save)
    with block as simulation, _output_to_stderr() if options.json else contextlib.nullcontext():
        status, error = _run_script(options)
    if options.json:
        print(json.dumps({**simulation.document, **({"error": errors.to_document(error)["error"]} if error else {})}))
    elif simulation.calls or not status:
        print(_table(simulation))
    if options.html and (simulation.calls or not status):
        simulation.save_html(options.html)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except errors.Error as failure:
        sys.exit(_complain(failure))
