"""Timestamp parsing and time zone resolution."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import make_events, make_weather, quick_settings

import replaylib
from replaylib import InputError, Reading
from replaylib.hindcast.catalogue_file import read_catalogue
from replaylib.inputs.tables import Table
from replaylib.inputs.times import TIME_HEADERS, find_times
from replaylib.studies.canonical import write_csv


def read_utc_strings(source, is_time_series=True, **reading):
    table = Table(source, TIME_HEADERS, Reading(**reading), load_all_columns=True)
    times = find_times(table, is_time_series=is_time_series)
    return [str(time)[:16].replace("T", " ") for time in times.utc]


def write_csv_text(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    "text",
    [
        *["1974-07-31T14:00", "1974/7/31 14:00:00.000", "31.07.1974 14.00", "7/31/74 2:00 PM"],
        *["31-Jul-74 14:00", "31JUL74:14:00:00", "July 31st, 1974 at 2 pm", "1974-212T14"],
        *["Wed Jul 31 14:00:00 1974", "Wed, 31 Jul 74 19:30:00 +0530", "14:00 31 July 1974"],
        *[
            "1974-07-31 10:00 EDT",
            "1974-07-31 16:00 UTC+2",
            "19740731T1400Z",
            "１９７４-07-31 14:00",
        ],
        *["1974073114", "197407311400", "27241.5833333333", "144511200", "144511200000"],
    ],
)
def test_timestamp_formats_parse_to_same_instant(text):
    assert read_utc_strings({"time": [text]}) == ["1974-07-31 14:00"]


@pytest.mark.parametrize("date_format", ["%d.%m.%y", "%d-%b-%y", "%b %d, %y", "%d %B %y", "%d%b%y"])
def test_two_digit_years_map_to_1969_through_2068(date_format):
    days = pd.to_datetime(["1969-01-13", "1974-01-13", "2000-01-13", "2068-01-13"])
    assert read_utc_strings({"time": days.strftime(date_format)}) == [
        f"{day:%F} 00:00" for day in days
    ]


@quick_settings
@given(
    st.lists(st.datetimes(pd.Timestamp("1700-01-01"), pd.Timestamp("2200-01-01")), min_size=1),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f", "%b %-d %Y %-I:%M:%S.%f %p"]),
)
def test_strftime_output_round_trips(times, date_format):
    table = Table(
        {"time": [time.strftime(date_format) for time in times]}, [], Reading(day_first=True)
    )
    assert find_times(table).utc.tolist() == times


@pytest.mark.parametrize(
    "text",
    [
        *[
            "31 Jul 14:00",
            "31 Jul 14:00:00",
            "31.07 14:00",
            "Jul 2021 12:00",
            "Jul 21",
            "2021-07",
            "2021",
            "14:00",
            "17",
            "1.2.3.4",
        ],
        *["2021-02-29", "2021-366", "2021-07-28 24:30", "2021-07-28 13:00 PM", "2021-07-28 12:61"],
    ],
)
def test_partial_or_invalid_date_is_rejected(text):
    with pytest.raises(InputError, match=r"row 1, column time.*(not a date|not a valid)"):
        read_utc_strings({"time": [text]})


@pytest.mark.parametrize(
    "text",
    [
        "time\n2021-07-28 23:00\n2021-07-28 24:00",
        "YEAR,MO,DY,HR\n2021,7,28,23\n2021,7,28,24",
        "Year,DOY,Hour\n2021,209,2300\n2021,210,0",
        "#YY MM DD hh mm\n#yr mo dy hr mn\n21 07 28 23 00\n21 07 29 00 00",
        "Year;Month;Day;Time\n2021;Jul;28;23:00\n2021;Jul;29;0:00",
        "Date,Time\n28.07.2021,2300\n29.07.2021,0000",
        "date,dateTime\n2021-07-28,2021-07-28T23:00\n2021-07-28,2021-07-29T00:00",
        "Date,Time\n28.07.2021,23:00\n29.07.2021,00:00",
        "YYYYMMDD,HH\n20210728,23\n20210728,24",
        "Messung,v\n28.07.2021 23:00,1\n29.07.2021 00:00,1",
        "time,v\n[hours since 2021-07-28],\n23,1\n24,1",
        "UnixTimeMillis,v\n1627513200000,1\n1627516800000,1",
    ],
)
def test_component_columns_and_numeric_times_are_parsed(tmp_path, text):
    assert read_utc_strings(write_csv_text(tmp_path, text)) == [
        "2021-07-28 23:00",
        "2021-07-29 00:00",
    ]


def test_all_noon_hours_mean_dates_and_invalid_component_is_reported():
    parts = {"Year": [2000] * 2, "Mnth": [2] * 2, "Day": [28, 29], "Hr": [12] * 2}
    assert read_utc_strings(parts) == ["2000-02-28 00:00", "2000-02-29 00:00"]
    assert (
        read_utc_strings(parts, is_time_series=False)[0] == "2000-02-28 12:00"
    )  # Issue times keep their hour.
    with pytest.raises(InputError, match=r"row 2.*Day 30.*not a valid date"):
        read_utc_strings(parts | {"Day": [28, 30]})


@pytest.mark.parametrize(
    "text",
    [
        "time,v\n2021-07-28T14:00+05:30,1",
        "time (UTC+05:30),v\n2021-07-28 14:00,1",
        '"Date Time, GMT+05:30",v\n2021-07-28 14:00,1',
        "time,v\n[UTC+5:30],mm\n2021-07-28 14:00,1",
        "time,timezone\n2021-07-28 14:00,Asia/Kolkata",
        "time,utc_offset\n2021-07-28 14:00,5.5",
        "# UTC offset (h): 5.5\ntime,v\n2021-07-28 14:00,1",
        "time_utc_plus_5:30,v\n2021-07-28 14:00,1",
        "time,timezone\n2021-07-28 14:00,+0530",
        "# Time zone: Asia/Kolkata\ntime,v\n2021-07-28 14:00,1",
        "timezone,+05:30\n\ntime,v\n2021-07-28 14:00,1",
        "# exported 2024-01-01 09:00 UTC\n# All data in GMT+5:30\ntime,v\n2021-07-28 14:00,1",
        "lat,utc_offset_seconds,timezone\n33,19800,Asia/Kolkata\n\ntime,v\n2021-07-28T14:00,1",
    ],
)
def test_file_timezone_takes_precedence_over_user_timezone(tmp_path, text):
    file = write_csv_text(tmp_path, text)
    assert (
        read_utc_strings(file)
        == read_utc_strings(file, timezone="America/Denver")
        == ["2021-07-28 08:30"]
    )


def test_export_timestamp_does_not_set_timezone(tmp_path):
    file = write_csv_text(
        tmp_path, "# retrieved: 2014-03-13 15:51:26 EDT\ntime,v\n2021-07-28 14:00,1"
    )
    assert read_utc_strings(file) == ["2021-07-28 14:00"]
    assert (
        read_utc_strings(file, timezone="asia/kolkata")
        == read_utc_strings(file, timezone="+05:30")
        == ["2021-07-28 08:30"]
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Times are local, not UTC\ntime,v", "14:00"),
        ("# Exported 2024-03-01 (UTC)\ntime,v", "14:00"),
        ("# Time zone: Etc/GMT+7\ntime,v", "23:00"),
        ("# Time zone: UTC–7\ntime,v", "23:00"),
        ("time (PST/PDT),v", "23:00"),
        ("lat,utc_offset_seconds\n28,20700\n\ntime,v", "10:15"),
    ],
)
def test_only_explicit_declaration_overrides_user_timezone(tmp_path, text, expected):
    file = write_csv_text(tmp_path, f"{text}\n2021-07-28 16:00,1")
    assert read_utc_strings(file, timezone="+02:00") == [f"2021-07-28 {expected}"]


@pytest.mark.parametrize(
    "text",
    [
        "Date.Time..GMT.07.00,v\n2021-07-28 14:00,1",
        "time,utc_offset\n2021-07-28 14:00,330",
        "# Time zone: (UTC-07:00) Mountain Time\ntime,v\n2021-07-28 14:00,1",
    ],
)
def test_ambiguous_timezone_is_rejected(tmp_path, text):
    with pytest.raises(InputError, match="timezone="):
        read_utc_strings(write_csv_text(tmp_path, text))


def test_netcdf_utc_offset_is_applied_once(tmp_path):
    units = {"units": "hours since 2021-07-28 00:00:00 +05:30"}
    xr.Dataset({"v": ("time", [1])}, {"time": ("time", [14], units)}).to_netcdf(tmp_path / "t.nc")
    assert read_utc_strings(tmp_path / "t.nc", timezone="+05:30") == ["2021-07-28 08:30"]


def test_ambiguous_abbreviation_requires_hint_or_context():
    table = {"time": ["2021-07-28 14:00 IST"]}
    with pytest.raises(InputError, match=r"may mean UTC\+05:30 or.*timezone="):
        read_utc_strings(table)
    assert read_utc_strings(table, timezone="Europe/Dublin") == ["2021-07-28 13:00"]
    assert read_utc_strings({"time": ["2021-01-28 14:00"], "tz_cd": ["CST"]}) == [
        "2021-01-28 20:00"
    ]


def test_dst_overlap_is_resolved_by_row_order_and_gap_is_rejected():
    utc_times = pd.date_range("2021-11-07 03:00", periods=6, freq="h", tz="UTC")
    local, expected = utc_times.tz_convert("America/New_York"), list(utc_times.strftime("%F %R"))
    local_strings = list(local.strftime("%F %R"))
    assert read_utc_strings({"time": local_strings, "tz_cd": local.strftime("%Z")}) == expected
    assert read_utc_strings({"time": local_strings}, timezone="America/New_York") == expected
    assert (
        read_utc_strings({"time": local_strings[::-1]}, timezone="America/New_York")
        == expected[::-1]
    )
    two_sites = {"time": np.repeat(local_strings, 2), "site": ["A", "B"] * 6}
    assert read_utc_strings(two_sites, timezone="America/New_York") == list(np.repeat(expected, 2))
    with pytest.raises(InputError, match="is ambiguous in America/New_York"):
        read_utc_strings({"time": local_strings[:3]}, timezone="America/New_York")
    with pytest.raises(InputError, match=r"does not exist.*timezone='UTC-05:00'"):
        read_utc_strings({"time": ["2021-03-14 02:30"]}, timezone="America/New_York")


def test_mixed_naive_and_aware_timestamps_are_rejected():
    with pytest.raises(InputError, match=r"row 2.*has no offset"):
        read_utc_strings({"time": ["2021-07-28 14:00+05:30", "2021-07-28 15:00"]})


def test_write_csv_converts_timestamps_to_utc(tmp_path):
    local = pd.to_datetime(["2021-07-28 14:00"]).tz_localize("Asia/Kolkata")
    write_csv(pd.DataFrame({"time": local, "again": pd.Categorical(local)}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split()[1] == ",".join(["2021-07-28T08:30:00Z"] * 2)


# Time zone alignment of two inputs. The model detects only storms in progress, so any hit
# indicates misaligned timestamps.


PERIOD = ("2000", "2001")


def detect_ongoing_storm(known):
    return float(known["precip_mm"][-known.steps_per_day :].max() > 90)


def make_storm_forcing(freq, hour):
    """Return forcing in local time, and the local onsets of storms that have no precursor."""
    forcing = make_weather(2, freq=freq).assign(precip_mm=0.0)
    onsets = pd.date_range("2001-01-10", periods=12, freq="29D") + pd.Timedelta(hours=hour)
    forcing.loc[forcing.time.isin(onsets.floor(freq)), "precip_mm"] = 100.0
    return forcing, onsets


def count_hits(forcing, catalogue, **reading):
    options = {"resamples": 0, "perfect_weather": False, "warn_at": 0.5, "period": PERIOD}
    report = replaylib.run_hindcast(
        forcing=forcing,
        catalogue=catalogue,
        model=detect_ongoing_storm,
        reading=Reading(**reading),
        **options,
    )
    assert len(report.events) == 12
    return report.to_dict()["hits"]


def test_naive_input_is_rejected_when_other_input_has_offset():
    forcing, onsets = make_storm_forcing("3h", hour=15)
    with_offset = forcing.assign(time=forcing.time.dt.tz_localize("Asia/Kolkata"))
    naive_events, aware_events = (
        make_events(*onsets),
        make_events(*onsets.tz_localize("Asia/Kolkata")),
    )
    for forcing_input, catalogue_input in [
        (with_offset, naive_events),
        (with_offset, pd.DataFrame(make_events(*onsets, sources="a;b"))),
        (forcing, aware_events),
    ]:
        with pytest.raises(InputError, match=r"UTC\+05:30.*no time zone.*timezone="):
            count_hits(forcing_input, catalogue_input)
        assert count_hits(forcing_input, catalogue_input, timezone="Asia/Kolkata") == 0
    assert count_hits(with_offset, {"timezone": "Asia/Kolkata", "events": naive_events}) == 0
    assert count_hits(with_offset, make_events(*onsets, timezone="+05:30")) == 0
    assert (
        count_hits(with_offset, naive_events, timezone="UTC") == 12
    )  # Assuming UTC leaks every storm.


def test_local_time_input_is_rejected_when_other_input_is_utc():
    forcing, onsets = make_storm_forcing("3h", hour=15)
    local = pd.DataFrame(make_events(*onsets, sources="a;b")).rename(
        columns={"time": "time (local)"}
    )
    with pytest.raises(InputError, match="no time zone"):
        count_hits(forcing.assign(time=forcing.time.dt.tz_localize("UTC")), local)


def test_daily_forcing_in_local_time_does_not_leak_evening_events(tmp_path):
    forcing, onsets = make_storm_forcing("D", hour=20)
    catalogue = make_events(*onsets.tz_localize("-07:00"))
    notes = "latitude,utc_offset_seconds,timezone\n40,-25200,America/Denver\n\n"
    assert count_hits(write_csv_text(tmp_path, notes + forcing.to_csv(index=False)), catalogue) == 0
    assert count_hits(forcing, catalogue) == 0
    assert count_hits(forcing, catalogue, timezone="UTC") == 12


def test_event_time_precision_follows_its_format():
    times = ["2021-07-28 05:30+05:30", "2021-07-29", "2021-07-30T00:00Z"]
    expected = ["2021-07-28 00:00", "2021-07-29", "2021-07-30 00:00"]
    for source in (make_events(*times), pd.DataFrame(make_events(*times, sources="a;b"))):
        assert [event.time for event in read_catalogue(source).events] == expected

    forcing = make_weather(2).assign(time=lambda f: f.time.dt.tz_localize("Asia/Kolkata"))
    forcing.loc[forcing.time == "2001-07-26 00:00+05:30", "precip_mm"] = 100.0
    leads = []
    for time in ("2001-07-27 05:29+05:30", "2001-07-27 05:30+05:30"):
        report = replaylib.run_hindcast(
            forcing=forcing, catalogue=make_events(time), model=detect_ongoing_storm, period=PERIOD
        )
        leads.append(report.events["lead_h"][0])
    assert leads == pytest.approx([5.5 - 1 / 60, 5.5])


def test_day_boundaries_use_each_site_timezone():
    forcing, onsets = make_storm_forcing("D", hour=0)
    parts, catalogue = [], []
    for site, zone in {"A": "+09:00", "B": "-07:00"}.items():
        parts.append(forcing.assign(site=site, time=forcing.time.dt.strftime(f"%FT00:00{zone}")))
        catalogue += make_events(*(onsets + pd.Timedelta(days=2)).date, site=site)
    report = replaylib.run_hindcast(
        forcing=pd.concat(parts), catalogue=catalogue, model=detect_ongoing_storm, period=PERIOD
    )
    assert report.to_dict()["hits"] == 24
    assert set(report.events["lead_h"]) == {24}


def test_catalogue_accepts_date_component_columns():
    table = {"Year": [2014, 2015, 2016], "Month": [9, 8, None], "Day": [7, None, None]}
    table |= {"Hour": [None, 6, None]}
    table |= {"site": ["A"] * 3, "hazard": ["glof"] * 3, "sources": ["a"] * 3}
    assert [e.time for e in read_catalogue(pd.DataFrame(table)).events] == [
        "2014-09-07",
        "2015-08",
        "2016",
    ]


def test_hour_column_beside_date_components_keeps_its_offset():
    table = {"Year": [2021], "Month": [7], "Day": [28], "Hour": ["14:00+05:30"]}
    assert read_utc_strings(table) == ["2021-07-28 08:30"]


@pytest.mark.parametrize(
    ("hour", "minute", "column"), [(25, 0, "Hour"), (24, 30, "Hour"), (1, 61, "Minute")]
)
def test_invalid_time_component_error_names_its_column(hour, minute, column):
    table = {"Year": [2021], "Month": [7], "Day": [28], "Hour": [hour], "Minute": [minute]}
    with pytest.raises(InputError, match=f"row 1, column {column}.*not a valid time"):
        read_utc_strings(table)
