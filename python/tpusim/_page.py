"""The viewer's page for a result, in a file or a notebook."""

import abc
import html
import os
from pathlib import Path

from tpusim._jobs import Workspace


class Viewable(abc.ABC):
    @abc.abstractmethod
    def _write_page(self, file: Path) -> None: ...

    def html(self) -> str:
        """The viewer as one self-contained page."""
        workspace = Workspace()
        self._write_page(workspace.path / "page.html")
        return (workspace.path / "page.html").read_text(encoding="utf-8")

    def save_html(self, file: str | os.PathLike[str]) -> None:
        self._write_page(Path(file).absolute())

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and scripts apart from the notebook's.
        style = "width: 100%; height: 720px; border: 0"
        sandbox = "allow-scripts allow-downloads"
        return (
            f'<iframe title="tpusim" sandbox="{sandbox}" style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'
        )
