"""Discovery and parsing of scenario files. Caching is by content, so edits apply at once."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from replaylib.coastal.scenario import Scenario
from replaylib.errors import InputError
from replaylib.inputs.files import PathLike, compute_sha256, validate_input_file
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.yaml_file import MAX_YAML_MB, read_yaml

PACKS_DIRECTORY = Path(__file__).with_name("packs")


class ScenarioDirectory(Mapping[str, Scenario]):
    """Read-only mapping of the scenarios under a directory, by id."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def __getitem__(self, scenario_id: str) -> Scenario:
        return read_scenario_directory(self._directory)[scenario_id]

    def __iter__(self) -> Iterator[str]:
        return iter(read_scenario_directory(self._directory))

    def __len__(self) -> int:
        return len(read_scenario_directory(self._directory))

    def __repr__(self) -> str:
        return f"<scenarios: {', '.join(self)}>"


def resolve_project_path(path: PathLike, working_directory: Path) -> Path | None:
    """Resolve ``path`` against ``working_directory``, then its project; ``None`` if not found.

    The project is the nearest ancestor that contains ``params/``, or whose ``notebooks/`` contains
    ``working_directory``.
    """
    if (working_directory / path).exists():
        return working_directory / path
    for directory in [working_directory, *working_directory.parents]:
        if (directory / "params").is_dir() or working_directory.is_relative_to(
            directory / "notebooks"
        ):
            return directory / path if (directory / path).exists() else None
    return None


def read_scenario_directory(directory: PathLike) -> dict[str, Scenario]:
    """Read every scenario file under ``directory``, keyed by id."""
    if not Path(directory).is_dir():
        raise InputError(f"{directory}: no such directory")
    scenarios: dict[str, Scenario] = {}
    for file in sorted(Path(directory).rglob("*.y*ml")):
        if ".ipynb_checkpoints" in file.parts:
            continue
        scenario = read_scenario(file)
        name = normalize_column_name(scenario.scenario_id)
        if name in scenarios:
            raise InputError(f"{file}: duplicate scenario_id {scenario.scenario_id!r}")
        scenarios[name] = scenario
    return scenarios


def read_scenario(path: PathLike) -> Scenario:
    """Read the scenario file at ``path``. Its id defaults to the file's stem."""
    file = validate_input_file(path, limit_mb=MAX_YAML_MB)
    scenario = _parse_cached(file, compute_sha256(file))
    # Bypass the cache if there is water: it may come from a file that the hash does not cover.
    return scenario if scenario.water is None else _parse_file(file)


@lru_cache(maxsize=4096)
def _parse_cached(file: Path, _content_hash: str) -> Scenario:
    return _parse_file(file)


def _parse_file(file: Path) -> Scenario:
    scenario = read_yaml(file, Scenario)
    if "scenario_id" in scenario.model_fields_set:
        return scenario
    return scenario.model_copy(update={"scenario_id": file.stem})
