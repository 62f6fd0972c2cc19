"""Unhashed settings that the runner passes to a notebook's kernel, besides its parameters."""

from dataclasses import dataclass
from pathlib import Path

from replaylib.inputs.files import compute_sha256
from replaylib.parallel import ExecutorConfig
from replaylib.studies.manifest import hash_newline_variants


@dataclass(frozen=True)
class RunContext:
    """Input and output locations of one execution of a study.

    Attributes:
        root: the project directory, which is the notebook's working directory.
        staging_directory: holds the study's files until they are published.
        files: the local path of each input file, keyed by its published name.
        data_directory: the public data directory.
        placement: where the notebook's parallel work runs.
        cell_sources: the source of each code cell.
        stored_hash: under ``check``, the hash of the stored report. It is displayed instead of
            the new hash, which can differ even when the numbers are within tolerance.
        stored_input_hashes: under ``check``, the hashes of that report's inputs.
    """

    root: str
    staging_directory: str
    files: dict[str, str]
    data_directory: str
    placement: ExecutorConfig
    cell_sources: list[str]
    stored_hash: str
    stored_input_hashes: list[str]

    def hash_input(self, file: Path) -> str:
        """Hash ``file``. Under ``check``, return the stored hash if only line endings differ."""
        digest = compute_sha256(file)
        if not self.stored_input_hashes or digest in self.stored_input_hashes:
            return digest
        return min(hash_newline_variants(file) & {*self.stored_input_hashes}, default=digest)


# Set only in the runner's kernels. In JupyterLab, under nbval or under the papermill command it
# stays None, and a study writes nothing.
active_context: RunContext | None = None
