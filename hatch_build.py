"""Build hook: record the git commit in each wheel and source distribution."""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):
    """Adds ``replaylib/COMMIT``. An editable install needs none, as it asks git when it runs."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._directory = TemporaryDirectory()
        build_info = runpy.run_path(str(Path(self.root, "replaylib/build_info.py")))
        commit = build_info["read_git_commit"](Path(self.root))
        if commit and version != "editable":
            commit_file = Path(self._directory.name, build_info["COMMIT_FILE"])
            commit_file.write_text(commit)
            build_data["force_include"][str(commit_file)] = f"replaylib/{commit_file.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._directory.cleanup()
