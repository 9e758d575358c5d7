"""Exports a job, and runs the module both ways that need no TPU."""

import runpy
import warnings

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.pallas import tpu as pltpu

import tpusim
import tpusim.pallas


class Exported:
    """The simulator's own outputs of the job are what the module must give."""

    def __init__(self, job, folder):
        self.job, self.file, self.data = job, folder / "kernel.py", folder / "data"
        self.source = tpusim.export(job, self.file, save_data=self.data)
        self.report = tpusim.run(job, timing_only=True).report
        module = runpy.run_path(str(self.file))
        self.function = module[self.report["kernel"]]
        self.inputs = [jnp.asarray(self._load(name).astype(spec.dtype)) for name, spec in module["INPUTS"].items()]
        self.expected = {name: self._load(f"expected_{name}") for name in module["OUTPUTS"]}

    def _load(self, name):
        return np.load(self.data / f"{name}.npy")

    def check(self, outputs, tolerance):
        """Floats are compared in planes, so that a small one is not lost beside a large one."""
        for (name, expected), output in zip(self.expected.items(), jax.tree.leaves(outputs), strict=True):
            got = np.asarray(output).astype(expected.dtype)
            assert got.shape == expected.shape
            for plane in np.ndindex(expected.shape[:-2]):
                wanted = expected[plane]
                scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0) if expected.dtype.kind == "f" else 0
                np.testing.assert_allclose(got[plane], wanted, rtol=0, atol=tolerance * scale, err_msg=f"{name}{plane}")

    def check_in_interpreter(self, tolerance, **settings):
        with pltpu.force_tpu_interpret_mode(pltpu.InterpretParams(**settings)):
            self.check(self.function(*self.inputs), tolerance)

    def check_imported_again(self, tolerance):
        """Returns its time, against the job's."""
        with warnings.catch_warnings():
            warnings.simplefilter("error", tpusim.CompilerWarning)
            again = tpusim.pallas.run(self.function, *self.inputs, chip=self.report["chip"]["name"])
        self.check(again.output, tolerance)
        return again.time_us / self.report["time_us"]
