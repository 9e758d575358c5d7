import os
from pathlib import Path

os.environ["JAX_PLATFORMS"] = "cpu"
# For the Python processes that the tests and the executable start.
os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parent.parent)
