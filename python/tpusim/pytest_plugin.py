"""`pytest --tpusim=CHIP` runs the Pallas kernels of every test on the simulator. Only that flag loads JAX."""

import contextlib
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

from tpusim.errors import Error

if TYPE_CHECKING:
    from tpusim.pallas import Simulation

_SIMULATION: "pytest.StashKey[Simulation]" = pytest.StashKey()
_CALLS, _TIME = "tpusim_calls", "tpusim_time_us"  # properties of a test, which also reach --junit-xml
_MOST_LISTED = 10


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tpusim")
    group.addoption("--tpusim", metavar="CHIP", help="run Pallas kernels on this simulated TPU or slice: v6e, v6e-8")
    group.addoption("--tpusim-no-check", action="store_true", help="skip the checks for races and uninitialised data")


def pytest_configure(config: pytest.Config) -> None:
    if chip := config.getoption("tpusim"):
        try:
            config.pluginmanager.register(_Session(config, chip))
        except (Error, ImportError) as error:
            raise pytest.UsageError(f"--tpusim={chip}: {error}") from None


@pytest.fixture
def tpusim_simulation(request: pytest.FixtureRequest) -> "Simulation":
    """The kernel calls of this test so far. A test that asks for them is skipped without --tpusim."""
    if _SIMULATION not in request.node.stash:
        pytest.skip("needs --tpusim=CHIP")
    simulation: Simulation = request.node.stash[_SIMULATION]
    return simulation


def _calls(count: int) -> str:
    return f"{count} kernel call{'s' * (count != 1)}"


class _Session:
    def __init__(self, config: pytest.Config, chip: str) -> None:
        from tpusim.pallas._simulate import simulate_on
        from tpusim.pallas._target import Target

        target = Target.of(chip, check=not config.getoption("tpusim_no_check"))
        self._simulate = functools.partial(simulate_on, target)
        self._chip = chip
        self._tests: dict[str, dict[str, Any]] = {}
        # Modules ask for the device as they are imported, to decide what to skip.
        whole_session = contextlib.ExitStack()
        whole_session.enter_context(self._simulate())
        config.add_cleanup(whole_session.close)

    @pytest.hookimpl(hookwrapper=True)  # the older style, as every pytest beside this package loads the plugin
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        with self._simulate() as item.stash[_SIMULATION]:
            yield
        del item.stash[_SIMULATION]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        simulation = item.stash[_SIMULATION]
        if call.when == "teardown" and simulation.calls:
            item.user_properties += [(_CALLS, len(simulation.calls)), (_TIME, simulation.time_us)]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if _CALLS in (properties := dict(report.user_properties)):
            self._tests[report.nodeid] = properties

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
        calls = sum(test[_CALLS] for test in self._tests.values())
        terminalreporter.section(f"tpusim on {self._chip}: {_calls(calls)}")
        slowest = sorted(self._tests.items(), key=lambda entry: -entry[1][_TIME])
        listed = slowest if config.option.verbose > 0 else slowest[:_MOST_LISTED]
        for name, test in listed:
            terminalreporter.line(f"{test[_TIME]:10,.1f} us in {_calls(test[_CALLS]):16} {name}")
        if len(listed) < len(slowest):
            terminalreporter.line(f"-v lists {len(slowest) - len(listed)} more")
