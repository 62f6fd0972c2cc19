"""Guards against replacing existing files, unless ``overwrite`` is set."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from replaylib.errors import InputError, format_argument
from replaylib.studies.canonical import HTML_FILE, NOTEBOOK_FILE, RESULT_FILE, RUN_FILE, read_record
from replaylib.studies.job import StudyJob
from replaylib.studies.manifest import (
    MANIFEST_FILE,
    find_manifest_directory,
    has_digest,
    read_manifest,
)
from replaylib.studies.notebook_file import read_notebook
from replaylib.studies.project import TEMPLATES
from replaylib.studies.source_diff import diff_report_source, is_unmodified_template

_OVERWRITE_HINT = f"or pass {format_argument('overwrite', True)}"


def reject_edited_files(out: Path, replacements: dict[str, bytes | None]) -> None:
    """Raise ``InputError`` if an edited file would be replaced, or deleted (a None value)."""
    listed_hashes = read_manifest(out).hashes
    for name, content in sorted(replacements.items()):
        file = out / name
        if not file.is_file() or file.read_bytes() == content:
            continue
        if not has_digest(file, listed_hashes.get(name)):
            cause = (
                "was edited"
                if name in listed_hashes
                else f"is not in {MANIFEST_FILE}, so may be edited"
            )
            raise InputError(f"{file} {cause}; move it away, {_OVERWRITE_HINT} to replace it")


def reject_other_analysis(job: StudyJob, out: Path, result: dict[str, Any] | None = None) -> None:
    """Raise ``InputError`` if ``out`` holds anything but an earlier run of the same analysis.

    The same analysis has the same notebook. Its ``result`` has the same question and all earlier
    inputs: each with the same name, and with either the same path or the same content.
    """
    is_report = (out / RUN_FILE).exists()
    if job.is_single_report and is_report and find_manifest_directory(out) != out:
        raise InputError(f"{out} is a study that `replaylib run` writes; choose another directory")
    conflict = _describe_conflict(job, out, result)
    if conflict:
        raise InputError(f"{out} holds {conflict}; choose another directory, {_OVERWRITE_HINT}")
    if job.is_single_report and not is_report and (out.resolve().parent / MANIFEST_FILE).exists():
        raise InputError(f"{out} is inside a hashed output directory; choose another directory")


def _describe_conflict(job: StudyJob, out: Path, result: dict[str, Any] | None) -> str | None:
    """Describe what ``out`` holds, if ``job`` may not replace it."""
    if not (out / RUN_FILE).exists():
        has_studies = (out / MANIFEST_FILE).exists() and any(out.glob(f"*/{RUN_FILE}"))
        return "a directory of studies" if job.is_single_report and has_studies else None
    if not job.is_single_report:
        return "a single report"
    run_record = read_record(out / RUN_FILE)
    if run_record["notebook"] != job.notebook or HTML_FILE not in run_record["files"]:
        return f"the report of another analysis ({run_record['notebook']})"
    if result is None or not (out / RESULT_FILE).is_file():
        return None
    previous_result = read_record(out / RESULT_FILE)
    names, new_names = (
        {Path(name).name for name in record["inputs"]} for record in (previous_result, result)
    )
    new_paths = {hash_input_path(job, name, out) for name in result["inputs"]}
    other_files = (names - new_names) | {
        Path(name).name
        for name, digest in previous_result["inputs"].items()
        if digest not in result["inputs"].values()
        and run_record.get("input_paths", {}).get(name) not in new_paths
    }
    if other_files:
        return f"a report on other data ({', '.join(sorted(other_files))})"
    if previous_result.get("question") != result.get("question"):
        return f"the answer to another question ({previous_result.get('question')})"
    return None


def hash_input_path(job: StudyJob, name: str, out: Path) -> str:
    """Identify the location of the input ``name`` without publishing it.

    The path is taken relative to the report ``out``, so that both can be moved together.
    """
    file = Path(job.root, job.files.get(name, name))
    path = file.parent.resolve() / file.name
    if path.drive == out.resolve().drive:
        path = Path(os.path.relpath(path, out.resolve()))
    return hashlib.sha256(os.fsencode(path.as_posix())).hexdigest()


def reject_edited_template(job: StudyJob, directory: Path) -> None:
    """Raise ``InputError`` if a bundled notebook was edited since the report in ``directory``."""
    if job.notebook not in TEMPLATES or not (directory / RUN_FILE).is_file():
        return
    if read_record(directory / RUN_FILE)["notebook"] != job.notebook:
        return  # The params file was deliberately changed to another notebook.
    try:
        changes = diff_report_source(
            read_notebook(directory / NOTEBOOK_FILE), json.loads(job.source)
        )
    except InputError:
        return
    if changes and not is_unmodified_template(job.notebook, job.source, Path(job.root)):
        raise InputError(
            f"study {job.name}: {job.notebook} was modified since this report ({changes[0]}). "
            f"Restore the notebook, {_OVERWRITE_HINT} to write the report from it"
        )
