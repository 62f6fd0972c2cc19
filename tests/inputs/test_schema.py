"""A column alias or a file format is one declaration, and every reader follows it."""

import numpy as np
import pandas as pd
import pytest

import replaylib
from replaylib import InputError, Reading
from replaylib.forecasts.threshold_table import read_thresholds
from replaylib.hindcast.catalogue_file import read_catalogue
from replaylib.hindcast.circles import SiteCircles
from replaylib.hindcast.forcing.read import read_forcing
from replaylib.hindcast.issued.read import read_issued_forecasts
from replaylib.hindcast.settings import HindcastSettings
from replaylib.hindcast.site_positions import read_site_positions
from replaylib.inputs import formats
from replaylib.inputs.column_specs import ANY_SITE, LONGITUDE, SITE, ColumnSpec
from replaylib.inputs.column_summary import summarize_columns
from replaylib.inputs.schema import TableSchema, read_column, read_table
from replaylib.inputs.times import find_times

DAYS = ["2024-07-01", "2024-07-02"]
SCORED_COLUMNS = {"probability": "p", "outcome": "y", "time": "time"}


def read_site_names(source):
    """Return the sites of ``source``, according to each reader that requires a site."""
    issued = read_issued_forecasts(source, None, HindcastSettings(), hazards=[], dated_by_day=[])
    return [
        [series.site for series in read_forcing(source).series],
        list(issued.clocks),
        sorted({event.site for event in read_catalogue(source).events}),
        SiteCircles.read(source).names,
        list(read_site_positions(source, None)),
    ]


def make_site_table(site_header, site):
    values = {"lat": 19, "lon": 101, "radius_km": 5, "probability": 0.5, "precip_mm": 2}
    return pd.DataFrame(
        {"time": DAYS, site_header: site, "hazard": "runoff", "sources": "a;b", **values}
    )


def make_forecasts(site_header, **other_columns):
    """Return forecasts whose first two rows have the same site and time."""
    columns = {"time": [DAYS[0], *DAYS], site_header: "A", "p": 0.2, "y": [1, 1, 0]}
    return pd.DataFrame(columns | other_columns)


@pytest.mark.parametrize("header", ANY_SITE.names)
def test_every_reader_accepts_every_site_alias(header):
    assert read_site_names(make_site_table(header, "A")) == [["A"]] * 5


@pytest.mark.parametrize("header", LONGITUDE.names)
def test_every_position_reader_accepts_every_longitude_alias(header):
    sites = make_site_table("site", "A").rename(columns={"lon": header})
    assert SiteCircles.read(sites).lon[0] == read_site_positions(sites, None)["A"].lon == 101


def test_reader_precedence_selects_among_site_aliases():
    table = make_site_table("station_id", "A").assign(basin="B", sub_basin="C")
    assert read_site_names(table) == [["A"], ["B"], ["C"], ["B"], ["B"]]


def test_location_column_does_not_prevent_default_site():
    weather = {"time": DAYS, "location": ["Airport"] * 2, "precip_mm": [2, 3]}
    gauge = {"time": DAYS, "station": ["A"] * 2, "discharge_m3s": [4, 5]}
    assert [series.site for series in read_forcing([weather, gauge]).series] == ["A"]


def test_site_named_nan_is_not_missing(tmp_path):
    site = "Nan"
    make_site_table("site", site).to_csv(tmp_path / "sites.csv", index=False)
    assert read_site_names(tmp_path / "sites.csv") == [[site]] * 5
    [threshold] = read_thresholds({"site": [site], "name": ["flood"], "threshold": [3]})
    assert threshold.get_rule(site) is not None
    with pytest.raises(InputError, match="for the site 'Yom'"):
        threshold.get_rule("Yom")


@pytest.mark.parametrize("token", ["NaN", "nan", "NA", ""])
def test_na_token_is_not_a_site_name(token):
    with pytest.raises(InputError, match="is empty"):
        SiteCircles.read(make_site_table("site", token))


@pytest.mark.parametrize("header", ANY_SITE.names)
@pytest.mark.parametrize("command", [replaylib.skill, replaylib.calibrate])
def test_duplicate_rule_holds_under_every_site_alias(command, header):
    assert command(make_forecasts(header), **SCORED_COLUMNS).dropped == {"repeated": 1}
    with pytest.raises(InputError, match=f"the same {header} and time twice"):
        command(make_forecasts(header, p=[0.2, 0.3, 0.2]), **SCORED_COLUMNS)


@pytest.mark.parametrize(
    "key", [{"lead_days": [1, 2, 1]}, {"valid_date": [*DAYS, DAYS[1]]}, {"gauge_id": [1, 2, 1]}]
)
def test_rows_that_differ_in_any_key_are_not_duplicates(key):
    assert replaylib.skill(make_forecasts("station_id", **key), **SCORED_COLUMNS).n == 3


def test_empty_secondary_site_column_does_not_hide_duplicates():
    forecasts = make_forecasts("site", station_id="")
    assert replaylib.skill(forecasts, **SCORED_COLUMNS).dropped == {"repeated": 1}


def test_spec_declares_aliases_unit_bounds_and_presence():
    depth = ColumnSpec("depth", ("z",), "number", unit="m", bounds=(0, 9), required=True)
    schema = TableSchema("the soundings", [depth, SITE])
    table = read_table({"z (cm)": [150]}, schema)
    assert (read_column(table, depth).tolist(), read_column(table, SITE)) == ([1.5], None)
    assert [column.unit for column in summarize_columns(table)] == ["m"]
    with pytest.raises(InputError, match="outside 0 to 9 m"):
        read_column(read_table({"z": [10]}, schema), depth)
    with pytest.raises(InputError, match="the soundings: no column 'depth'"):
        read_table({"site": ["A"]}, schema)


@pytest.mark.parametrize(("row_count", "message"), [(0, "no rows"), (3, "3 rows; the limit is 2")])
def test_schema_limits_row_count(row_count, message):
    schema = TableSchema("the soundings", ["z"], allow_empty=False, max_rows=2)
    with pytest.raises(InputError, match=message):
        read_table({"z": [1] * row_count}, schema)


def test_one_registry_entry_adds_a_format(tmp_path, monkeypatch):
    make_forecasts("site").to_parquet(tmp_path / "forecasts.custom")
    entry = formats.FileFormat("parquet:read_parquet", (".custom",))
    monkeypatch.setattr(formats, "FORMATS", [*formats.FORMATS, entry])
    assert replaylib.skill(tmp_path / "forecasts.custom", **SCORED_COLUMNS).n == 2


@pytest.mark.parametrize("timezone", [None, "UTC"])
def test_summary_flags_assumed_timezone(timezone):
    table = read_table({"time": DAYS}, TableSchema("the days", []), Reading(timezone=timezone))
    assert not np.isnat(find_times(table).utc).any()
    assert summarize_columns(table)[0].is_timezone_assumed == (timezone is None)


def test_unused_columns_are_not_validated(tmp_path):
    forecasts = make_forecasts("site", visibility=["40", "<31", "35"], remark="checked")
    forecasts.to_csv(tmp_path / "t.csv", index=False)
    forecasts.to_parquet(tmp_path / "t.parquet")
    for source in (forecasts, tmp_path / "t.csv", tmp_path / "t.parquet"):
        assert replaylib.skill(source, **SCORED_COLUMNS).n == 2
