"""NetCDF, Zarr and xarray inputs, read by the CF conventions. All values are invented."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from replaylib import Reading, evaluate
from replaylib.errors import InputError
from replaylib.hindcast import replay_inputs
from replaylib.inputs.formats import open_if_dataset
from replaylib.inputs.grid_cells import find_grid_cell
from replaylib.inputs.grid_sampling import sample_grid
from replaylib.inputs.schema import TableSchema, read_table
from replaylib.inputs.times import find_times

DAYS = pd.date_range("2024-02-25", periods=10)
FLOW = np.random.default_rng(0).gamma(2, 5, (10, 2)).round(2)
SITES = ["Zürich", "Bern"]


def open_table(source):
    return read_table(source, TableSchema("the table", []))


def assert_perfect(forecasts, observed, pair_count, **options):
    report = evaluate(forecasts, observed=observed, resamples=0, **options)
    assert (report.n, report.overall.mae.value) == (pair_count, pytest.approx(0, abs=1e-5))
    return report


def make_forecast_table():
    keys = {"site": SITES * 9, "issue_time": DAYS[:9].repeat(2), "lead_h": 24}
    return pd.DataFrame(keys | {"value": FLOW[1:].ravel()})


def make_stations():
    ids = np.array([site.encode() for site in SITES], "S12")
    return xr.Dataset(
        {
            "q": (("t", "n"), FLOW, {"grid_mapping": "crs", "ancillary_variables": "qc"}),
            "qc": (("t", "n"), np.zeros((10, 2), "i1")),
            "code": ("n", ids, {"cf_role": "timeseries_id"}),
            "height": ("n", [400.0, 500.0]),
            "crs": ((), 0, {"grid_mapping_name": "latitude_longitude"}),
        },
        {"t": ("t", DAYS, {"axis": "T"})},
    )


@pytest.mark.parametrize("name", ["", "o.nc4", "o.nc", "o.zarr"])
@pytest.mark.filterwarnings("ignore::Warning:zarr")
def test_station_observations_are_identified_by_metadata(tmp_path, name):
    source = make_stations()
    if name.endswith("zarr"):
        source.to_zarr(tmp_path / name, zarr_format=2)
    elif name:
        source.to_netcdf(tmp_path / name, engine="scipy" if name == "o.nc" else "h5netcdf")
    report = assert_perfect(make_forecast_table(), tmp_path / name if name else source, 18)
    assert sorted(report.by_site) == sorted(SITES)
    assert source.identical(make_stations())


def test_forecast_axes_are_identified_by_standard_name_and_options_override_them():
    values = np.stack([FLOW[1:9], FLOW[2:]], axis=1)[..., None].repeat(3, axis=-1)
    axes = {
        "a": ("a", DAYS[:8], {"standard_name": "forecast_reference_time"}),
        "b": ("b", [1, 2], {"standard_name": "forecast_period", "units": "days"}),
        "e": ("e", [0, 1, 2], {"standard_name": "realization"}),
    }
    stations = make_stations()
    grid = xr.Dataset({"q": (("a", "b", "n", "e"), values), "code": stations["code"]}, axes)
    assert_perfect(grid, stations, 32)
    grid["code"], grid["label"] = grid["code"].copy(data=[b"1", b"2"]), ("n", SITES)
    assert_perfect(grid, stations, 32, reading=Reading(columns={"site": "label"}))


@pytest.mark.parametrize("layout", ["contiguous", "indexed"])
def test_ragged_arrays_equal_the_orthogonal_layout(layout):
    index = {
        "contiguous": ("n", [10, 9], {"sample_dimension": "obs"}),
        "indexed": ("obs", [0] * 10 + [1] * 9, {"instance_dimension": "n"}),
    }
    ragged = xr.Dataset(
        {"q": ("obs", FLOW.T.ravel()[:19]), "code": make_stations()["code"], "i": index[layout]},
        {"time": ("obs", [*DAYS, *DAYS[:9]])},
    )
    assert_perfect(make_forecast_table(), ragged, 17)


@pytest.mark.parametrize(
    "limits",
    [
        {"valid_range": np.int16([0, 300])},
        {"valid_min": np.int16(0), "valid_max": np.int16(300)},
        {"valid_range": np.float32([100, 130])},
    ],
)
def test_valid_range_is_in_packed_units_unless_it_is_float(tmp_path, limits):
    attributes = {"scale_factor": np.float32(0.1), "add_offset": np.float32(100), **limits}
    packed = xr.Dataset({"q": ("time", np.int16([-1, 0, 300, 301]), attributes)})
    packed.to_netcdf(tmp_path / "t.nc")
    for source in (packed, xr.decode_cf(packed), tmp_path / "t.nc"):
        actual = open_table(source).read_numbers("q")
        assert actual == pytest.approx([np.nan, 100, 130, np.nan], nan_ok=True)


def test_valid_range_applies_to_forecast_axes():
    values = FLOW[1:].copy()
    values[0, 0] = -5
    axes = {"issue_time": DAYS[:9], "site": SITES}
    grid = xr.DataArray(values, axes, attrs={"valid_min": 0})
    assert_perfect(grid, make_stations(), 17, lead_h=24)


def make_calendar_series(calendar):
    attributes = {"units": "days since 2024-02-28", "calendar": calendar, "bounds": "edges"}
    variables = {"q": ("time", [1.0, 2, 3]), "edges": (("time", "nv"), [[0, 1], [1, 2], [2, 3]])}
    return xr.Dataset(variables, {"time": ("time", [0, 1, 2], attributes)})


def test_noleap_dates_keep_their_names_and_lengths(tmp_path):
    make_calendar_series("noleap").to_netcdf(tmp_path / "t.nc")
    for source in (tmp_path / "t.nc", make_calendar_series("noleap")):
        table = open_table(source)
        starts, ends = (find_times(table, [name]).utc for name in ("valid_from", "valid_to"))
        assert list(pd.DatetimeIndex(starts).strftime("%m-%d")) == ["02-28", "03-01", "03-02"]
        assert (ends - starts == np.timedelta64(1, "D")).all()


def test_date_that_does_not_exist_is_an_error():
    with pytest.raises(InputError, match=r"2024-02-30.* 360_day calendar is not a real date"):
        open_table(make_calendar_series("360_day"))


def test_bounds_of_time_and_lead_give_the_periods_of_buckets(tmp_path):
    rain = np.random.default_rng(1).gamma(1, 2, 16).round(2)
    edges = np.arange(17) * 3.0
    time = {"units": "hours since 2024-07-01 00:00 +05:30", "bounds": "edges"}
    xr.Dataset(
        {
            "x": ("t", rain, {"cell_methods": "t: sum"}),
            "edges": (("t", "nv"), np.c_[edges[:-1], edges[1:]]),
        },
        {"t": ("t", edges[:-1] + 1.5, time | {"standard_name": "time"})},
    ).to_netcdf(tmp_path / "o.nc")
    buckets = rain.reshape(4, 2, 2).cumsum(axis=2).reshape(4, 4)
    xr.Dataset(
        {
            "x": (("time", "step"), buckets, {"cell_methods": "time: sum"}),
            "edges": (("step", "nv"), [[0, 3], [0, 6], [6, 9], [6, 12]]),
        },
        {
            "time": ("time", [0, 12, 24, 36], {"units": time["units"]}),
            "step": ("step", [3, 6, 9, 12], {"units": "hours", "bounds": "edges"}),
        },
    ).to_netcdf(tmp_path / "f.nc")
    assert_perfect(tmp_path / "f.nc", tmp_path / "o.nc", 16)


def test_instants_keep_their_times_beside_bounds():
    stations = make_stations()
    stations["q"].attrs["cell_methods"], stations["t"].attrs["bounds"] = "t: point", "edges"
    stations["edges"] = ("t", "nv"), DAYS.to_numpy()[:, None] + np.array([-12, 12], "m8[h]")
    assert_perfect(make_forecast_table(), stations, 18)


@pytest.mark.parametrize("has_bounds", [False, True])
def test_leads_in_months_are_calendar_months(tmp_path, has_bounds):
    months, days = (
        pd.date_range("2023-11", periods=3, freq="MS"),
        pd.date_range("2023-11", "2024-6"),
    )
    values = [(months + pd.DateOffset(months=lead)).month for lead in (1, 2)]
    lead = {"standard_name": "forecast_period", "units": "months"}
    grid = xr.Dataset({"q": (("L", "time"), values)}, {"time": months, "L": ("L", [1, 2], lead)})
    if has_bounds:
        grid["edges"], grid["L"].attrs["bounds"] = (("L", "nv"), [[1, 2], [2, 3]]), "edges"
    grid.to_netcdf(tmp_path / "f.nc")
    assert_perfect(tmp_path / "f.nc", {"date": days, "value": days.month}, 6)


def test_big_endian_identifiers_are_labels():
    columns = {"site": np.array([7, 5], ">i4")}
    for source in (columns, xr.Dataset({"site": ("n", columns["site"])})):
        assert list(open_table(source).read_labels("site")) == ["7", "5"]


# Latitude-longitude grids

POSITIONS = {"lat": [47.4, 45.6], "lon": [-0.6, 1.2]}


def make_grid(first_lon=-2):
    values = np.zeros((10, 4, 5))
    values[:, 1, 1], values[:, 2, 3] = FLOW.T
    lon = np.arange(-2, 3) if first_lon < 0 else np.arange(-2, 3) % 360
    axes = {
        "time": DAYS,
        "y": ("y", [48, 47, 46, 45], {"units": "degrees_north"}),
        "x": ("x", lon, {"standard_name": "longitude"}),
    }
    return xr.Dataset({"discharge": (("time", "y", "x"), values, {"units": "m3/s"})}, axes).sortby(
        "x"
    )


@pytest.mark.parametrize("first_lon", [-180, 0])
def test_either_input_is_sampled_at_the_sites_of_the_other(tmp_path, first_lon):
    make_grid(first_lon).to_netcdf(tmp_path / "g.nc")
    forecasts = make_forecast_table().assign(**{key: v * 9 for key, v in POSITIONS.items()})
    report = assert_perfect(forecasts, tmp_path / "g.nc", 18)
    assert "Bern (46, 1)" in report.read_table().to_string()
    stations = make_stations().assign({key: ("n", v) for key, v in POSITIONS.items()})
    assert_perfect(tmp_path / "g.nc", stations, 20, lead_h=24)
    assert_perfect(stations, tmp_path / "g.nc", 20, lead_h=24)


def test_site_outside_the_grid_is_unpaired_and_never_the_edge():
    forecasts = make_forecast_table().assign(lat=[47.4, 44.4] * 9, lon=-0.6)
    report = assert_perfect(forecasts, make_grid(), 9)
    assert sum(report.unpaired.values()) == 9
    with pytest.raises(InputError, match=r"Bern \(44.4, -0.6\) lies outside the grid"):
        evaluate(forecasts[1::2], observed=make_grid())
    with pytest.raises(InputError, match="give lat and lon in the observations or forecasts"):
        evaluate(make_forecast_table(), observed=make_grid())


def test_gap_between_two_regions_is_outside_the_grid():
    axes = [[0, 1], [0, 1, 2, 358, 359]]
    is_inside = [find_grid_cell(axes, (0, lon)).contains_site for lon in (2.4, 3, 180, -2.4, -3)]
    assert is_inside == [True, False, False, True, False]


def test_forcing_is_sampled_at_the_positions_of_the_catalogue():
    event = {"time": "2024-03-01", "hazard": "runoff", "sources": ["a", "b"]}
    positions = zip(SITES, *POSITIONS.values(), strict=True)
    catalogue = [event | {"site": site, "lat": lat, "lon": lon} for site, lat, lon in positions]
    events = replay_inputs.read_event_source(catalogue, None, None)
    settings = replay_inputs.read_settings({}, events.catalogue)
    inputs = replay_inputs.read_replay_inputs(make_grid(), None, events, None, settings)
    actual = {series.site: series.columns["discharge_m3s"] for series in inputs.forcings.series}
    assert np.c_[actual["Zürich"], actual["Bern"]] == pytest.approx(FLOW)


def test_large_grid_is_not_loaded(tmp_path):
    values = np.arange(40 * 180 * 360, dtype="f4").reshape(40, 180, 360)
    axes = {"time": np.arange(40), "lat": np.arange(180) - 89.5, "lon": np.arange(360)}
    xr.DataArray(values, axes, name="q").to_netcdf(tmp_path / "g.nc")
    positions = {"A": (-89.2, 0.2), "B": (89.2, -1.2), "C": (-88.4, 2)}
    tracemalloc.start()
    sampled = sample_grid(open_if_dataset(tmp_path / "g.nc", ""), positions, origin="")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (sampled.dataset["q"].to_numpy() == values[:, [0, 179, 1], [0, 359, 2]]).all()
    assert peak_bytes < values.nbytes / 4


def test_era5_land_running_total_is_rejected_as_observations(samples):
    forecasts = {"issue_time": ["2025-02-10 00:00"], "lead_h": [6], "value": [0]}
    forecasts |= {"lat": [7.96], "lon": [-11.74]}
    reading = Reading(columns={"observed": "tp"})
    with pytest.raises(InputError, match="tp looks like a running total"):
        evaluate(forecasts, observed=samples / "era5_land_hourly.nc", reading=reading)


def make_runs(values, issue_times, leads_h, **issue_attributes):
    issue_attributes["standard_name"] = "forecast_reference_time"
    return xr.Dataset(
        {"q": (("run", "ahead"), values)},
        {
            "run": ("run", issue_times, issue_attributes),
            "ahead": ("ahead", leads_h, {"standard_name": "forecast_period", "units": "hours"}),
        },
    )


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_rewritten_file_is_read_again(tmp_path, is_replaced):
    file, datasets = tmp_path / "o.nc", []  # Holds the earlier dataset, as a traceback does.
    for site in range(2):
        if is_replaced:
            file.unlink(missing_ok=True)
        xr.Dataset({"q": ("time", FLOW[:, site])}, {"time": DAYS}).to_netcdf(
            file, engine="h5netcdf"
        )
        datasets.append(open_if_dataset(file, "the table").dataset)
        assert datasets[-1]["q"].to_numpy().tolist() == FLOW[:, site].tolist()


@pytest.mark.parametrize("has_bounds", [False, True])
def test_a_lead_counts_the_days_of_its_calendar(has_bounds):
    # From 28 February, 24 h and 48 h are 1 and 2 March.
    values, observed = [FLOW[5:7, 0]], {"time": DAYS, "value": FLOW[:, 0]}
    runs = make_runs(values, [0], [24, 48], units="days since 2024-02-28", calendar="noleap")
    if has_bounds:
        runs["edges"] = (("ahead", "edge"), [[24, 48], [48, 72]])
        runs["ahead"].attrs["bounds"] = "edges"
    assert_perfect(runs, observed, 2)


def test_months_since_counts_calendar_months():
    time = ("time", [0, 1, 14], {"units": "months since 2023-01-01"})
    table = open_table(xr.Dataset({"q": ("time", [1, 2, 3])}, {"time": time}))
    expected = np.array(["2023-01-01", "2023-02-01", "2024-03-01"], "M8[D]")
    assert (find_times(table).utc == expected).all()


def test_a_cell_method_may_name_the_lead_axis():
    runs = make_runs([[1.0, 2.0]], DAYS[:1], [6, 12])
    runs["q"].attrs["cell_methods"] = "ahead: sum"
    times = pd.date_range("2024-02-25 03:00", periods=4, freq="3h")
    assert_perfect(runs, {"time": times, "value": [0.25, 0.75, 1.5, 0.5]}, 2)


@pytest.mark.parametrize(("lead_h", "is_table"), [(6, True), (6, False), (24, False)])
def test_a_run_at_midnight_does_not_take_the_zone_of_the_observations(lead_h, is_table):
    times = pd.date_range("2024-02-25", periods=72, freq="h", tz="UTC").tz_convert("Etc/GMT-1")
    observed, values = {"time": times, "value": np.arange(72)}, [lead_h, 24 + lead_h]
    runs = make_runs(np.c_[values], DAYS[:2], [lead_h])
    if is_table:
        runs = pd.DataFrame({"issue_time": DAYS[:2], "lead_h": lead_h, "value": values})
    with pytest.raises(InputError, match="state no time zone"):
        evaluate(runs, observed=observed)
    assert_perfect(runs, observed, 2, reading=Reading(timezone="UTC"))


def test_a_projected_grid_is_named():
    positions = dict.fromkeys(["lat", "lon"], (("y", "x"), [[46.0, 46.1], [47.0, 47.1]]))
    grid = xr.Dataset({"q": (("time", "y", "x"), np.ones((10, 2, 2)))}, {"time": DAYS, **positions})
    with pytest.raises(InputError, match="a projected grid"):
        evaluate(make_forecast_table(), observed=grid)
