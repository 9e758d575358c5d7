"""Nothing is left behind when Python is killed."""

import os
import select
import signal
import subprocess
import sys
import time

import pytest

# Stands in for a long simulation. It says when it has begun, and holds a pipe open for as long as it lives.
ENDLESS = "#!/bin/sh\nexec 3> {alive}\ncat > /dev/null\necho >&3\nexec sleep 60\n"
RUN = "import numpy, tpusim; tpusim.run({'kernel': 'add'}, inputs={'a': numpy.ones((8, 128))})"
# A shell starts a background job with Ctrl-C ignored.
HEED = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
# A child that outlives the script, until its input ends.
FORK = "import os, tpusim._jobs; tpusim._jobs.Workspace(); os.fork() or os._exit(len(os.read(0, 1))); "


@pytest.mark.parametrize(
    ("sent", "script"),
    [(signal.SIGKILL, RUN), (signal.SIGTERM, RUN), (signal.SIGINT, HEED + RUN), (signal.SIGKILL, FORK + RUN)],
    ids=["killed", "terminated", "interrupted", "forked"],
)
def test_a_killed_python_leaves_no_simulator_and_no_folder(sent, script, tmp_path):
    temporary, alive, simulator = tmp_path / "tmp", tmp_path / "alive", tmp_path / "simulator"
    temporary.mkdir()
    os.mkfifo(alive)
    simulator.write_text(ENDLESS.format(alive=alive))
    simulator.chmod(0o755)
    environment = {**os.environ, "TPUSIM": str(simulator), "TMPDIR": str(temporary)}
    with (
        open(os.open(alive, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as pipe,
        subprocess.Popen([sys.executable, "-c", script], env=environment, stdin=subprocess.PIPE) as python,
    ):
        assert select.select([pipe], [], [], 20)[0], "the simulator did not start"
        assert pipe.read(1) == b"\n"
        assert list(temporary.glob("*/*.npy"))
        python.send_signal(sent)
        assert select.select([pipe], [], [], 20)[0], "the simulator lives on"
    deadline = time.monotonic() + 20
    while list(temporary.iterdir()):
        assert time.monotonic() < deadline, "the folder is still there"
        time.sleep(0.01)
