"""`python -m tpusim.pallas` and `pytest --tpusim`, on files that know nothing of tpusim."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import sys
from kernels import X, double, racing
print("arguments:", *sys.argv[1:])
print(double(double(X))[0, 0] / X[0, 0])
if "--race" in sys.argv:
    racing(X)
sys.exit(7 if "--fail" in sys.argv else None)
"""

TESTS = """
import jax, pytest
from kernels import X, double, racing

pytestmark = pytest.mark.skipif(jax.devices()[0].platform != "tpu", reason="needs a TPU")

def test_double():
    assert (double(X) == 2 * X).all()

def test_racing():
    racing(X)

def test_time(tpusim_simulation):
    double(X)
    assert [report["chip"]["name"] for report in tpusim_simulation.reports] == ["v6e"]
"""
PYTEST = "-m", "pytest", "-q", "-p", "no:tpusim", "-p", "tpusim.pytest_plugin"


@pytest.fixture
def python(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "test_mine.py").write_text(TESTS)
    here = Path(__file__).parent
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(here), str(here.parent)])}

    def run(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_a_script_keeps_its_arguments_output_and_status(python, tmp_path):
    done = python("-m", "tpusim.pallas", "--html", "page.html", "script.py", "--json", "--fail")
    assert done.returncode == 7, done.stderr
    lines = done.stdout.splitlines()
    assert lines[:2] == ["arguments: --json --fail", "4.0"]
    assert "us in Pallas kernels on v5e" in lines[2]
    assert lines[4].split()[:2] == ["double_kernel", "2"]
    assert (tmp_path / "page.html").read_text().lower().startswith("<!doctype html>")


def test_json_has_the_reports_before_a_fault_and_nothing_of_the_scripts(python):
    done = python("-m", "tpusim.pallas", "--chip", "v5p", "--json", "script.py", "--race")
    document = json.loads(done.stdout)
    assert (done.returncode, document["error"]["kind"]) == (1, "fault")
    assert [report["chip"]["name"] for report in document["reports"]] == ["v5p", "v5p"]
    assert "arguments: --race" in done.stderr
    assert "Traceback" not in done.stderr


def test_an_unknown_chip_is_named(python):
    done = python("-m", "tpusim.pallas", "--chip", "v9", "script.py")
    assert done.returncode == 2
    assert done.stderr.startswith("error: ")
    assert "v9" in done.stderr


def test_pytest_runs_the_tests_that_need_a_tpu(python):
    said = python(*PYTEST, "--tpusim=v6e").stdout
    assert "1 failed, 2 passed" in said
    assert "test_racing - tpusim.errors.KernelFault" in said
    assert "tpusim on v6e: 2 kernel calls" in said


def test_without_the_flag_pytest_loads_no_jax(python, tmp_path):
    (tmp_path / "test_plain.py").write_text("import sys\ndef test_plain(): assert 'jax' not in sys.modules")
    assert "1 passed" in python(*PYTEST, "test_plain.py").stdout
