import os
from pathlib import Path

os.environ["JAX_PLATFORMS"] = "cpu"
# For the Python processes that the tests and the executable start.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).resolve().parent.parent), os.environ.get("PYTHONPATH")])
)
