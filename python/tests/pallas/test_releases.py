"""Which releases of JAX the package admits."""

import importlib
import tomllib
from pathlib import Path

import jax
import pytest
from kernels import X, double

from support import check
from tpusim.pallas.tracing import releases

ROOT = Path(__file__).parents[3]


def test_the_bounds_are_the_releases_that_are_tested():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert releases.REQUIREMENT in extras["pallas"]
    assert f"jax=={releases.OLDEST}" in (ROOT / "python/requirements.txt").read_text().split()


def test_an_older_jax_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(jax, "__version__", "0.9.2")
    with pytest.raises(ImportError, match=r"JAX 0\.9\.2: pip install 'jax>="):
        importlib.reload(releases)


def test_an_untested_jax_warns(monkeypatch):
    monkeypatch.setattr(jax, "__version__", "0.99.0")
    with pytest.warns(UserWarning, match=r"not 0\.99\.0"):
        check(double, (X,), X * 2)
