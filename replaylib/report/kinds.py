"""The kinds of study, each with its question. Every list of studies is grouped by kind."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple


class StudyKind(NamedTuple):
    """A kind of study, and the notebooks that belong to it."""

    name: str
    question: str
    notebooks: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        """The HTML ``id`` of its section."""
        return self.name.lower().replace(" ", "-")


USER_NOTEBOOK_KIND = StudyKind("Own notebooks", "What else was asked?")
STUDY_KINDS = (
    StudyKind(
        "Lessons", "How is a model tested?", ("lesson_flood", "lesson_tracker", "lesson_coastal")
    ),
    StudyKind("Hindcasts", "Would the model have warned in time?", ("hindcast", "warnings")),
    StudyKind("Backtests", "How far ahead would the model have had skill?", ("backtest",)),
    StudyKind(
        "Forecasts",
        "How good are the forecasts?",
        ("evaluate", "weather_worth", "skill", "calibration"),
    ),
    StudyKind("Comparisons", "What differs between two reports?", ("compare",)),
    StudyKind("Event records", "Which events can serve as the truth?", ("records", "catalogue")),
    StudyKind(
        "Coastal incidents", "Do the rules single out the days of incidents?", ("incidents",)
    ),
    StudyKind(
        "Coastal scenarios",
        "What do the rules say of a day, and why?",
        ("coastal_overview", "coastal_scenario", "coastal_quiet_day", "coastal_decay"),
    ),
    StudyKind("Stated errors", "Does a stated error mean what it says?", ("coverage",)),
    StudyKind("Trackers", "Do the tracks follow the truth?", ("tracks",)),
    StudyKind("Fusion example", "Do the checks notice a tracker's faults?", ("fusion",)),
    StudyKind("Self-tests", "Can replaylib's own verdicts be trusted?", ("twin", "cheats")),
    USER_NOTEBOOK_KIND,
)
_KIND_BY_NOTEBOOK = {notebook: kind for kind in STUDY_KINDS for notebook in kind.notebooks}


def get_study_kind(notebook: str) -> StudyKind:
    """Return the kind of study for ``notebook``, a file name as recorded in ``run.json``.

    >>> get_study_kind("coverage.ipynb").name, get_study_kind("mine.ipynb").name
    ('Stated errors', 'Own notebooks')
    """
    return _KIND_BY_NOTEBOOK.get(PurePosixPath(notebook).stem, USER_NOTEBOOK_KIND)


def group_by_kind(notebooks: Mapping[str, str]) -> dict[StudyKind, list[str]]:
    """Group study names by kind, in display order. ``notebooks`` maps study to notebook."""
    order = {notebook: index for index, notebook in enumerate(_KIND_BY_NOTEBOOK)}
    indices = {
        study: order.get(PurePosixPath(file).stem, len(order)) for study, file in notebooks.items()
    }
    groups: dict[StudyKind, list[str]] = {}
    for study in sorted(notebooks, key=lambda study: (indices[study], study)):
        groups.setdefault(get_study_kind(notebooks[study]), []).append(study)
    return groups
