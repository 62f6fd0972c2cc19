"""Forcing input: providers' layouts, joining several files, and the parsed-column report."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support import FULDA, call_cli_json, make_events, make_weather, run_cli

import replaylib
from replaylib import GaugeEvents, InputError, Reading, plot
from replaylib.hindcast.forcing.read import read_forcing

FULL_FORCING = pd.read_csv(FULDA).head(1461)
WEATHER, GAUGE = FULL_FORCING.drop(columns="discharge_m3s"), FULL_FORCING[["time", "discharge_m3s"]]
RDB = """# A river, with a note, or two
#    TS   parameter     statistic     Description
#    77       00060     00003     Discharge, cubic feet per second (Mean)
#    78       00010     00003     Temperature, water, degrees Celsius
agency_cd\tsite_no\tdatetime\t77_00060_00003\t77_00060_00003_cd\t78_00010_00003
5s\t15s\t20d\t14n\t10s\t14n
USGS\t0123\t2020-01-01\t100\tA\t4\t\t
USGS\t0123\t2020-01-02\t\t
USGS\t0123\t2020-01-03\t200\tA\t5\t\t
"""


def read_single_site(sources, site="A", **reading):
    [series] = read_forcing(sources, Reading(**reading), site=site).series
    return series


def write_text_file(tmp_path, text):
    (tmp_path / "f.txt").write_text(text, encoding="utf-8")
    return tmp_path / "f.txt"


def test_usgs_rdb_file_is_parsed_and_converted(tmp_path):
    series = read_single_site(write_text_file(tmp_path, RDB), site=None)
    assert (series.site, "temp_c" in series.columns) == ("0123", False)
    assert series.columns["discharge_m3s"] == pytest.approx(
        [2.8317, np.nan, 5.6634], 1e-4, nan_ok=True
    )


@pytest.mark.parametrize(
    "text",
    [
        "# about it\n# date precip_mm temp_c\n2020-01-01 1 5\n2020-01-02 2 6\n",
        "#date,precip_mm,temp_c\n2020-01-01,1,5\n# checked, twice, by, hand\n2020-01-02,2,6\n",
        "date,precip_mm,temp_c\n2020-01-01,1,5,,,\n2020-01-02,2,6,,,\n",
        "date,precip_mm,temp_c,,\n2020-01-01,1,5\n2020-01-02,2,6,\n\n\n",
        "  44.8\n 133\nYear Mnth Day prcp(mm/day) tmax(C) tmin(C)\n"
        "2020 01 01\t1\t8\t2\n2020 01 02\t2\t6\t6",
        '"TOA5","x"\n"TIMESTAMP","Rain","Temp"\n"TS","mm","Deg C"\n'
        '"","Tot","Avg"\n"2020-01-01",1,5\n"2020-01-02",2,6',
        "Tag der Messung;Niederschlag (mm);Temperatur (°C)\n"
        "31.12.2019;1,0;5,0\n01.01.2020;2,0;6,0\n",
    ],
)
def test_text_layouts_parse_to_same_values(tmp_path, text):
    columns = read_single_site(write_text_file(tmp_path, text)).columns
    assert (columns["precip_mm"].tolist(), columns["temp_c"].tolist()) == ([1, 2], [5, 6])


def test_missing_column_error_lists_headers(tmp_path):
    text = "Station 4\nNo of the day;Sum at site (a b);Mean of it (c)\n1;2,5;3\n2;2,5;3\n"
    with pytest.raises(
        InputError, match=r"found No of the day, Sum at site \(a b\), Mean of it \(c\)"
    ):
        read_single_site(write_text_file(tmp_path, text))


def test_missing_mean_temperature_is_filled_from_min_and_max():
    table = {
        "date": FULL_FORCING.time[:3],
        "TAVG": [None, 41, None],
        "TMAX": [50] * 3,
        "TMIN": [32, 23, None],
    }
    temp = read_single_site(pd.DataFrame(table), units={"temp_c": "degF"}).columns["temp_c"]
    assert temp == pytest.approx([5, 5, np.nan], nan_ok=True)
    column_mapping = {"temp_min_c": "lo", "tmax_c": "hi"}
    series = read_single_site(
        {"date": FULL_FORCING.time[:2].tolist(), "lo": [1, 2], "hi": [3, 8]}, columns=column_mapping
    )
    assert series.columns["temp_c"].tolist() == [2, 5]


def test_joined_files_match_single_file_result(tmp_path):
    WEATHER.to_csv(tmp_path / "weather.csv", index=False)
    gauge = {
        "Datum": pd.to_datetime(GAUGE.time).dt.strftime("%d.%m.%Y"),
        "Q (m3/s)": GAUGE.discharge_m3s,
    }
    pd.DataFrame(gauge)[::-1].to_csv(tmp_path / "gauge.csv", index=False, sep=";", decimal=",")
    files = ["--forcing", tmp_path / "weather.csv", "--forcing", tmp_path / "gauge.csv"]
    expected = replaylib.run_hindcast(forcing=FULL_FORCING, catalogue=GaugeEvents()).to_dict()
    assert call_cli_json("hindcast", *files, "--out", tmp_path / "report") == expected

    record = json.loads((tmp_path / "report/result.json").read_bytes())
    assert list(record["inputs"]) == ["gauge.csv", "weather.csv"]
    assert [(row["input"], row["column"]) for row in record["read"]][-2:] == [
        ("gauge.csv", "Datum"),
        ("gauge.csv", "Q (m3/s)"),
    ]
    assert "mm a year" in (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert (tmp_path / "report/figures/record.png").is_file()


def test_files_split_by_period_or_site_merge_and_conflicts_raise():
    series = read_single_site([FULL_FORCING[700:], FULL_FORCING[:800]])
    assert series.columns["discharge_m3s"].tolist() == FULL_FORCING.discharge_m3s.tolist()
    assert [s.site for s in read_forcing([FULL_FORCING.assign(site="B"), FULL_FORCING]).series] == [
        "B",
        "Fulda",
    ]
    with pytest.raises(
        InputError, match=r"forcing 1 and forcing 2 both give discharge_m3s.*1979-01-01"
    ):
        read_single_site([FULL_FORCING, GAUGE.assign(discharge_m3s=1, site="fulda")])
    with pytest.raises(InputError, match="share none"):
        read_forcing([WEATHER, GAUGE.assign(site="Elsewhere")])


def test_hourly_steps_aggregate_to_local_days():
    hours = pd.date_range("2020-01-01", periods=72, freq="h", tz="-05:00")
    hourly = pd.DataFrame({"time": hours, "precip_mm": 1.0, "discharge_m3s": np.arange(72.0)})
    days = {"date": ["2020-01-01", "2020-01-02", "2020-01-03"], "temp_c": [1, 2, 3]}
    series = read_single_site([days, hourly.drop(index=71)])
    assert (series.start, series.step) == (hours[0].timestamp(), 86_400)
    assert series.columns["precip_mm"] == pytest.approx([24, 24, np.nan], nan_ok=True)
    assert series.columns["discharge_m3s"].tolist() == [11.5, 35.5, 59]
    with pytest.raises(InputError, match="no time zone"):
        read_single_site([hourly, {"time": hours.tz_localize(None), "temp_c": np.ones(72)}])


@pytest.mark.parametrize("seed", range(20))
def test_join_never_makes_value_available_earlier(seed):
    rng = np.random.default_rng(seed)
    tables = []
    for name in ("a", "b"):
        step = pd.Timedelta(hours=int(rng.choice([1, 3, 6, 24])))
        first = pd.Timestamp("2020-01-01", tz="UTC") + pd.Timedelta(
            minutes=30 * int(rng.integers(48))
        )
        times = pd.date_range(first, periods=200, freq=step)
        tables.append(
            {
                "time": times.to_series(),
                name: pd.Series([(t + step).timestamp() for t in times], times),
            }
        )
    series = read_single_site(tables)
    ends = series.times + series.step
    for source_end_times in series.columns.values():
        has_value = ~np.isnan(source_end_times)
        assert has_value.any()
        assert ((source_end_times <= ends) & (source_end_times > series.times))[has_value].all()


def test_discharge_only_forcing_supports_models_without_weather():
    def predict_from_flow(known):
        return min(1.0, known["discharge_m3s"][-1] / 200)

    options = {"catalogue": GaugeEvents(), "site": "Fulda", "resamples": 0}
    for model in ("persistence", predict_from_flow):
        gauge_only = replaylib.run_hindcast(forcing=GAUGE, model=model, **options)
        with_weather = replaylib.run_hindcast(forcing=FULL_FORCING, model=model, **options)
        assert gauge_only.auc == with_weather.auc
        assert "perfect weather" not in gauge_only.runs
    classifier = LogisticRegression(max_iter=1000)
    assert replaylib.run_hindcast(forcing=GAUGE, model=classifier, **options).auc.value > 0.5
    with pytest.raises(InputError, match=r"runoff needs precip_mm.*model='persistence'"):
        replaylib.run_hindcast(forcing=GAUGE, **options)


def test_errors_name_empty_and_misspelt_columns():
    catalogue = make_events("2002-01-01", hazard="avalanche")
    with pytest.raises(InputError, match="the column temp_c is empty"):
        replaylib.run_hindcast(forcing=make_weather().assign(temp_c=np.nan), catalogue=catalogue)
    for reading in ({"columns": {"precip_mm": "rian"}}, {"units": {"rian": "in"}}):
        with pytest.raises(InputError, match=r"no column 'rian'.*did you mean 'rain'"):
            read_single_site(FULL_FORCING.rename(columns={"precip_mm": "rain"}), **reading)


def test_read_table_reports_units_period_and_gaps():
    days = pd.date_range("2001-01-01", periods=1461)
    table = pd.DataFrame({"date": days, "Rain (in)": 0.1, "Temp (°F)": 50.0}).drop(index=[5, 6])
    report = replaylib.run_hindcast(
        forcing=table,
        catalogue=make_events("2001-06-01", "2003-01-01"),
        site="A",
        reading=Reading(timezone="+01:00"),
    )
    time, rain, temp, _ = report.read_table().to_dict("records")
    assert time["unit or clock"] == "UTC+01:00 (as you state)"
    assert rain == {
        "input": "the forcing",
        "column": "Rain (in)",
        "read as": "precip_mm",
        "unit or clock": "in → mm",
        "period": "2000-12-31 23:00 to 2004-12-30 23:00",
        "gaps": "2 of 1,461",
        "in short": "928 mm a year, at most 2.54 a step",
    }
    assert temp["in short"].startswith("mean 10 °C")
    assert "928 mm a year" in repr(report)
    plotted = [ax.lines[0].get_ydata() for ax in plot.record(report).axes]
    assert [np.nanmax(values) for values in plotted] == pytest.approx([2.54, 10])


def test_cli_handles_ascii_locale_and_missing_file_raises(tmp_path):
    FULL_FORCING.assign(site="Zürich").to_csv(tmp_path / "ü.csv", index=False)
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    arguments = ["hindcast", "--forcing", "ü.csv", "--model", "never"]
    assert "°C" in run_cli(*arguments, cwd=tmp_path, env=ascii_only).stdout
    assert "m?/s" in run_cli(*arguments, cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"}).stdout
    with pytest.raises(InputError, match=r"absent\.csv: no such file; looked in /"):
        read_forcing("absent.csv")


@pytest.mark.parametrize(
    ("file", "column", "reading", "expected"),
    [
        ("snotel.csv", "precip_mm", {}, "981 mm a year"),
        ("snotel.csv", "temp_c", {}, "mean -0.885 °C"),
        ("usgs_daily.rdb", "discharge_m3s", {}, "cubic feet per second → m³/s"),
        ("usgs_15min.rdb", "time", {}, "UTC-05:00 to UTC-04:00"),
        ("open_meteo_hourly.csv", "time", {}, "UTC+09:00"),
        ("open_meteo_hourly.csv", "wind_ms", {}, "km/h → m/s"),
        ("nasa_power_hourly.csv", "time", {}, "local time"),
        ("camels_forcing.txt", "precip_mm", {}, "2000-01-01 to 2003-12-31"),
        ("noaa_cdo.csv", "temp_max_c", {"precip_mm": "in", "temp_c": "degF"}, "mean 9.82 °C"),
    ],
)
def test_provider_sample_files_are_parsed(samples, file, column, reading, expected):
    parsed_columns = read_forcing(samples / file, Reading(units=reading), site="A").parsed_columns
    [row] = [
        parsed_column.to_display_row()
        for parsed_column in parsed_columns
        if parsed_column.name == column
    ]
    assert expected in " ".join(row.values())


HOURS = pd.date_range("2020-01-01", periods=49, freq="h")
DAYS = {"date": ["2020-01-01", "2020-01-02"], "level": [1, 2]}


def make_dataset(times, **variables):
    xr = pytest.importorskip("xarray")
    return xr.Dataset({k: ("time", *v) for k, v in variables.items()}, {"time": times})


def test_total_that_ends_at_its_stamp_goes_to_preceding_step():
    rain = np.where(HOURS == "2020-01-02", 5.0, 0)
    table = pd.DataFrame({"time": HOURS, "precip_mm": rain})
    bounds = table.assign(valid_from=HOURS - pd.Timedelta(hours=1), valid_to=HOURS)
    grib = make_dataset(HOURS, tp=(rain / 1000, {"units": "m", "GRIB_stepType": "accum"}))
    aliased = bounds.drop(columns="time").rename(columns={"valid_from": "start", "valid_to": "end"})
    for source, mapping in ((bounds, {}), (aliased, {}), (grib, {}), (table, {"valid_to": "time"})):
        series = read_single_site([source, DAYS], columns=mapping)
        assert series.times[1] == HOURS[0].timestamp()
        assert series.columns["precip_mm"][1:].tolist() == [5, 0]
    # A cell method alone does not locate the period, and the later step cannot leak.
    for reading in ({}, {"cell_methods": {"precip_mm": "sum"}}):
        assert read_single_site([table, DAYS], **reading).columns["precip_mm"][:2].tolist() == [
            0,
            5,
        ]


def test_only_subdaily_grib_columns_end_at_their_stamp():
    variables = {"tp": ([1.0, 2], {"units": "mm", "GRIB_stepType": "accum"}), "level": ([3.0, 4],)}
    hourly = read_single_site(make_dataset(HOURS[1:3], **variables))
    assert hourly.start == HOURS[0].timestamp()
    np.testing.assert_equal(hourly.columns, {"precip_mm": [1, 2, np.nan], "level": [np.nan, 3, 4]})
    assert read_single_site(make_dataset(HOURS[:25:24], **variables)).start == HOURS[0].timestamp()


def test_arrival_delay_counts_from_stated_end():
    table = {"valid_to": HOURS, "arrival_time": HOURS.shift(2), "precip_mm": np.zeros(49)}
    assert read_single_site(table).latency_steps == {"precip_mm": 2}


@pytest.mark.parametrize("length_h", [24, 0.5])
def test_total_whose_period_differs_from_step_is_rejected(length_h):
    ends = HOURS + pd.Timedelta(hours=length_h)
    with pytest.raises(InputError, match=f"row 1, column valid_to.*period of {length_h} h"):
        read_single_site({"valid_from": HOURS, "valid_to": ends, "precip_mm": np.zeros(49)})


def test_join_aggregates_each_column_by_its_cell_method():
    alternating = np.tile([10.0, 20], 24)
    air = {"standard_name": "air_temperature", "units": "degC"}
    hourly = make_dataset(
        HOURS[:48],
        a=(alternating, air | {"cell_methods": "time: maximum"}),
        b=(alternating - 5, air | {"cell_methods": "time: minimum"}),
        wind_direction=(np.tile([350.0, 20], 24),),
        **dict.fromkeys(["gust_max", "sunshine", "snowfall", "humidity"], (alternating,)),
    )
    series = read_single_site([hourly, DAYS], cell_methods={"sunshine": "sum"})
    assert {name: values[0] for name, values in series.columns.items()} == {
        "a": 20,
        "b": 5,
        "temp_c": 12.5,
        "wind_direction": 5,
        "gust_max": 20,
        "sunshine": 360,
        "snowfall": 360,
        "humidity": 15,
        "level": 1,
    }


@pytest.mark.parametrize("column", ["gust", "wind_ms"])
def test_stray_cell_stops_only_models_that_use_its_column(tmp_path, column):
    def predict_from_column(known):
        return float(known[column][-1] > 5) if column in known else 0.5

    forcing = make_weather(2).assign(**{column: "3"})
    forcing.loc[10, column] = "<31"
    forcing[:300].to_csv(tmp_path / "first.csv", index=False)
    forcing[300:].to_csv(tmp_path / "second.csv", index=False)
    files = [tmp_path / "first.csv", tmp_path / "second.csv"]
    catalogue = make_events("2000-02-01", "2001-09-01", hazard="glof")
    options = {"catalogue": catalogue, "resamples": 0, "perfect_weather": False}
    report = replaylib.run_hindcast(forcing=files, **options)
    clean = replaylib.run_hindcast(forcing=forcing.drop(columns=column), **options)
    assert report.forecasts.probability.tolist() == pytest.approx(
        clean.forecasts.probability.tolist()
    )
    assert "line 12" in report.read_table().query("`read as` == @column").to_string()
    for model in (predict_from_column, LogisticRegression(), lambda known: len(known.to_frame())):
        with pytest.raises(InputError, match=rf"first\.csv, line 12, column {column}: '<31'"):
            replaylib.run_hindcast(forcing=files, model=model, jobs=1, **options)
