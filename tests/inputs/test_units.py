"""Units and sentinel values. By definition, 1 in = 25.4 mm, 1 ft = 0.3048 m, 1 kn = 1852 m/h."""

import json

import numpy as np
import pandas as pd
import pytest
from support import call_cli, make_events, make_weather
from typer.testing import CliRunner

import replaylib
from replaylib import InputError, Reading
from replaylib.cli import app
from replaylib.hindcast.catalogue_file import read_catalogue
from replaylib.hindcast.forcing.read import read_forcing

CUBIC_FOOT = 0.3048**3
DAYS = ["2024-07-01", "2024-07-02", "2024-07-03"]


def read_site_columns(source, **reading):
    [series] = read_forcing(source, Reading(**reading), site="A").series
    return series.columns


def write_text_file(tmp_path, text, name="f.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


UNIT_CASES = [
    *[("discharge_m3s", unit, 10 * CUBIC_FOOT) for unit in ("cfs", "cusecs", "ft^3/s", "FT3/S")],
    *[("discharge_m3s", unit, 10) for unit in ("m³/s", "m3 s-1", "cumecs", "m**3 s**-1")],
    *[("discharge_m3s", unit, 10_000 / 86_400) for unit in ("ML/day", "Ml/d")],
    ("discharge_m3s", "l/s", 0.01),
    *[("discharge_m3s", unit, 5) for unit in ("mm/d", "mm d-1", "mm")],  # Over 43.2 km².
    ("discharge_m3s", "l/s/km2", 0.432),
    *[("precip_mm", unit, 254) for unit in ("in", "inches", "in/day", "in d-1")],
    *[("precip_mm", unit, 1) for unit in ("0.1 mm", "tenths of mm", "in 0.1 mm")],
    *[("precip_mm", unit, 10) for unit in ("MM", "mm d-1", "kg m-2", "millimetres")],
    ("precip_mm", "mm/h", 240),
    ("precip_mm", "mm/6h", 40),
    *[("temp_c", unit, -110 / 9) for unit in ("degF", "°F", "deg F", "degrees Fahrenheit")],
    ("temp_c", "0.1 °C", 1),
    *[("wind_ms", unit, 10 / 3.6) for unit in ("km/h", "kph", "km h-1")],
    *[("wind_ms", unit, 18_520 / 3600) for unit in ("knots", "kt", "kn")],
    ("wind_ms", "mph", 4.4704),
]


@pytest.mark.parametrize(("name", "unit", "expected"), UNIT_CASES)
def test_unit_is_converted_from_every_metadata_location(tmp_path, name, unit, expected):
    rows = "".join(f"{day},10\n" for day in DAYS)
    options = {"columns": {name: "v"}, "area_km2": 43.2}
    file_texts = [
        f"date,v ({unit})\n{rows}",
        f"date,v [{unit}]\n{rows}",
        f"date,v\n,{unit}\n{rows}",
        f"# v: what was measured ({unit})\ndate,v\n{rows}",
        f"# Unit of measure: {unit}\ndate,v\n{rows}",
        "date,v,unit\n" + rows.replace("\n", f",{unit}\n"),
    ]
    for text in file_texts:
        assert read_site_columns(write_text_file(tmp_path, text), **options)[name] == pytest.approx(
            expected
        ), text
    overridden = write_text_file(tmp_path, f"date,v (blorps)\n{rows}")
    assert read_site_columns(overridden, units={name: unit}, **options)[name] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("header", "name", "expected"),
    [
        ("Precipitation.Increment..in.", "precip_mm", 254),
        ("Air.Temperature.Average..degF.", "temp_c", -110 / 9),
        ("Discharge..ft.3.s.", "discharge_m3s", 10 * CUBIC_FOOT),
        ("flow_cfs", "discharge_m3s", 10 * CUBIC_FOOT),
        ("Q_l_s", "discharge_m3s", 0.01),
        ("flow_cfs_mean", "discharge_m3s", 10 * CUBIC_FOOT),
        ("flow_1000cfs", "discharge_m3s", 10_000 * CUBIC_FOOT),
        ("Discharge / Débit (Mm3/day)", "discharge_m3s", 1e7 / 86_400),
        ("precip_tenths_mm", "precip_mm", 1),
        ("precip_mm (ERA5)", "precip_mm", 10),
        ("Temp, °F (LGR S/N: 1)", "temp_c", -110 / 9),
        ("temp_F", "temp_c", -110 / 9),
        ("wind_speed_10m_kmh", "wind_ms", 10 / 3.6),
        ("Rainfall in inches", "precip_mm", 254),
        ("Temperature (mean) [°F]", "temp_c", -110 / 9),
    ],
)
def test_header_determines_quantity_and_unit(header, name, expected):
    assert read_site_columns({"date": DAYS, header: [10] * 3})[name] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("tipping bucket, resolution 0.1 mm", 10),
        ("gauge at 1.5 m", 10),
        ("from Kullu, IN", 10),
        ("in inches to the nearest 0.01 inch", 254),
    ],
)
def test_preamble_free_text_is_not_parsed_as_unit(tmp_path, note, expected):
    file = write_text_file(tmp_path, f"# Rain {note}\ndate,Rain\n2024-07-01,10\n2024-07-02,10\n")
    assert read_site_columns(file)["precip_mm"] == pytest.approx(expected)


def test_user_unit_applies_only_to_table_without_unit():
    tables = [
        {"date": DAYS[:2], "precip": [1, 1]},
        {"date": ["2024-07-03", "2024-07-04"], "precip (mm)": [1, 1]},
    ]
    assert read_site_columns(tables, units={"precip_mm": "in"})["precip_mm"] == pytest.approx(
        [25.4, 25.4, 1, 1]
    )


def test_daily_running_total_is_rejected_despite_explicit_unit():
    hourly = make_weather(1, freq="h").head(240)
    table = {"time": hourly.time, "tp": hourly.precip_mm.groupby(hourly.index // 24).cumsum()}
    with pytest.raises(InputError, match="running total"):
        read_site_columns(table, units={"precip_mm": "mm"})


def test_netcdf_and_xarray_unit_attributes_are_applied(tmp_path):
    data = pd.DataFrame({"time": pd.to_datetime(DAYS), "pr": 1 / 86_400, "tas": 283.15})
    data = data.set_index("time").to_xarray()
    data.pr.attrs["units"], data.tas.attrs["units"] = "kg m-2 s-1", "K"
    data.to_netcdf(tmp_path / "f.nc")
    for source in (data, tmp_path / "f.nc"):
        columns = read_site_columns(source)
        assert columns["precip_mm"] == pytest.approx(1)
        assert columns["temp_c"] == pytest.approx(10)


def test_rate_conversion_uses_site_step_and_area():
    hours = pd.date_range("2024-07-01", periods=3, freq="h")
    assert read_site_columns({"time": hours, "rain (mm/day)": [24] * 3})[
        "precip_mm"
    ] == pytest.approx(1)
    table = {"time": DAYS * 2, "site": [*"AAABBB"], "Q (mm/d)": [1] * 6}
    a, b = read_forcing(table, Reading(area_km2={"a": 86.4, "B": 172.8})).series
    assert [a.columns["discharge_m3s"][0], b.columns["discharge_m3s"][0]] == pytest.approx([1, 2])
    with pytest.raises(InputError, match="area_km2"):
        read_forcing(table, Reading(area_km2={"a": 86.4}))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("precip_mm (blorps)", "'blorps' is not understood.*units="),
        ("precip_mm (degF)", "cannot be converted to mm"),
        ("precip_mm (mm*10)", "not understood"),
        ("precip_mm (9**9**9**9)", "not understood"),
        ("wind_ms (Bft)", "not understood"),
        ("discharge_m3s (Mgal/d)", "not understood"),
        ("flow_mgd", "not understood"),
        ("Flow", "is 'Flow' the discharge, and in what unit"),
    ],
)
def test_unknown_or_incompatible_unit_is_rejected(header, message):
    with pytest.raises(InputError, match=message):
        read_site_columns({"date": DAYS, header: [10] * 3})


def test_ambiguous_column_error_lists_both_headers():
    table = {"date": DAYS, "Discharge (m3/s)": [2] * 3, "Discharge (mm/d)": [1] * 3}
    with pytest.raises(InputError, match=r"'Discharge \(m3/s\)' or 'Discharge \(mm/d\)'"):
        read_site_columns(table, columns={"discharge_m3s": "Discharge"})
    by_depth = read_site_columns(
        table, columns={"discharge_m3s": "Discharge (mm/d)"}, area_km2=86.4
    )
    assert [
        read_site_columns(table)["discharge_m3s"][0],
        by_depth["discharge_m3s"][0],
    ] == pytest.approx([2, 1])


METRIC = make_weather(2).drop(columns="site")
US_CUSTOMARY = pd.DataFrame(
    {"date": METRIC.time, "PRCP": METRIC.precip_mm / 25.4, "TAVG": METRIC.temp_c * 1.8 + 32}
)


def test_implausible_metric_values_require_explicit_unit():
    with pytest.raises(
        InputError, match=r"PRCP would mean 4\d\S* mm a year.*TAVG would mean.*units="
    ):
        read_site_columns(US_CUSTOMARY)
    converted = read_site_columns(US_CUSTOMARY, units={"precip_mm": "in", "TAVG": "degF"})
    for name in ("precip_mm", "temp_c"):
        assert converted[name] == pytest.approx(METRIC[name].to_numpy())
    desert = read_site_columns(US_CUSTOMARY.drop(columns="TAVG"), units={"precip_mm": "mm"})
    assert desert["precip_mm"] == pytest.approx(US_CUSTOMARY.PRCP.to_numpy())


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"PRCP": METRIC.precip_mm * 10}, "PRCP would mean 1.,... mm a year"),
        ({"tp": METRIC.precip_mm / 1000}, "tp would mean"),
        ({"precipitation (mm)": METRIC.precip_mm.cumsum() / 10}, "running total"),
        ({"T2M": METRIC.temp_c + 273.15}, "'temp_c': 'K'"),
        ({"PRCP (in)": US_CUSTOMARY.PRCP, "TAVG": METRIC.temp_c}, "TAVG states no unit, and PRCP"),
    ],
)
def test_suspected_unit_mismatch_is_rejected(columns, message):
    with pytest.raises(InputError, match=message):
        read_site_columns(pd.DataFrame({"date": METRIC.time, **columns}))


def test_plausible_climates_are_accepted_without_units():
    rng = np.random.default_rng(0)
    for wet_fraction, mm_on_wet_days, mean_c in [(0.03, 4, 30), (0.6, 20, 26), (0.4, 1.6, -15)]:
        rain = (rng.random(len(METRIC)) < wet_fraction) * rng.exponential(
            mm_on_wet_days, len(METRIC)
        )
        table = {"date": METRIC.time, "PRCP": rain, "TAVG": METRIC.temp_c - 10 + mean_c}
        assert read_site_columns(pd.DataFrame(table))["precip_mm"] == pytest.approx(rain)


@pytest.mark.parametrize("code", [999.9, 9999.9, 999, 99999, 32767, 8888, 1e20, -999, -9999.9])
def test_sentinel_is_rejected_unless_declared(code):
    table = METRIC.assign(discharge_m3s=5 + METRIC.precip_mm, depth=7.0)
    table.loc[[400, 600], "discharge_m3s"] = code
    with pytest.raises(InputError, match=r"row 401, column discharge_m3s.*missing="):
        read_site_columns(table)
    for missing in (code, [code], str(code), [f"discharge_m3s={code}"], {"Discharge_m3s": code}):
        flow = read_site_columns(table, missing=missing)["discharge_m3s"]
        assert np.flatnonzero(np.isnan(flow)).tolist() == [400, 600]


def test_repeated_sentinel_is_detected_and_check_can_be_disabled():
    table = {"time": METRIC.time[:5], "discharge_m3s": [10, 999.9, 800, 999.9, 20]}
    with pytest.raises(InputError, match="looks like a code"):
        read_site_columns(table)
    assert (
        read_site_columns(table, missing={"discharge_m3s": "none"})["discharge_m3s"].max() == 999.9
    )
    pressure = {"time": METRIC.time[:4], "hpa": [990.2, 999.9, 998.7, 999.9]}
    assert read_site_columns(pressure)["hpa"].max() == 999.9


def test_per_column_missing_code_does_not_affect_other_columns(tmp_path):
    file = write_text_file(tmp_path, "p,y\n0.5,1\n0.6,1\n0.4,0\n0.55,0.5\n0.5,0\n0.7,1\n0.2,0\n")
    columns = {"probability": "p", "outcome": "y"}
    assert replaylib.skill(file, **columns, missing=0.5).n == 4
    assert replaylib.skill(file, **columns, missing={"outcome": 0.5}).n == 6
    options = ["--probability=p", "--outcome=y", "--missing=y=0.5", "--json"]
    result = CliRunner().invoke(app, ["skill", str(file), *options])
    assert (result.exit_code, json.loads(result.stdout)["n"]) == (0, 6)
    with pytest.raises(InputError, match="no column 'z'"):
        replaylib.skill(file, **columns, missing={"z": 0.5})


def test_cli_error_hint_uses_option_syntax(tmp_path):
    US_CUSTOMARY.to_csv(tmp_path / "f.csv", index=False)
    stderr = call_cli("hindcast", "--forcing", tmp_path / "f.csv", "--site", "A", expect=2).stderr
    assert "--unit precip_mm=in --unit temp_c=degF" in stderr
    assert "Reading" not in stderr


def test_catalogue_and_probability_units_are_converted():
    [event] = read_catalogue(
        pd.DataFrame(make_events("2020-01-01")).assign(**{"magnitude (cfs)": 100})
    ).events
    assert event.magnitude == pytest.approx(100 * CUBIC_FOOT)
    percent = {"p": [10, 90], "y": [0, 1]}
    report = replaylib.skill(
        percent, probability="p", outcome="y", reading=Reading(units={"p": "%"})
    )
    assert report.brier.value == pytest.approx(0.01)


FIXES = pd.DataFrame({"t": [0, 1, 2], "x": [3.0, 13, 23], "y": 4.0, "sigma": 2.0})
TRUTH = pd.DataFrame({"t": [0, 1, 2], "x": [0.0, 10, 20], "y": 0.0})


def test_position_unit_is_converted_and_missing_sigma_unit_is_rejected():
    feet = (FIXES / [1, 0.3048, 0.3048, 0.3048]).set_axis(
        ["t", "x (ft)", "y (ft)", "sigma"], axis=1
    )
    with pytest.raises(InputError, match="x is in ft, and sigma states no unit"):
        replaylib.coverage(feet, truth=TRUTH)
    report = replaylib.coverage(feet, truth=TRUTH, reading=Reading(units={"sigma": "ft"}))
    assert (report.mean_error, report.anees) == pytest.approx((5, 25 / 8))
    assert "ft → m" in repr(report)


@pytest.mark.parametrize(("header", "per_second"), [("UnixTimeMillis", 1e3), ("stamp", 1e9)])
def test_time_offset_is_in_seconds_for_any_epoch_unit(header, per_second):
    delayed = FIXES.assign(t=(FIXES.t + 1.7e9 + 2) * per_second).rename(columns={"t": header})
    options = {"time_offset": -2, "reading": Reading(columns={"time": header})}
    as_dates = TRUTH.assign(t=pd.to_datetime(TRUTH.t + 1.7e9, unit="s"))
    for truth in (TRUTH.assign(t=(TRUTH.t + 1.7e9) * per_second), as_dates):
        report = replaylib.coverage(delayed, truth=truth, **options)
        assert (report.n, report.mean_error) == (3, 5)


def test_incompatible_position_and_truth_times_are_rejected():
    naive_times = pd.to_datetime(FIXES.t + 1.7e9, unit="s")
    aware_truth = TRUTH.assign(t=naive_times.dt.tz_localize("Asia/Tokyo"))
    with pytest.raises(InputError, match="no time zone"):
        replaylib.coverage(FIXES.assign(t=naive_times), truth=aware_truth)
    tokyo = Reading(timezone="JST")
    assert (
        replaylib.coverage(FIXES.assign(t=naive_times), truth=aware_truth, reading=tokyo).mean_error
        == 5
    )
    with pytest.raises(InputError, match="states a unit for its times"):
        replaylib.coverage(FIXES.rename(columns={"t": "t (ms)"}), truth=TRUTH)
