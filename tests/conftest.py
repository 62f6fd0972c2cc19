"""Fixtures of every test: a guard on JSON keys, and one kernel server for all studies."""

import os
from contextlib import closing
from types import SimpleNamespace

import pandas as pd
import pytest

from replaylib.results import serialization
from replaylib.studies import launcher
from replaylib.studies.launcher import KernelLauncher


def reject_library_class(value):
    value_type = type(value)
    if value_type.__module__.startswith("replaylib."):
        pytest.fail(f"fields of {value_type.__name__} became keys; declare them explicitly")


@pytest.fixture(scope="session", autouse=True)
def forbid_implicit_keys():
    """Fail if a field name of a library class becomes a JSON key or a column."""
    serialize_by_field_name = serialization._serialize_by_field_name
    dataclasses_to_dicts = pd.core.frame.dataclasses_to_dicts
    nested_data_to_arrays = pd.core.frame.nested_data_to_arrays

    def serialize_dataclass(value):
        reject_library_class(value)
        return serialize_by_field_name(value)

    def convert_dataclass_rows(rows):
        reject_library_class(rows[0])
        return dataclasses_to_dicts(rows)

    def convert_tuple_rows(rows, columns, *args):
        if columns is None and hasattr(rows[0], "_fields"):
            reject_library_class(rows[0])
        return nested_data_to_arrays(rows, columns, *args)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(serialization, "_serialize_by_field_name", serialize_dataclass)
        patch.setattr(pd.core.frame, "dataclasses_to_dicts", convert_dataclass_rows)
        patch.setattr(pd.core.frame, "nested_data_to_arrays", convert_tuple_rows)
        yield


def get_environment():
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}


@pytest.fixture(scope="session")
def get_launcher(tmp_path_factory):
    """Return a replacement for ``KernelLauncher``. Only another environment starts a new server."""
    environment = get_environment()
    with closing(KernelLauncher(tmp_path_factory.mktemp("server"))) as owner:
        shared = SimpleNamespace(
            start_kernel=owner.start_kernel, stop_kernel=owner.stop_kernel, close=lambda: None
        )
        yield (
            lambda directory: (
                shared if get_environment() == environment else KernelLauncher(directory)
            )
        )


@pytest.fixture(scope="module", autouse=True)
def share_kernel_server(get_launcher):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(launcher, "KernelLauncher", get_launcher)
        yield
