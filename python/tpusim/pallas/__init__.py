"""Runs JAX functions that call Pallas TPU kernels, as they are, on a simulated TPU."""

import importlib.util

if importlib.util.find_spec("jax") is None:
    raise ImportError("tpusim.pallas needs JAX; install the extra: pip install 'tpusim[pallas]'")

from tpusim.pallas.tracing import releases  # noqa: F401  (first, as it refuses a JAX that is too old)

# isort: split
from tpusim.pallas._run import Result, run
from tpusim.pallas._simulate import simulate
from tpusim.pallas._simulation import Simulation
from tpusim.pallas._tune import tune

__all__ = ["Result", "Simulation", "run", "simulate", "tune"]
