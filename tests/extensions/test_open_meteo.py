"""Open-Meteo downloads, tested only against a mock server on loopback."""

import gzip
import hashlib
import json
import threading
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np
import pandas as pd
import pytest
from support import call_cli_json, make_events, run_cli, serve_http

import replaylib
from replaylib import InputError, Reading
from replaylib.extensions.open_meteo import cache, client
from replaylib.hindcast.forcing.read import read_forcing
from replaylib.inputs.names import normalize_label

TODAY = datetime.now(UTC).date()
UNITS = {"precipitation": "mm", "temperature_2m": "°C", "wind_speed_10m": "m/s"}
JULY = {"start": "2021-07-01", "end": "2021-07-10"}


class MockArchive:
    """A mock archive. Each of ``faults`` replaces one response; ``edit_response`` alters all."""

    def __init__(self):
        self.queries, self.faults, self.retry_delays = [], [], []
        self.edit_response = lambda payload: None
        self.make_precipitation = lambda hours: np.ones(len(hours))
        self.local_zone, self.shutdown = "UTC", threading.Event()

    def build_response(self, query):
        first, last = (np.datetime64(query[day], "h") for day in ("start_date", "end_date"))
        hours = np.arange(first, last + np.timedelta64(24, "h"))
        payload = {
            "latitude": 33.0,
            "longitude": 76.5,
            "elevation": 2100.0,
            "utc_offset_seconds": 0,
            "timezone": self.local_zone if query["timezone"] == "auto" else "GMT",
            "hourly_units": dict(UNITS),
            "hourly": {
                "time": np.datetime_as_string(hours, "m").tolist(),
                "precipitation": [
                    None if np.isnan(mm) else mm for mm in self.make_precipitation(hours).tolist()
                ],
                "temperature_2m": (hours.astype(int) % 24).tolist(),
                "wind_speed_10m": [3.6] * len(hours),
            },
        }
        self.edit_response(payload)
        return payload

    def build_handler(mock):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                mock.queries.append(query := dict(parse_qsl(urlsplit(self.path).query)))
                fault = mock.faults.pop(0) if mock.faults else None
                if fault == "timeout":
                    mock.shutdown.wait(5)
                    return
                status, body, headers = fault or make_http_response(200, mock.build_response(query))
                self.send_response(status if urlsplit(self.path).path == "/v1/archive" else 404)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        return Handler


def make_http_response(status, body, headers=None):
    return status, body if isinstance(body, bytes) else json.dumps(body).encode(), headers or {}


def make_error_response(status, reason):
    return make_http_response(status, {"error": True, "reason": reason})


@pytest.fixture(autouse=True)
def archive(monkeypatch, tmp_path):
    """Serve the mock archive, and isolate tests from other hosts and the user's cache."""
    mock = MockArchive()
    with serve_http(mock.build_handler()) as mock.url:
        monkeypatch.setenv("REPLAYLIB_OPEN_METEO_URL", mock.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
        monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=mock.retry_delays.append))
        monkeypatch.chdir(tmp_path)
        yield mock
        mock.shutdown.set()


def make_catalogue(*times, site="A", **overrides):
    return {
        "events": make_events(*times or ["2021-07-05"], site=site, lat=33.1, lon=76.4)
    } | overrides


def fetch_weather(source=None, **options):
    return replaylib.fetch_open_meteo(
        source or make_catalogue(timezone="UTC"), **JULY | {"cache": "cache"} | options
    )


def make_precipitation_function(*timestamps, amount=50.0, default=0.0):
    return lambda hours: np.where(np.isin(hours, np.array(timestamps, "M8[h]")), amount, default)


def get_wet_days(weather):
    table = weather.to_frame()
    return table["time"][table["precip_mm"] > 0].tolist()


# From a catalogue to a hindcast


def test_cli_download_feeds_hindcast(archive, tmp_path):
    archive.local_zone = "Asia/Kolkata"
    archive.make_precipitation = lambda hours: (hours.astype(int) // 24 * 7919 % 13 == 0) * 1.5
    days = ["2020-03-01", "2020-08-02", "2021-03-04", "2021-07-05"]
    pd.DataFrame(make_events(*days, hazard="glof", sources="a;b", lat=33, lon=76)).to_csv("c.csv")
    command = ["forcing", "open-meteo", "--catalogue=c.csv", "--out=f.csv", "--cache=cache"]
    output = call_cli_json(*command, "--url", archive.url, cwd=tmp_path)
    assert (output["start"], output["end"], output["n_rows"]) == ("2019-01-01", "2021-12-31", 1096)

    cached = replaylib.fetch_open_meteo("c.csv", out="g.csv", cache="cache")
    assert cached.to_dict() == output | {"n_downloaded": 0, "n_cached": output["n_downloaded"]}
    assert (tmp_path / "f.csv").read_bytes() == (tmp_path / "g.csv").read_bytes()
    notes = (tmp_path / "f.csv").read_text().partition("\ntime,")[0]
    assert all(part in notes for part in ["CC BY 4.0", "models=era5", "latitude=33.0", archive.url])

    report = replaylib.run_hindcast(forcing="f.csv", catalogue="c.csv", jobs=1)
    assert report.to_dict()["n_events"] == 2
    assert "UTC+05:30" in repr(report)


def test_cli_reports_http_error_and_writes_no_file(archive, tmp_path):
    archive.faults = [make_error_response(400, "Latitude must be in range")]
    (tmp_path / "c.json").write_text(json.dumps(make_catalogue()))
    output = run_cli(
        "forcing", "open-meteo", "--catalogue=c.json", "--out=f.csv", cwd=tmp_path, expect=2
    )
    assert "HTTP 400: Latitude must be in range" in output.stderr
    assert not (tmp_path / "f.csv").exists()


@pytest.mark.parametrize(
    "site", ["Asia/Tokyo UTC+9", 'a",=1+1;time,site,precip_mm,temp_c,date', "Unit: in | कुल्लू"]
)
def test_site_name_is_escaped_in_header_comments(site, tmp_path):
    fetch_weather(make_catalogue(site=site), out="f.csv")
    [forcing] = read_forcing("f.csv").series
    assert (forcing.site, forcing.clock.offsets) == (site, (0,))
    first_day = {name: values[0] for name, values in forcing.columns.items()}
    assert first_day == {"precip_mm": 24, "temp_c": 11.5, "wind_ms": 3.6}
    notes = (tmp_path / "f.csv").read_text().partition("\ntime,")[0]
    assert not set(notes) & set(',;|"\t')


def test_formula_like_site_name_is_escaped_and_still_matches(tmp_path):
    fetch_weather(make_catalogue(site="=1+1"), out="f.csv")
    assert ",=" not in (tmp_path / "f.csv").read_text()
    [series] = read_forcing("f.csv").series
    assert normalize_label(series.site) == normalize_label("=1+1")


def test_header_is_found_after_comments_for_many_sites():
    site_events = [
        event for index in range(210) for event in make_catalogue(site=f"S{index}")["events"]
    ]
    fetch_weather({"events": site_events, "timezone": "UTC"}, out="f.csv")
    assert len(read_forcing("f.csv").series) == 210


def test_api_key_in_url_is_sent_but_redacted(archive, tmp_path):
    url = f"{archive.url}/v1/archive?apikey=secret-key"
    weather = fetch_weather(url=url, out="f.csv")
    assert archive.queries[0]["apikey"] == "secret-key"
    [entry] = (tmp_path / "cache").iterdir()
    archive.faults = [make_http_response(404, b"")]
    with pytest.raises(InputError) as error:
        fetch_weather(url=url, cache="other")
    outputs = [weather.to_dict(), gzip.decompress(entry.read_bytes()), error.value]
    assert "secret-key" not in f"{outputs} {(tmp_path / 'f.csv').read_text()}"


def test_urls_that_differ_in_query_have_separate_cache_entries(archive, tmp_path):
    queries = ["", "?cell_selection=sea&elevation=5", "?cell_selection=land", "?apikey=secret-key"]
    for _ in range(2):
        for query in [*queries, "?elevation=5&cell_selection=sea"]:
            fetch_weather(url=archive.url + query)
    assert len(archive.queries) == len(list((tmp_path / "cache").iterdir())) == len(queries)


def test_cache_key_without_query_is_the_request_url(archive, tmp_path):
    """Earlier releases wrote their entries under this key."""
    fetch_weather()
    request_url = f"{archive.url}/v1/archive?{urlencode(archive.queries[0])}"
    [entry] = (tmp_path / "cache").iterdir()
    assert entry.name == f"{hashlib.sha256(request_url.encode()).hexdigest()}.json.gz"
    assert json.loads(gzip.decompress(entry.read_bytes()))["request"] == request_url


def test_api_key_in_error_reason_is_redacted(archive):
    archive.faults = [make_error_response(400, "Invalid key secret/key in apikey=secret%2Fkey")]
    with pytest.raises(InputError, match=r"Invalid key \*\*\* in apikey=\*\*\*"):
        fetch_weather(url=f"{archive.url}?apikey=secret%2Fkey")


def test_url_must_not_repeat_request_parameters(archive):
    with pytest.raises(InputError, match="url must not set hourly, latitude, which"):
        fetch_weather(url=f"{archive.url}?latitude=52.5&hourly=rain&apikey=secret-key")
    assert not archive.queries


# Days


@pytest.mark.parametrize(
    ("zone", "hour_ends", "day"),
    [
        ("UTC", "2021-07-05T00", "2021-07-04T00:00+00:00"),
        ("UTC", "2021-07-05T01", "2021-07-05T00:00+00:00"),
        ("Asia/Kolkata", "2021-07-04T18", "2021-07-04T00:00+05:30"),
        ("Asia/Kolkata", "2021-07-04T19", "2021-07-05T00:00+05:30"),
        ("Europe/Zurich", "2021-07-04T23", "2021-07-05T00:00+02:00"),
        ("-07:00", "2021-07-05T07", "2021-07-04T00:00-07:00"),
    ],
)
def test_precipitation_is_assigned_to_day_by_hour_end(archive, zone, hour_ends, day):
    archive.make_precipitation = make_precipitation_function(hour_ends)
    assert get_wet_days(fetch_weather(make_catalogue(timezone=zone))) == [day]
    assert get_wet_days(fetch_weather(make_catalogue(), reading=Reading(timezone=zone))) == [day]


def test_default_timezone_is_per_site_for_dates_and_utc_for_naive_times(archive):
    archive.local_zone, archive.make_precipitation = (
        "Asia/Kolkata",
        make_precipitation_function("2021-07-04T22"),
    )
    assert get_wet_days(fetch_weather(make_catalogue())) == ["2021-07-05T00:00+05:30"]
    naive = fetch_weather(make_catalogue("2021-07-05 06:30"))
    assert get_wet_days(naive) == ["2021-07-04T00:00+00:00"]
    assert "taken for UTC" in naive.headline


@pytest.mark.parametrize("minutes", [-30, 0, 30])
def test_timezone_lookup_accepts_half_hour_timestamps(archive, minutes):
    payload = archive.build_response(
        dict.fromkeys(["start_date", "end_date"], "2020-01-01") | {"timezone": ""}
    )
    times = np.array(payload["hourly"]["time"], "M8[m]") + np.timedelta64(minutes, "m")
    payload["hourly"]["time"] = np.datetime_as_string(times).tolist()
    payload |= {"timezone": "Asia/Kolkata", "utc_offset_seconds": 19800}
    archive.faults = [None, make_http_response(200, payload)]
    assert fetch_weather(make_catalogue()).to_dict()["sites"][0]["timezone"] == "Asia/Kolkata"


@pytest.mark.parametrize(
    ("zone", "year", "lengths"),
    [
        ("Europe/Zurich", 2021, {23: 1, 24: 363, 25: 1}),
        ("America/Sao_Paulo", 2017, {23: 1, 24: 363, 25: 1}),  # DST starts at midnight.
        ("Australia/Lord_Howe", 2021, {24: 365}),  # DST is 30 minutes.
        ("Pacific/Apia", 2011, {24: 365}),  # The zone skipped a day.
    ],
)
def test_each_hour_counts_once_across_offset_transitions(zone, year, lengths):
    fetch_weather(
        make_catalogue(timezone=zone), start=f"{year}-01-01", end=f"{year}-12-31", out="f.csv"
    )
    [forcing] = read_forcing("f.csv").series
    assert pd.Series(forcing.columns["precip_mm"]).value_counts().to_dict() == lengths


def test_period_may_span_end_of_dst():
    times = fetch_weather(make_catalogue(timezone="Europe/Zurich"), end="2021-11-01").to_frame()[
        "time"
    ]
    assert times.iloc[[0, -1]].tolist() == ["2021-07-01T00:00+02:00", "2021-11-01T00:00+01:00"]


def test_null_becomes_nan_not_zero(archive):
    archive.make_precipitation = make_precipitation_function(
        "2021-07-03T12", "2021-07-10T12", amount=np.nan, default=1
    )
    weather = fetch_weather(out="f.csv")
    [forcing] = read_forcing("f.csv").series
    np.testing.assert_equal(forcing.columns["precip_mm"], [24, 24, np.nan, *[24] * 6])
    assert "lacks hours of 2 day(s)" in weather.headline


def test_units_are_converted_from_response_metadata(archive):
    other = {"precipitation": "inch", "temperature_2m": "°F", "wind_speed_10m": "km/h"}
    archive.edit_response = lambda payload: payload["hourly_units"].update(other)
    assert fetch_weather().to_frame().iloc[0, 2:].tolist() == [609.6, -11.39, 1]


# Positions and periods


def test_site_table_position_is_mean_of_rows(archive):
    site_catalogue = make_catalogue(timezone="UTC", sites={"A": ["runoff"], "Quiet": ["runoff"]})
    with pytest.raises(InputError, match=r"lat and lon for 'Quiet'.*`sites="):
        fetch_weather(site_catalogue)
    with pytest.raises(InputError, match="rename latitude"):
        fetch_weather(make_events("2021-07-05", latitude=33, longitude=76))
    rows = [("quiet", 10, 179), ("Quiet", 10, -179), ("QUIET", 13, -177), ("Other", 0, 0)]
    weather = fetch_weather(
        site_catalogue, sites=pd.DataFrame(rows, columns=["site", "lat", "lon"])
    )
    requested_positions = [
        (float(query["latitude"]), float(query["longitude"])) for query in archive.queries
    ]
    assert requested_positions == [(33.1, 76.4), (11, -179)]
    assert weather.to_frame()["site"].unique().tolist() == ["A", "Quiet"]
    assert "'Other'" in weather.headline


def test_distant_event_gives_warning():
    assert fetch_weather().warnings == []
    assert "over 50 km" in fetch_weather(sites={"site": ["A"], "lat": [34], "lon": [76.4]}).headline


def test_period_is_clipped_to_model_range(archive):
    recent = make_catalogue(timezone="UTC", period=[str(TODAY - timedelta(days=30)), "2999"])
    assert fetch_weather(recent, start=None, end=None).end == TODAY - timedelta(days=6)
    assert date.fromisoformat(archive.queries[-1]["end_date"]) < TODAY
    early = fetch_weather(
        make_catalogue(timezone="+09:00", period=["0000", "1940-01"]), start=None, end=None
    )
    assert archive.queries[-1]["start_date"] == "1940-01-01"
    assert early.to_dict()["sites"][0]["first_day"] == "1940-01-02"
    assert "cut short" in early.headline


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "ERA5-Land"}, "no precipitation in era5_land.*era5_seamless"),
        ({"model": "era"}, "did you mean 'era5'"),
        ({"model": "cerra", "start": "2021-07-02"}, "cerra runs from 1985-01-01 to 2021-06-30"),
        ({"end": "2021-06-01"}, "before it starts"),
        ({"start": "01/02/2021"}, "start must be a date"),
        ({"reading": Reading(timezone="+05:30")}, "its days are in UTC"),
        ({"sites": {"site": ["A"], "lat": [95], "lon": [0]}}, "column lat"),
        ({"url": ""}, "url must be an HTTP"),
        ({"out": "absent/f.csv"}, "cannot be written"),
        ({"out": "f.parquet"}, "written as CSV"),
        ({"out": "taken.csv"}, "exists"),
        ({"cache": "taken.csv"}, "cache directory is not writable"),
        ({"timeout_s": 0}, "timeout_s"),
    ],
)
def test_invalid_input_is_rejected_before_any_request(archive, tmp_path, options, message):
    (tmp_path / "taken.csv").touch()
    with pytest.raises(InputError, match=message):
        fetch_weather(**options)
    assert archive.queries == []


# Request errors

TRANSIENT_FAULTS = {
    "HTTP 502: Bad Gateway": make_http_response(502, b"<html>nginx</html>"),
    "is HTML": make_http_response(200, b"<!DOCTYPE html><html>Sign in</html>"),
    "truncated or is not JSON": make_http_response(
        200, b'{"latitude": 33.0, "hourly": {"time": ["20'
    ),
    "was truncated": make_http_response(200, b'{"lat', {"Content-Length": 999}),
    "Too many concurrent": make_error_response(429, "Too many concurrent requests"),
    "timed out": "timeout",
}


@pytest.mark.parametrize("message", TRANSIENT_FAULTS)
def test_transient_error_is_retried_then_reported(archive, tmp_path, message):
    archive.faults = [TRANSIENT_FAULTS[message]] * (client.MAX_ATTEMPTS + 1)
    with pytest.raises(InputError, match=f"for 'A', 2021-06-30 to 2021-07-11: .*{message}"):
        fetch_weather(out="f.csv", timeout_s=0.05 if TRANSIENT_FAULTS[message] == "timeout" else 5)
    assert archive.retry_delays == [1, 2, 4]
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == []
    archive.shutdown.set()
    assert fetch_weather().n_rows == 10


def test_minute_rate_limit_is_retried_after_delay(archive, caplog):
    minutely = make_error_response(
        429, "Minutely API request limit exceeded. Please try again in one minute."
    )
    archive.faults = [minutely, make_http_response(503, b"", {"Retry-After": 7})]
    assert fetch_weather().n_rows == 10
    assert archive.retry_delays == [61, 7]
    assert "Waiting 61 s" in caplog.text


@pytest.mark.parametrize("limit", ["Hourly", "Daily"])
def test_long_rate_limit_aborts_and_download_resumes(archive, tmp_path, limit):
    archive.faults = [None, make_error_response(429, f"{limit} API request limit exceeded.")]
    with pytest.raises(InputError, match=f"{limit} API.*1 response.*rerun the command"):
        fetch_weather(start="2020-12-20", out="f.csv")
    assert archive.retry_delays == []
    assert not (tmp_path / "f.csv").exists()
    resumed = fetch_weather(start="2020-12-20", out="f.csv")
    assert (resumed.n_cached, resumed.n_downloaded) == (1, 1)
    assert set(resumed.to_frame()["precip_mm"]) == {24}


def make_constant_edit(variable, value):
    return lambda payload: payload["hourly"].update(
        {variable: [value] * len(payload["hourly"]["time"])}
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (make_constant_edit("precipitation", None), "only nulls.* for precipitation;"),
        (make_constant_edit("temperature_2m", -999), "-999 °C .* out of range"),
        (make_constant_edit("precipitation", "wet"), "hourly.precipitation.0"),
        (lambda payload: payload["hourly"]["precipitation"].pop(), "287 values of precipitation"),
        (lambda payload: [each.pop() for each in payload["hourly"].values()], "not the 288 hours"),
        (lambda payload: payload["hourly"]["time"].reverse(), "not the 288 hours"),
        (make_constant_edit("time", "noon"), "not the 288 hours"),
        (lambda payload: payload["hourly_units"].pop("precipitation"), "no unit for precipitation"),
        (
            lambda payload: payload["hourly_units"].update(precipitation="°C"),
            "the unit of precipitation",
        ),
        (lambda payload: payload.pop("hourly"), "violates the archive schema"),
    ],
)
def test_invalid_response_is_rejected_and_not_reused(archive, edit, message):
    archive.edit_response = edit
    with pytest.raises(InputError, match=message):
        fetch_weather(out="f.csv")
    archive.edit_response = lambda _: None
    assert fetch_weather(out="f.csv").n_rows == 10


# The cache


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data[:-9],
        lambda data: b"",
        lambda data: gzip.compress(b"[]"),
        lambda data: data[::-1],
    ],
)
def test_corrupt_cache_entry_is_downloaded_again(tmp_path, corrupt):
    fetch_weather()
    [entry] = (tmp_path / "cache").iterdir()
    entry.write_bytes(corrupt(entry.read_bytes()))
    assert (fetch_weather().n_downloaded, fetch_weather().n_downloaded) == (1, 0)


def test_cache_key_includes_model_and_position():
    other_position = {"site": ["A"], "lat": [33.2], "lon": [76.4]}
    downloads = [
        fetch_weather(),
        fetch_weather(model="era5_seamless"),
        fetch_weather(sites=other_position),
        fetch_weather(),
    ]
    assert [download.n_downloaded for download in downloads] == [1, 1, 1, 0]


def test_recent_cache_entries_expire(archive, monkeypatch):
    recent = {"start": TODAY - timedelta(days=12), "end": TODAY}
    last_published_hour = np.datetime64(TODAY - timedelta(days=8), "h")
    archive.make_precipitation = lambda hours: np.where(hours > last_published_hour, np.nan, 1)
    assert fetch_weather(**recent).n_rows == 4
    archive.make_precipitation = lambda hours: np.ones(len(hours))
    assert fetch_weather(**recent).n_rows == 7
    assert (fetch_weather(**recent).n_downloaded, fetch_weather().n_downloaded) == (0, 1)

    monkeypatch.setattr(cache, "_get_utc_now", lambda: datetime.now(UTC) + timedelta(days=2))
    assert (fetch_weather(**recent).n_cached, fetch_weather().n_cached) == (0, 1)


# Recorded responses


@pytest.mark.parametrize("number", [1, 2])
def test_recorded_response_is_parsed(archive, samples, number):
    """The samples hold only one local day of temperature, so the mock supplies the rest."""
    body = (samples / f"open_meteo_archive_{number}.json").read_bytes()
    recorded = json.loads(body)
    day = {"start": "2022-12-29", "end": "2022-12-29"}
    archive.faults = [make_http_response(200, body)]
    with pytest.raises(InputError, match=r"hourly\.precipitation: Field required"):
        fetch_weather(**day)

    def apply_recording(payload):
        temperature_by_time = dict(
            zip(*map(recorded["hourly"].get, ["time", "temperature_2m"]), strict=True)
        )
        hourly = payload["hourly"]
        hourly["temperature_2m"] = [temperature_by_time.get(time) for time in hourly["time"]]
        payload |= recorded | {"hourly": hourly, "hourly_units": UNITS | recorded["hourly_units"]}

    archive.edit_response = apply_recording
    [site] = fetch_weather(make_catalogue(), **day).to_dict()["sites"]
    mean = np.mean(recorded["hourly"]["temperature_2m"])
    assert site["mean_temp_c"] == pytest.approx(mean, abs=0.006)
    assert (site["timezone"], site["elevation_m"]) == (recorded["timezone"], recorded["elevation"])


def test_recorded_export_preserves_precipitation_and_wind(archive, samples):
    export = pd.read_csv(samples / "open_meteo_hourly.csv", skiprows=3, index_col="time")
    units = dict(header.removesuffix(")").split(" (") for header in export)
    export.columns = list(units)

    def apply_recording(payload):
        payload["hourly"] |= export.loc[payload["hourly"]["time"]].to_dict("list")
        payload |= {"hourly_units": units, "utc_offset_seconds": 32400, "timezone": "Asia/Tokyo"}

    archive.edit_response = apply_recording
    days = fetch_weather(
        make_catalogue(timezone="Asia/Tokyo"), start="2020-02-01", end="2020-02-29"
    ).to_frame()
    rain = export.loc["2020-02-01T01:00":"2020-03-01T00:00", "precipitation"].sum()
    wind = export.loc["2020-02-01T00:00":"2020-02-29T23:00", "wind_speed_10m"].mean() / 3.6
    assert days["precip_mm"].sum() == pytest.approx(rain)
    assert days["wind_ms"].mean() == pytest.approx(wind, abs=0.005)
