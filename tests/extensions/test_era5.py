import zipfile
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import call_cli, make_events, serve_http

from replaylib import InputError, extract_era5, run_hindcast
from replaylib.hindcast.forcing.read import read_forcing

SITE = {"A": (33.02, -9.79)}
RAIN_MM = [24, 48, 72]


@pytest.fixture
def grid():
    """Build a synthetic ERA5-Land grid. At the site, day d has d mm per hour and is d °C."""
    time = pd.date_range("2020-01-01", "2020-01-04", freq="h")
    period_start = time - pd.Timedelta(hours=1)
    total = np.where(
        period_start.year == 2020, period_start.day * (period_start.hour + 1) / 1000, 0.5
    )
    cell_factors = np.ones((4, 5)) * 2
    cell_factors[2, 2] = 1
    dims = ("valid_time", "latitude", "longitude")
    return xr.Dataset(
        {
            "tp": (dims, total[:, None, None] * cell_factors, {"units": "m"}),
            "t2m": (
                dims,
                273.15 + time.day.to_numpy()[:, None, None] * cell_factors,
                {"units": "K"},
            ),
            "u10": (dims, np.full((len(time), 4, 5), 3.0)),
            "v10": (dims, np.full((len(time), 4, 5), -4.0)),
            "snowc": (dims, np.full((len(time), 4, 5), 40.0)),
        },
        {
            "valid_time": time,
            "latitude": [33.2, 33.1, 33.0, 32.9],
            "longitude": 350 + np.arange(5) / 10,
            "number": 0,
        },
    )


def make_point_dataset(tp_mm=None, lat=33.0, lon=-9.8):
    """Build a time-series product. By default day d has 16 d mm, then 8 d mm, and is d °C.

    ``tp_mm`` starts at 01 UTC.
    """
    if tp_mm is None:
        tp_mm = np.concatenate([day * make_hourly_amounts({5: 16, 14: 8}) for day in (1, 2, 3)])
    time = pd.date_range("2020-01-01", periods=len(tp_mm) + 1, freq="h")
    return xr.Dataset(
        {
            "tp": ("valid_time", np.append(0, tp_mm) / 1000, {"units": "m"}),
            "t2m": ("valid_time", 273.15 + time.day.to_numpy(), {"units": "K"}),
        },
        {"valid_time": time, "latitude": lat, "longitude": lon},
    )


def make_hourly_amounts(amounts):
    """Expand ``amounts``, keyed by the hour's end (1 to 24 UTC), to 24 values."""
    return np.array([amounts.get(hour, 0) for hour in range(1, 25)], dtype=float)


def to_csv_text(dataset):
    return dataset.to_dataframe().to_csv()


def write_input_file(path, content):
    """Write ``content`` to ``path``: a dataset as NetCDF, a string as text, a dict as a zip."""
    if isinstance(content, dict):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, member in content.items():
                archive.write(write_input_file(path.with_name(".member"), member), name)
    elif isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        content.to_netcdf(path, engine="h5netcdf")
    return path


def assert_expected_days(table, days=(1, 2, 3)):
    assert table.time.tolist() == [pd.Timestamp(2020, 1, day, tz="UTC") for day in days]
    assert table.precip_mm.tolist() == pytest.approx([24 * day for day in days])
    assert table.temp_c.tolist() == pytest.approx(days)


def test_era5_land_grid_gives_daily_totals_and_means(grid):
    table = extract_era5(grid, sites=SITE, extra=["snowc"])
    assert_expected_days(table)
    assert (set(table.wind_ms), set(table.snowc)) == ({5}, {40})
    other_layout = (
        grid.rename(valid_time="time")
        .sortby("latitude")
        .assign_coords(longitude=grid.longitude - 360)
    )
    assert_expected_days(extract_era5(other_layout, sites=SITE))
    assert_expected_days(extract_era5(grid, sites=SITE, start="2020-01-02", end="2020-01-02"), [2])
    assert_expected_days(extract_era5(grid.drop_isel(valid_time=[30, -1]), sites=SITE), [1])


def test_hourly_amounts_are_not_detected_as_running_totals(grid):
    showers = np.where(grid.valid_time.dt.hour == 5, 0.024 * grid.valid_time.dt.day, 0)
    grid["tp"] = grid.tp * 0 + xr.DataArray(showers, dims="valid_time")
    with pytest.raises(InputError, match=r"not a running total.*accumulated"):
        extract_era5(grid, sites=SITE, accumulated=True)
    assert_expected_days(extract_era5(grid, sites=SITE))
    assert_expected_days(extract_era5(grid, sites=SITE, accumulated=False))


@pytest.mark.parametrize(
    ("modify_grid", "message"),
    [
        (lambda grid: grid.assign_coords(latitude=grid.latitude + 5), "outside the grid"),
        (lambda grid: grid.where(grid.latitude > 33.05), "at sea"),
        (lambda grid: grid.assign(tp=grid.tp.assign_attrs(units="splashes")), "not understood"),
        (lambda grid: grid.assign(tp=grid.tp.assign_attrs(units="K")), "cannot be converted"),
        (lambda grid: grid.assign(tp=grid.tp.assign_attrs(units="m/h")), "unit of a rate"),
        (lambda grid: grid.assign(tp=(grid.tp * 1000).drop_attrs()), "out of range in m,"),
        (lambda grid: grid.assign(t2m=grid.t2m.assign_attrs(units="degC")), "out of range in degC"),
        (lambda grid: grid.assign(t2m=(grid.t2m - 273).drop_attrs()), "out of range in K"),
        (lambda grid: grid.expand_dims(member=2), "expected t2m over time"),
        (lambda grid: grid.drop_vars("latitude"), "no latitude"),
        (lambda grid: grid.assign_coords(valid_time=range(73)), "does not hold dates"),
        (lambda grid: grid.isel(valid_time=slice(24)), "no day is complete.*t2m has 24 values"),
        (lambda grid: grid.isel(valid_time=1), "no day is complete.*one value"),
        (lambda grid: grid.isel(valid_time=slice(None, None, 24)), "at most 6 h"),
        (lambda grid: grid.drop_vars("tp"), "no variable 'tp'"),
    ],
)
def test_invalid_grid_raises_input_error(grid, modify_grid, message):
    with pytest.raises(InputError, match=message):
        extract_era5(modify_grid(grid), sites=SITE)


def test_cli_merges_day_split_across_files(grid, tmp_path):
    grid.isel(valid_time=slice(48)).to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    grid.isel(valid_time=slice(48, None)).to_netcdf(tmp_path / "b.nc", engine="scipy")
    (tmp_path / "c.csv").write_text(
        "time,site,hazard,sources,lat,lon\n2020-01-02,A,glof,x,33.02,-9.79", encoding="utf-8"
    )
    call_cli("forcing", "*.nc", "--catalogue=c.csv", "--out=f.csv", cwd=tmp_path)
    assert read_forcing(tmp_path / "f.csv").series[0].columns["precip_mm"] == pytest.approx(RAIN_MM)


def test_s3_zarr_reads_only_required_chunks(grid, tmp_path):
    chunks = {name: {"chunks": (24, 1, 1)} for name in grid}
    grid.to_zarr(tmp_path / "bucket/era5.zarr", encoding=chunks, zarr_format=2)
    requested = []

    class Bucket(BaseHTTPRequestHandler):
        """A minimal S3 mock: objects by key, and empty listings."""

        def log_message(self, *_):
            requested.append(self.path)

        def do_GET(self):
            file = tmp_path / self.path.lstrip("/")
            body = b""
            if file.is_file():
                body = file.read_bytes()
            elif "list-type" in self.path:
                body = b"<ListBucketResult/>"
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with serve_http(Bucket) as address:
        options = {"anon": True, "endpoint_url": address, "client_kwargs": {"region_name": "auto"}}
        assert_expected_days(
            extract_era5(
                "s3://bucket/era5.zarr", sites=SITE, end="2020-01-01", storage_options=options
            ),
            [1],
        )
    assert {path.rpartition("/")[2] for path in requested if "/tp/" in path} == {"0.2.2", "1.2.2"}
    assert not any("snowc" in path for path in requested)


# Running totals and hourly amounts


def test_running_totals_are_not_detected_as_hourly_amounts(grid):
    with pytest.raises(InputError, match=r"is a running total.*accumulated"):
        extract_era5(grid, sites=SITE, accumulated=False)


@pytest.mark.parametrize(
    ("tp_mm", "running_mm", "hourly_mm"),
    [(make_hourly_amounts({23: 1, 24: 3}), 3, 4), (np.full(24, 2), 2, 48)],
    ids=["rain that begins late", "even rain"],
)
def test_ambiguous_tp_requires_accumulated_argument(tp_mm, running_mm, hourly_mm):
    with pytest.raises(InputError, match=f"{running_mm} mm as run.*{hourly_mm} mm as.*accumulated"):
        extract_era5(make_point_dataset(tp_mm), sites=SITE)
    for accumulated, total in [(True, running_mm), (False, hourly_mm)]:
        table = extract_era5(make_point_dataset(tp_mm), sites=SITE, accumulated=accumulated)
        assert table.precip_mm.tolist() == pytest.approx([total])


def test_all_zero_tp_needs_no_accumulated_argument():
    assert extract_era5(make_point_dataset(np.zeros(48)), sites=SITE).precip_mm.tolist() == [0, 0]


def test_ambiguous_site_requires_accumulated_argument_despite_other_sites(grid):
    grid["tp"][:, 0, 0] = np.append(0, np.tile(make_hourly_amounts({23: 1, 24: 3}), 3)) / 1000
    sites = {"B": (33.2, -10), **SITE}
    with pytest.raises(InputError, match=r"at B.*ambiguous.*accumulated=True"):
        extract_era5(grid, sites=sites)
    table = extract_era5(grid, sites=sites, accumulated=True)
    assert table.precip_mm.tolist() == pytest.approx([3, 3, 3, *RAIN_MM])
    assert table.columns.tolist() == ["time", "site", "precip_mm", "temp_c", "wind_ms"]


RAMP = np.arange(1.0, 25)


@pytest.mark.parametrize(
    "tp_mm",
    [
        np.where(RAMP == 20, 17, RAMP),
        np.roll(np.tile(RAMP, 3), 5),
        np.arange(1.0, 73),
        np.concatenate([RAMP, RAMP, make_hourly_amounts({5: 9}), make_hourly_amounts({7: 9})]),
    ],
    ids=["one bad value", "local time", "never starts again", "both kinds"],
)
def test_irregular_running_totals_require_accumulated_argument(tp_mm):
    with pytest.raises(InputError, match="accumulated"):
        extract_era5(make_point_dataset(tp_mm), sites=SITE)


def test_mixed_accumulation_across_files_is_rejected(tmp_path):
    combined = make_point_dataset(
        np.concatenate([RAMP, np.zeros(24), make_hourly_amounts({5: 50})])
    )
    write_input_file(tmp_path / "land.nc", combined.isel(valid_time=slice(49)))
    write_input_file(tmp_path / "era5.nc", combined.isel(valid_time=slice(49, None)))
    for accumulated in (None, True, False):
        with pytest.raises(InputError, match=r"from 00 UTC in .*land\.nc.*cannot be mixed"):
            extract_era5(tmp_path / "*.nc", sites=SITE, accumulated=accumulated)


def test_six_hourly_tp_is_accepted_only_as_running_totals(grid):
    assert_expected_days(extract_era5(grid.isel(valid_time=slice(None, None, 6)), sites=SITE))
    sparse = make_point_dataset(np.tile(make_hourly_amounts({6: 2}), 3)).isel(
        valid_time=slice(None, None, 6)
    )
    with pytest.raises(InputError, match=r"every hour.*13 values 6 h apart"):
        extract_era5(sparse, sites=SITE)


def test_time_step_may_change_between_days(grid):
    assert_expected_days(
        extract_era5(grid.isel(valid_time=[*range(48), *range(48, 73, 6)]), sites=SITE)
    )


def label_product(dataset, t2m_data_type):
    """Add what a CDS download has: ``t2m`` is ``fc`` in ERA5-Land, and ``an`` in ERA5."""
    return dataset.assign(
        t2m=dataset.t2m.assign_attrs(GRIB_dataType=t2m_data_type, GRIB_stepType="instant"),
        tp=dataset.tp.assign_attrs(GRIB_dataType="fc", GRIB_stepType="accum"),
    ).assign_coords(expver="0001")


def test_metadata_decides_where_values_are_ambiguous(tmp_path):
    point = make_point_dataset(make_hourly_amounts({23: 1, 24: 3}))
    land = label_product(point, "fc")
    time_series = write_input_file(tmp_path / "reanalysis-era5-land-timeseries-sfc.nc", land)
    for source, total_mm in [(land, 3), (label_product(point, "an"), 4), (time_series, 4)]:
        assert extract_era5(source, sites=SITE).precip_mm.tolist() == pytest.approx([total_mm])
    assert extract_era5(land, sites=SITE, accumulated=False).precip_mm[0] == pytest.approx(4)
    with pytest.raises(InputError, match="ambiguous"):
        extract_era5(land.drop_vars("expver"), sites=SITE)


def test_values_that_contradict_metadata_require_accumulated_argument(grid):
    for source, accumulated in [
        (label_product(grid, "an"), True),
        (label_product(make_point_dataset(), "fc"), False),
    ]:
        with pytest.raises(InputError, match=f"metadata implies.*accumulated={accumulated}"):
            extract_era5(source, sites=SITE)
        assert_expected_days(extract_era5(source, sites=SITE, accumulated=accumulated))


# Extra variables


@pytest.mark.parametrize("product", ["running totals", "hourly amounts"])
def test_accumulated_extra_gives_daily_total_in_own_unit(grid, product):
    source = grid if product == "running totals" else make_point_dataset()
    tp = source.tp.drop_attrs()
    extra = {
        "ssrd": (tp * 1e8).assign_attrs(units="J m**-2"),
        "total_evaporation": -tp,
        "smlt": tp * 0,
        "by_step_type": tp.assign_attrs(GRIB_stepType="accum"),
        "by_cell_methods": tp.assign_attrs(cell_methods="time: sum"),
    }
    table = extract_era5(source.assign(extra), sites=SITE, extra=list(extra))
    expected = np.outer(RAIN_MM, [1e5, -1e-3, 0, 1e-3, 1e-3])
    assert table[list(extra)].to_numpy() == pytest.approx(expected)


def test_extra_statistic_follows_variable():
    point = make_point_dataset()
    hours = xr.DataArray(np.arange(73.0), dims="valid_time")
    extra = {
        "mx2t": hours,
        "mn2t": hours.assign_attrs(GRIB_stepType="max"),
        "avg_tprate": hours,
        "ssrd": hours.assign_attrs(units="W m**-2"),
        "sd": hours.assign_attrs(units="m of water equivalent"),
        "mwd": 350 - 320 * (hours % 2),
    }
    table = extract_era5(point.assign(extra), sites=SITE, extra=list(extra))
    assert table.loc[0, list(extra)].tolist() == pytest.approx([24, 1, 12.5, 12.5, 11.5, 10])


def test_extra_from_another_product_follows_its_own_metadata(grid, tmp_path):
    land = write_input_file(tmp_path / "land.nc", grid)
    hourly = make_point_dataset(lon=-9.75)[["tp"]].rename(tp="cp")
    named = write_input_file(tmp_path / "reanalysis-era5-single-levels-timeseries.nc", hourly)
    table = extract_era5([land, named], sites=SITE, extra=["cp"], accumulated=True)
    assert (1000 * table.cp).tolist() == pytest.approx(RAIN_MM)
    unnamed = write_input_file(tmp_path / "other.nc", hourly)
    for accumulated, message in [(None, "how cp is accumulated"), (True, "cp decreases")]:
        with pytest.raises(InputError, match=rf"other\.nc.*{message}"):
            extract_era5([land, unnamed], sites=SITE, extra=["cp"], accumulated=accumulated)


def test_extra_is_not_guessed_from_dry_or_deaccumulated_tp(grid):
    dry = grid.assign(ssrd=grid.tp.drop_attrs() * 1e8, tp=grid.tp * 0)
    for accumulated, message in [
        (None, "how ssrd is accumulated"),
        (False, "ssrd never decreases"),
    ]:
        with pytest.raises(InputError, match=message):
            extract_era5(dry, sites=SITE, extra=["ssrd"], accumulated=accumulated)
    table = extract_era5(label_product(dry, "fc"), sites=SITE, extra=["ssrd"])
    assert (table.ssrd / 1e5).tolist() == pytest.approx(RAIN_MM)


# Zips, several files and versions


@pytest.mark.parametrize("name", ["download.nc", "download.zip"])
def test_zip_of_instant_and_accumulated_fields_is_merged(grid, tmp_path, name):
    grid = grid.assign_coords(expver=("valid_time", ["0001"] * 40 + ["0005"] * 33))
    waves = grid[["snowc"]].rename(snowc="swh").assign_coords(latitude=[0, 0.5, 1, 1.5])
    members = {
        "data_stream-oper_stepType-instant.nc": grid[["t2m", "u10", "v10"]],
        "data_stream-oper_stepType-accum.nc": grid[["tp"]].isel(latitude=2, longitude=[1, 2]),
        "data_stream-wave_stepType-instant.nc": waves,
        "__MACOSX/._data.nc": "",
        "licence.txt": "Words.",
    }
    table = extract_era5(write_input_file(tmp_path / name, members), sites=SITE)
    assert_expected_days(table)
    assert table.wind_ms.tolist() == [5, 5, 5]
    del members["data_stream-oper_stepType-accum.nc"]
    with pytest.raises(InputError, match=r"instant\.nc.*no variable 'tp'; found only swh, t2m"):
        extract_era5(write_input_file(tmp_path / name, members), sites=SITE)


def test_overlapping_files_must_agree(grid, tmp_path):
    write_input_file(tmp_path / "a.nc", grid.isel(valid_time=slice(40)))
    later = grid.isel(valid_time=slice(30, None))
    write_input_file(tmp_path / "b.nc", later.assign(t2m=later.t2m + 1e-7))
    assert_expected_days(extract_era5(tmp_path / "*.nc", sites=SITE))
    warmer = later.assign(t2m=later.t2m + 1)
    for other in (warmer, warmer.assign_coords(latitude=later.latitude + 0.03)):
        write_input_file(tmp_path / "b.nc", other)
        with pytest.raises(InputError, match=r"a\.nc and .*b\.nc disagree on t2m.*01-02 06:00"):
            extract_era5(tmp_path / "*.nc", sites=SITE)


def test_file_whose_grid_excludes_site_raises(grid, tmp_path):
    write_input_file(tmp_path / "a.nc", grid.isel(valid_time=slice(40)))
    write_input_file(tmp_path / "b.nc", grid.isel(valid_time=slice(40, None), latitude=[0, 1]))
    with pytest.raises(InputError, match=r"b\.nc: A .* outside the grid"):
        extract_era5(tmp_path / "*.nc", sites=SITE)


def test_final_expver_takes_precedence_over_preliminary(grid, tmp_path):
    is_early = grid.valid_time < np.datetime64("2020-01-03")
    final, preliminary = grid.where(is_early), grid.where(~is_early, grid * 1.01)
    combined = xr.concat([preliminary, final], pd.Index([5, 1], name="expver"))
    assert_expected_days(extract_era5(combined.transpose("valid_time", "expver", ...), sites=SITE))
    write_input_file(
        tmp_path / "a.nc", preliminary.assign_coords(expver=("valid_time", ["0005"] * 73))
    )
    write_input_file(tmp_path / "b.nc", final.assign_coords(expver="0001"))
    assert_expected_days(extract_era5(tmp_path / "*.nc", sites=SITE))


# Points


@pytest.mark.parametrize("convert", [lambda dataset: dataset, to_csv_text], ids=["NetCDF", "CSV"])
def test_time_series_products_are_read(tmp_path, convert):
    assert_expected_days(
        extract_era5(
            write_input_file(tmp_path / "plain", convert(make_point_dataset())), sites=SITE
        )
    )
    suffix = "csv" if convert is to_csv_text else "nc"
    members = {f"{name}.{suffix}": convert(make_point_dataset()[[name]]) for name in ("t2m", "tp")}
    assert_expected_days(
        extract_era5(write_input_file(tmp_path / "point.zip", members), sites=SITE)
    )


@pytest.mark.parametrize(
    ("name", "lat", "half_cell"),
    [
        ("a.csv", 33.25, 0.125),
        ("a.csv", 33.1, 0.05),
        ("a.csv", 33.0, 0.05),
        ("reanalysis-era5-single-levels-timeseries-sfc.csv", 33.0, 0.125),
    ],
)
def test_point_file_covers_half_a_cell(tmp_path, name, lat, half_cell):
    file = write_input_file(tmp_path / name, to_csv_text(make_point_dataset(lat=lat, lon=76.5)))
    assert_expected_days(extract_era5(file, sites={"A": (lat + half_cell, 76.5)}))
    with pytest.raises(InputError, match=f"outside the grid.*{2 * half_cell} degrees"):
        extract_era5(file, sites={"A": (lat + half_cell + 0.01, 76.5)})


def test_each_site_uses_its_own_point_file(tmp_path):
    write_input_file(tmp_path / "a.csv", to_csv_text(make_point_dataset()))
    write_input_file(
        tmp_path / "b.csv", to_csv_text(make_point_dataset(make_hourly_amounts({3: 7}), lat=33.1))
    )
    table = extract_era5(tmp_path / "*.csv", sites={"edge": (33.0495, -9.8), "B": (33.1, -9.8)})
    assert table.precip_mm.tolist() == pytest.approx([*RAIN_MM, 7])
    with pytest.raises(InputError, match=r"C .* outside the grid"):
        extract_era5(tmp_path / "*.csv", sites={**SITE, "B": (33.1, -9.8), "C": (34, -9.8)})


HEADER = "valid_time,t2m,tp,latitude,longitude\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not NetCDF"),
        ("<html>Sign in</html>", "not NetCDF"),
        ("GRIB...", "GRIB is not read"),
        ("PK truncated", "may be truncated"),
        ({"licence.txt": "Words."}, "no NetCDF or CSV"),
        ({"data.grib": "GRIB..."}, r"\(data.grib\): GRIB"),
        (HEADER, "no rows"),
        (HEADER + "01/02/2020,280,0,33,-9.8", "line 2: valid_time must be a time"),
        (HEADER + "2020-01-01,280,0,33,-9.8\n\n2020-01-02,x,0,33,-9.8", "line 4: t2m.*'x'"),
        (HEADER + "2020-01-01,280,0,33", "line 2: longitude"),
        (HEADER + "2020-01-01,280,0,33,-9.8,7", "5 fields in line 2"),
        (HEADER + "2020-01-01,280,-999,33,-9.8", "tp is -999 at 2020-01-01"),
    ],
)
def test_invalid_file_error_names_file(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"bad\.nc.*{message}"):
        extract_era5(write_input_file(tmp_path / "bad.nc", content), sites=SITE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sites": {"A": (np.nan, 0)}}, "A needs a latitude"),
        ({"start": "soon"}, "start must be a date"),
        ({"start": "2021-01-01"}, "no timestamps from start to end"),
        ({"start": "2020-01-02", "end": "2020-01-01"}, "before start"),
        ({"extra": ["snow"]}, "did you mean 'snowc'"),
        ({"accumulated": "no"}, "accumulated must be True, False or None"),
    ],
)
def test_invalid_arguments_raise_input_error(grid, options, message):
    with pytest.raises(InputError, match=message):
        extract_era5(grid, **{"sites": SITE, **options})


def test_missing_file_error_names_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError) as error:
        extract_era5("era5/*.nc", sites=SITE)
    assert str(error.value) == f"era5/*.nc: no such file; looked in {Path.cwd()}"


# Names and units


def test_arco_long_variable_names_are_normalized(grid):
    long_names = {
        "valid_time": "time",
        "t2m": "2m_temperature",
        "tp": "total_precipitation",
        "u10": "10m_u_component_of_wind",
        "v10": "10m_v_component_of_wind",
    }
    store = "memory://test_arco/full_37-1h-0p25deg-chunk-1.zarr-v3"
    grid.rename(long_names).to_zarr(store, mode="w", zarr_format=2)
    table = extract_era5(store + "/", sites=SITE, extra=["10m_u_component_of_wind"])
    fsspec.filesystem("memory").rm("test_arco", recursive=True)
    assert_expected_days(table)
    assert (set(table.wind_ms), set(table["10m_u_component_of_wind"])) == ({5}, {3})


@pytest.mark.parametrize("unit", ["mm", "kg m-2", "kg m**-2"])
def test_units_are_converted(grid, unit):
    grid["tp"] = (grid.tp * 1000).assign_attrs(units=unit)
    grid["t2m"] = (grid.t2m - 273.15).assign_attrs(units="degC")
    grid["u10"] = (grid.u10 * 3.6).assign_attrs(units="km/h")
    grid["v10"].attrs["units"] = "m s**-1"
    table = extract_era5(grid, sites=SITE)
    assert_expected_days(table)
    assert table.wind_ms.tolist() == pytest.approx([5, 5, 5])


def test_rate_unit_implies_hourly_amounts():
    even = make_point_dataset(np.full(24, 2))
    even["tp"] = (even.tp * 1000 / 3600).assign_attrs(units="kg m-2 s-1")
    assert extract_era5(even, sites=SITE).precip_mm.tolist() == pytest.approx([48])


# Real files


def test_real_era5_land_sample_gives_expected_total(samples):
    file, sites = samples / "era5_land_hourly.nc", {"A": (7.96, -11.74)}
    table = extract_era5(file, sites=sites)
    assert len(table) == 27
    assert table.precip_mm.sum() == pytest.approx(9.86, abs=0.005)
    one_day = extract_era5(file, sites=sites, start="2025-02-02", end="2025-02-02")
    assert one_day.precip_mm[0] == table.precip_mm[1]
    with pytest.raises(InputError, match=r"era5_land_hourly\.nc.*running total.*accumulated"):
        extract_era5(file, sites=sites, accumulated=False)


def test_real_zip_of_monthly_means_is_rejected(samples):
    with pytest.raises(InputError, match=r"\(data_1\.nc\).*490 months, 1984-01 to 2024-10.*hourly"):
        extract_era5(samples / "era5_cds_zip.nc", sites={"A": (40.7, -74)})


def test_utc_days_do_not_leak_rain_of_local_event_day(tmp_path):
    """Each event's rain falls at 01:30 on its day in India, which is the day before in UTC."""
    hours = pd.date_range("2000", "2004", freq="h", name="time")
    days = pd.date_range("2000-02-01", "2003-11-01", freq="37D")
    rain = pd.DataFrame({"tp": 1e-5, "t2m": 283.0}, index=hours)
    rain.loc[days - pd.Timedelta(hours=4), "tp"] = 0.06
    grid = rain.to_xarray().expand_dims(latitude=[33.0], longitude=[76.5])
    table = extract_era5(grid, sites={"A": (33, 76.5)}, accumulated=False)
    write_input_file(tmp_path / "era5.nc", grid)
    pd.DataFrame(make_events("2000-02-01", lat=33, lon=76.5, sources="a")).to_csv(
        tmp_path / "c.csv"
    )
    call_cli("forcing", "era5.nc", "--catalogue=c.csv", "--out=forcing.csv", cwd=tmp_path)
    for forcing in (table, tmp_path / "forcing.csv"):
        report = run_hindcast(
            forcing=forcing,
            catalogue={"timezone": "Asia/Kolkata", "events": make_events(*days.date)},
            model=lambda known: min(1, known["precip_mm"][-1] / 100),
            horizon_h=24,
            perfect_weather=False,
        )
        assert report.auc.value == pytest.approx(0.5, abs=0.03)
