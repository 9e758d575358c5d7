"""A cycle-approximate TPU simulator: values, time and traffic of a kernel, without a TPU.

`run`, `sweep` and `export` take jobs. `tpusim.pallas` takes JAX functions, and `tpusim.cluster` spreads sweeps over
Dask.
"""

from tpusim._export import export
from tpusim._run import Result, run
from tpusim._sweep import Sweep, sweep
from tpusim.errors import CompilerWarning, DoesNotFit, Error, InputError, KernelFault, Unsupported, VerificationError

__all__ = [
    "CompilerWarning",
    "DoesNotFit",
    "Error",
    "InputError",
    "KernelFault",
    "Result",
    "Sweep",
    "Unsupported",
    "VerificationError",
    "export",
    "run",
    "sweep",
]
