"""Agency formats, formats that are not read, footers and stray cells."""

import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest

from replaylib import Reading, evaluate, skill
from replaylib.errors import InputError
from replaylib.inputs.schema import TableSchema, read_table
from replaylib.inputs.times import find_times


def open_table(source, *names):
    return read_table(source, TableSchema("the table", names))


def write_file(directory, name, content):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory / name


# Files as their producers deliver them


def test_fews_netcdf_needs_no_options(samples):
    report = evaluate(samples / "fews_forecast.nc", observed=samples / "fews_observed.nc")
    assert (list(report.by_site), report.n, report.unit) == (["JNSV2"], 28, "m³/s")
    scores = [report.by_lead[6].crps.value, report.overall.crps.value]
    assert scores == pytest.approx([0.34065, 0.82952], abs=5e-6)
    assert "33 members" in report.read_table().to_string()


def test_wres_csv_needs_no_options(samples):
    report = evaluate(samples / "wres_ensemble.csv", observed=samples / "wres_observed.csv")
    assert (report.n, round(report.overall.crps.value, 4), report.unit) == (9, 41.2075, "CFS")
    assert "49 members" in report.read_table().to_string()


def test_pi_xml_samples_state_their_units_and_periods(samples):
    times = pd.date_range("1988-01-01 18:00", periods=60, freq="6h")
    report = evaluate(samples / "fews_ensemble.xml", observed={"time": times, "value": [5] * 60})
    assert (len(report.by_lead), report.unit) == (60, "m³/s")
    assert report.time_scales["forecast"].cell_method == "point"
    assert "48 members" in report.read_table().to_string()
    rain = open_table(samples / "fews_precipitation.xml")
    start, end = (find_times(rain, [name]).utc for name in ("valid_from", "valid_to"))
    assert (end - start == np.timedelta64(6, "h")).all()
    assert rain.get_unit("MAP") == "IN"
    assert rain.raw_table.attributes["MAP"] == {"cell_methods": "time: sum"}


# PI-XML

FORECAST_DATE = '<forecastDate date="2024-07-01" time="06:00:00"/>'
GAUGE = {  # The rain of 06:00 to 18:00 at UTC+2, in UTC.
    "time": pd.date_range("2024-07-01 07:00", periods=4, freq="3h", tz="UTC"),
    "rain (mm)": [10, 15.4, 20, 30.8],
}


def format_series(parameter, kind, values, *, header="", step_h=6, unit="IN"):
    times = pd.date_range("2024-07-01", periods=len(values), freq=f"{step_h}h")
    events = "".join(
        f'<event date="{time:%F}" time="{time:%T}" value="{value}" flag="0"/>\n'
        for time, value in zip(times, values, strict=True)
    )
    return (
        f"<series><header><type>{kind}</type><locationId>A</locationId>"
        f'<parameterId>{parameter}</parameterId><timeStep unit="hour" multiplier="{step_h}"/>'
        f"{header}<missVal>-999</missVal><units>{unit}</units></header>\n{events}</series>"
    )


def write_pi_xml(directory, *series, prolog=""):
    root = '<TimeSeries xmlns="http://www.wldelft.nl/fews/PI"><timeZone>2.0</timeZone>'
    return write_file(directory, "t.xml", f"{prolog}{root}{''.join(series)}</TimeSeries>")


def test_pi_xml_parameters_are_columns_with_their_own_cell_methods(tmp_path):
    file = write_pi_xml(
        tmp_path,
        format_series("P", "accumulative", [9, 9, 1, 2], header=FORECAST_DATE),
        format_series("Q", "instantaneous", [0, 5, 6, 7], header=FORECAST_DATE, unit="CMS"),
    )
    report = evaluate(file, observed=GAUGE, reading=Reading(columns={"value": "P"}))
    assert (list(report.by_lead), report.overall.mae.value) == ([6, 12], pytest.approx(0))
    assert "before their forecastDate not read: 3" in report.read_table().to_string()
    flow = {"time": GAUGE["time"], "value": [0, 6, 0, 7]}
    report = evaluate(file, observed=flow, reading=Reading(columns={"value": "Q"}))
    assert (report.n, report.overall.mae.value, report.unused) == (2, 0, ["P"])


def test_pi_xml_missing_value_and_unreliable_flag_are_gaps(tmp_path):
    series = format_series("Q", "mean", [1, -999, 3]).replace('"3" flag="0"', '"3" flag="6"')
    values = open_table(write_pi_xml(tmp_path, series)).read_numbers("value")
    assert values == pytest.approx([1, np.nan, np.nan], nan_ok=True)


def test_variables_with_different_periods_must_be_named(tmp_path):
    file = write_pi_xml(
        tmp_path,
        format_series("P", "accumulative", [1, 2]),
        format_series("Q", "mean", [5, 6], step_h=24),
    )
    with pytest.raises(InputError, match="P, Q differ in their periods"):
        open_table(file)
    assert open_table(file, "Q").read_numbers("value").tolist() == [5, 6]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('value="2"', 'value="two"', "line 3: value 'two' is not a number"),
        ("06:00:00", "31:00:00", "line 3: .* is not a date and time"),
        ("</series>", "", "line 4: invalid XML"),
        (">mean<", ">median<", "line 1: the type 'median'"),
        ("<locationId>A</locationId>", "", "the header has no locationId"),
    ],
)
def test_invalid_pi_xml_names_the_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        open_table(write_pi_xml(tmp_path, format_series("Q", "mean", [1, 2]).replace(old, new)))


def test_xml_entities_are_not_expanded(tmp_path):
    prolog = '<!DOCTYPE TimeSeries [<!ENTITY name "Q">]>'
    with pytest.raises(InputError, match="entities are not expanded"):
        open_table(write_pi_xml(tmp_path, format_series("&name;", "mean", [1]), prolog=prolog))


# WRES

WRES = """start_date,value_date,variable_name,location,measurement_unit,value,\
timescale_in_minutes,timescale_function,location_wkt
2024-07-01T04:00:00Z,2024-07-01T10:00:00Z,MAP,A,IN,1,360,TOTAL,POINT (8.5 47)
2024-07-01T04:00:00Z,2024-07-01T16:00:00Z,MAP,A,IN,2,360,TOTAL,POINT (8.5 47)
"""


def test_wres_time_scale_is_a_period_that_ends_at_the_value_date(tmp_path):
    flow = "2024-07-01T04:00:00Z,2024-07-01T10:00:00Z,QINE,A,CFS,7,1,UNKNOWN,POINT (8.5 47)\n"
    mapped = Reading(columns={"value": "value", "issue_time": "start_date"})
    cases = [(WRES, None), (WRES, mapped), (WRES + flow, Reading(columns={"value": "MAP"}))]
    for text, reading in cases:
        file = write_file(tmp_path, "t.csv", text)
        report = evaluate(file, observed=GAUGE, reading=reading)
        assert (report.n, report.overall.mae.value) == (2, pytest.approx(0))
    assert open_table(file).read_numbers("lon").tolist() == [8.5, 8.5]


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("MM,2,360,TOTAL", "line 3: MAP has the unit and cell method"),
        ("IN,2,6h,TOTAL", "line 3, column timescale_in_minutes: '6h'"),
        ("IN,2,360,MODE", "line 3, column timescale_function: 'MODE'"),
        ("IN,x,360,TOTAL", "line 3, column MAP: 'x' is not a number"),
    ],
)
def test_invalid_wres_names_the_line(tmp_path, new, message):
    file = write_file(tmp_path, "t.csv", WRES.replace("IN,2,360,TOTAL", new))
    with pytest.raises(InputError, match=message):
        evaluate(file, observed=GAUGE)


# Formats that are not read


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.grib2", b"GRIB\0\0\0\x02" + bytes(40), "a GRIB file.*grib_to_netcdf"),
        ("f.nc", b"GRIB\0\x01\x10\x01" + bytes(40), "a GRIB file"),
        ("t.gpx", '<?xml version="1.0"?>\n<gpx version="1.1"></gpx>', "a GPX file.*gpsbabel"),
        ("t.txt", "$GNGGA,123519,4807.038,N,01131.000,E,1*47\n", "an NMEA log.*-i nmea"),
        ("t.xml", '<?xml version="1.0"?><Collection/>', "XML other than Delft-FEWS"),
        ("t.xml", "<rows>\n<row><p>1</p></row></rows>", "XML other than Delft-FEWS"),
    ],
)
def test_unsupported_format_is_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        evaluate(write_file(tmp_path, name, content))


# Footers and stray cells

TABLE = "site,date,p,y\nA,2024-07-01,0.2,0\nA,2024-07-02,0.6,1\nB,2024-07-01,0.1,0\n"


@pytest.mark.parametrize(
    "footer",
    [
        "\nProvisional data\n",
        "Total,,0.9,1\n",
        ",,,\nSource: agency, 2024, all rights reserved, do not copy, ever\n3 rows\n",
        "Generated by the portal, version 2\n\n",
    ],
)
def test_footer_is_reported_and_not_read(tmp_path, footer):
    report = skill(write_file(tmp_path, "t.csv", TABLE + footer), probability="p", outcome="y")
    assert (report.n, report.brier.value) == (3, pytest.approx(0.07))
    assert "footer from line" in report.read_table().to_string()


@pytest.mark.parametrize("row", ["C,yesterday,0.3,1", "B,last week,,", "C,,0.3,1", "C,2024-07,,"])
def test_mistyped_last_row_is_not_a_footer(tmp_path, row):
    assert len(open_table(write_file(tmp_path, "t.csv", TABLE + row), "date")) == 4


def test_stray_cell_in_a_workbook_costs_no_memory(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["Title"], [], ["p", "y"], [0.2, 0], [], [0.6, 1], ["Source: agency"]]:
        workbook.active.append(row)
    workbook.active["CV20000"] = 1
    workbook.save(tmp_path / "t.xlsx")
    open_table(tmp_path / "t.xlsx", "p")  # Imports the reader.
    tracemalloc.start()
    table = open_table(tmp_path / "t.xlsx", "p", "y")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (table.read_numbers("p").tolist(), peak_bytes < 2e6) == ([0.2, 0.6], True)
    assert table.format_location(1) == "sheet Sheet, row 6"


def test_one_pi_xml_file_holds_an_ensemble_a_deterministic_run_and_observations(tmp_path):
    member = "<ensembleId>EPS</ensembleId><ensembleMemberIndex>{}</ensembleMemberIndex>"
    series = [
        ("Q.fc", FORECAST_DATE + member.format(0), 2000),
        ("Q.fc", FORECAST_DATE + member.format(1), 4000),
        ("Q.fc", FORECAST_DATE, 7000),
        ("Q.obs", "", 1),
    ]
    body = "".join(
        f"<series><header><type>instantaneous</type><locationId>A</locationId><parameterId>{name}"
        f"</parameterId>{header}<units>{'CFS' if header else 'KCFS'}</units></header>"
        f'<event date="2024-07-01" time="12:00:00" value="{value}"/></series>'
        for name, header, value in series
    )
    file = write_file(tmp_path, "export.xml", f"<TimeSeries>{body}</TimeSeries>")
    reading = Reading(columns={"value": "Q.fc", "observed": "Q.obs"})
    overall = evaluate(file, observed=file, reading=reading).overall
    assert overall.crps.value == pytest.approx((1 + 3) / 2 - 2 / 4)
    assert overall.against("deterministic").crps.value == pytest.approx(6)


def test_a_stray_csv_cell_is_skipped_only_after_an_empty_cell(tmp_path):
    text = "time,flow\n2024-07-01,1\n2024-07-02,2{}\n2024-07-03,3\n"
    table = open_table(write_file(tmp_path, "a.csv", text.format(",,checked,7")), "flow")
    assert table.read_numbers("flow").tolist() == [1, 2, 3]
    assert table.raw_table.notes == ["cells beyond the header not read, first in line 3"]
    with pytest.raises(InputError, match="line 3: more cells"):
        open_table(write_file(tmp_path, "b.csv", text.format(",5,,checked")), "flow")
