import hashlib
import shutil
import sys

import pytest
from support import ROOT, make_file_handler, read_directory, run_cli, serve_http

from replaylib import InputError, survey
from replaylib.experiments.public_data import datasets, himalaya
from replaylib.studies.project import get_data_directory


def load_dataset(name):
    return datasets.open_dataset(f"data:{name}", get_data_directory(ROOT)).content


def test_download_verifies_hashes_and_skips_existing_files(tmp_path):
    (tmp_path / "served").mkdir()
    (tmp_path / "served/a.csv").write_bytes(b"1,2")
    requested, registry = [], tmp_path / "registry.txt"
    with serve_http(make_file_handler(tmp_path / "served", requested)) as url:
        registry.write_text(f"set/a.csv {hashlib.sha256(b'1,2').hexdigest()} {url}/a.csv\n")
        for _ in range(2):
            datasets.download_files(tmp_path / "data", registry=registry)
        assert (read_directory(tmp_path / "data"), requested) == ({"set/a.csv": b"1,2"}, ["/a.csv"])
        modes = {(tmp_path / file).stat().st_mode for file in ("data/set/a.csv", "served/a.csv")}
        assert len(modes) == 1  # The default permissions of a new file.
        (tmp_path / "served/a.csv").write_bytes(b"tampered")
        with pytest.raises(InputError, match=r"could not fetch set/a\.csv"):
            datasets.download_files(tmp_path / "other", registry=registry)
    assert read_directory(tmp_path / "other") == {}


def test_missing_data_skips_study_and_preserves_outputs(tmp_path):
    shutil.copytree(ROOT / "outputs", tmp_path / "outputs")
    before, params = read_directory(tmp_path / "outputs"), ROOT / "params/sitter_floods.yaml"
    env = {"REPLAYLIB_DATA": str(tmp_path)}
    # Checking a named study must fail if the study did not run.
    for command, status in {"run": 0, "check": 1}.items():
        stdout = run_cli(command, params, cwd=tmp_path, env=env, expect=status).stdout
        assert "sitter_floods: not run" in stdout
        assert "make data" in stdout
    assert read_directory(tmp_path / "outputs") == before


def test_file_with_wrong_hash_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAYLIB_DATA", str(tmp_path))
    (tmp_path / "hiaval").mkdir()
    (tmp_path / "hiaval/HiAVALDB.csv").write_text("x")
    with pytest.raises(InputError, match="not the pinned file"):
        load_dataset("hiaval")


def test_loaders_return_documented_counts(data):
    assert len(load_dataset("davos_events")["events"]) == 81
    kullu = load_dataset("kullu_events")["events"]
    assert len(kullu) == 55
    assert {event["time"][:10] for event in kullu if event["doubt"]} == {
        "2017-12-07",
        "2018-06-08",
        "2020-06-24",
    }
    assert (
        sum(len(event["time"]) == 10 for event in load_dataset("tien_shan_events")["events"]) == 51
    )
    for name, n_days in {"sitter": 14_610, "kullu": 5_479, "tien_shan": 16_071}.items():
        assert load_dataset(f"{name}_forcing").temp_c.between(-30, 30).sum() == n_days
    river = load_dataset("kyzylsuu_forcing").set_index("time")
    assert river.discharge_m3s["1990":"1991"].isna().all()
    assert river.discharge_m3s.min() > 0
    assert river.discharge_m3s.groupby(river.index.month).mean().idxmax() in {7, 8}
    assert -30 < river.temp_c.mean() < 10


def test_survey_counts_match_known_values():
    catalogue = [ROOT / "examples/synthetic_catalogue.yaml"]
    report = survey(
        catalogue, box=[30, 36, 70, 80], years=[2010, 2024], stations={"a": [33, 76]}, within_km=50
    )
    assert report.events.passes.tolist() == [4, 1, 2]
    assert (report.verdict, report.data_kind) == ("1 of 3 events usable", "synthetic")


def test_workbook_loads_without_development_dependencies(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert len(himalaya.load_dartmouth_floods(data / "dfo_floods/FloodArchive.xlsx")) > 0
