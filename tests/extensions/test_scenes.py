"""Satellite scenes: small GeoTIFFs against analytic values, and their use in a hindcast."""

import json
import re
import sys
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyproj import Transformer
from pytest import approx
from sklearn.tree import ExtraTreeClassifier
from support import call_cli, call_cli_json, make_events, make_weather, serve_http
from worlds import StepwiseModel

from replaylib import InputError, Reading, extract_scenes, run_hindcast
from replaylib.experiments.twin.scene_trial import SceneTrial
from replaylib.experiments.twin.scene_world import generate_scene_world
from replaylib.extensions.scenes.acquisition_time import parse_acquisition_end
from replaylib.hindcast.forcing.read import read_forcing
from replaylib.hindcast.gauge import GaugeEvents, build_gauge_truth
from replaylib.hindcast.models.lookup import resolve_model
from replaylib.hindcast.replay import SiteReplay
from replaylib.hindcast.settings import HindcastSettings

rasterio = pytest.importorskip("rasterio")

UTM, CENTRE = "EPSG:32645", (500_000, 3_100_000)  # On the central meridian.
SINUSOIDAL = "+proj=sinu +R=6371007.181 +units=m"
LON, LAT = Transformer.from_crs(UTM, 4326, always_xy=True).transform(*CENTRE)
PIXEL_KM2 = (0.02 / 0.9996) ** 2  # UTM shrinks lengths there.
LAND, WATER, CLOUD = 5, 6, 9


def make_site(lat=LAT, lon=LON, radius_km=0.8, name="A"):
    return {"site": name, "lat": lat, "lon": lon, "radius_km": radius_km}


def write_geotiff(file, values, *, crs=UTM, centre=CENTRE, size=20, **profile):
    """Write ``values`` to ``file`` as a GeoTIFF centred at ``centre``."""
    height, width = values.shape
    corner = centre[0] - size * width / 2, centre[1] + size * height / 2
    transform = rasterio.Affine(size, 0, corner[0], 0, -size, corner[1])
    file.parent.mkdir(parents=True, exist_ok=True)
    shape = {"width": width, "height": height, "count": 1, "dtype": values.dtype}
    with rasterio.open(
        file, "w", **{"driver": "GTiff"} | profile, crs=crs, transform=transform, **shape
    ) as dataset:
        dataset.write(values, 1)
    return file


def make_lake_array(water=WATER, land=LAND, dtype="uint8"):
    """Build a 100 by 100 array with a 400-pixel lake at its centre."""
    values = np.full((100, 100), land, dtype)
    values[40:60, 40:60] = water
    return values


def measure_values(scenes, measure="lake_sentinel2", sites=None, **options):
    table = extract_scenes(
        scenes, sites=sites or [make_site()], measure=measure, latency_h=6, **options
    )
    return table.iloc[:, 3].tolist()


def make_stac_item(assets, **properties):
    hrefs = {name: {"href": str(file)} for name, file in assets.items()}
    return {"type": "Feature", "id": "an item", "properties": properties, "assets": hrefs}


# Measured values


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("infrared", ["B11", "B08"])
def test_lake_area_is_independent_of_band_resolution_and_offset(tmp_path, offset, infrared):
    directory = tmp_path / "S2A_45RVM_20240731_0_L2A"
    green = make_lake_array(600 + offset, 900 + offset, "uint16").repeat(2, 0).repeat(2, 1)
    write_geotiff(directory / "B03.tif", green, size=10)
    write_geotiff(
        directory / f"{infrared}.tif", make_lake_array(100 + offset, 2500 + offset, "uint16")
    )
    write_geotiff(directory / "SCL.tif", make_lake_array(water=7))
    write_geotiff(directory / "B04.tif", make_lake_array())
    assert measure_values(tmp_path) == approx([400 * PIXEL_KM2], abs=1e-6)


@pytest.mark.parametrize("unobserved_class", [0, 1, 2, 3, 7, 8, 9, 10, 11])
def test_partly_unobserved_lake_is_nan(tmp_path, unobserved_class):
    classes = make_lake_array()
    classes[40, 40:60] = unobserved_class
    assert np.isnan(measure_values(write_geotiff(tmp_path / "SCL_2024-07-31.tif", classes)))


def test_cloud_outside_site_is_ignored_and_dry_lake_is_zero(tmp_path):
    classes = make_lake_array()
    classes[:8] = CLOUD
    write_geotiff(tmp_path / "2024-07-01_SCL.tif", classes)
    write_geotiff(tmp_path / "2024-07-02_SCL.tif", make_lake_array(water=LAND))
    write_geotiff(tmp_path / "2024-07-03_SCL.tif", make_lake_array(water=CLOUD))
    assert measure_values(tmp_path) == approx([400 * PIXEL_KM2, 0, np.nan], abs=1e-6, nan_ok=True)


def test_tiles_of_one_overpass_are_merged(tmp_path):
    x, y = CENTRE
    west = write_geotiff(
        tmp_path / "w_20240731T050000_SCL.tif", make_lake_array()[:, :54], centre=(x - 460, y)
    )
    east = write_geotiff(
        tmp_path / "e_20240731T050014_SCL.tif", make_lake_array()[:, 46:], centre=(x + 460, y)
    )
    assert np.isnan(measure_values(west) + measure_values(east)).all()
    table = extract_scenes(
        [west, east, east], sites=[make_site()], measure="lake_sentinel2", latency_h=6
    )
    assert table.lake_area_km2.tolist() == approx([400 * PIXEL_KM2], abs=1e-6)
    assert table.arrival_time.tolist() == [pd.Timestamp("2024-07-31T11:00:14Z")]


@pytest.mark.parametrize(
    ("crs", "size", "lon"),
    [
        ("EPSG:4326", 0.001, 100),
        ("EPSG:4326", 0.001, 180),
        ("EPSG:3857", 100, 100),
        (SINUSOIDAL, 463.3127, 100),
    ],
)
def test_area_is_true_ground_area_in_any_projection(tmp_path, crs, size, lon):
    centre = Transformer.from_crs(4326, crs, always_xy=True).transform(lon, 60)
    water = np.full((200, 200), WATER, "uint8")
    file = write_geotiff(tmp_path / "20240731_SCL.tif", water, crs=crs, size=size, centre=centre)
    assert measure_values(file, sites=[make_site(60, lon, 3)]) == approx([np.pi * 9], rel=0.005)


def test_overlapping_circles_count_once(tmp_path):
    file = write_geotiff(tmp_path / "20240731_SCL.tif", make_lake_array(land=WATER))
    lon, lat = Transformer.from_crs(UTM, 4326, always_xy=True).transform(500_400, CENTRE[1])
    circles = [make_site(radius_km=0.4), make_site(lat, lon, 0.4), make_site(radius_km=0.4)]
    lens = 2 * np.pi / 3 - np.sqrt(3) / 2
    assert measure_values(file, sites=circles) == approx([0.16 * (2 * np.pi - lens)], rel=0.01)
    assert np.isnan(measure_values(file, sites=[*circles, make_site(lat=LAT + 1)]))
    near, far = measure_values(file, sites=[make_site(), make_site(lat=LAT + 1, name="far")])
    assert near > 0
    assert np.isnan(far)


@pytest.mark.parametrize(
    ("quarters", "cover"),
    [
        ([100, 40, 39, 0], 1 / 2),
        ([0, 0, 0, 0], 0),
        *(([80, flag, 0, 0], 1 / 3) for flag in (200, 201, 211, 237, 239, 250, 254, 255)),
        ([80, 250, 250, 255], np.nan),
        ([80, 237, 237, 239], 1),
        ([237] * 4, np.nan),
    ],
)
def test_snow_cover_is_fraction_of_observed_land(tmp_path, quarters, cover):
    ndsi = np.array(quarters, "uint8").reshape(2, 2).repeat(5, 0).repeat(5, 1)
    write_geotiff(
        tmp_path / "MOD10A1.A2024032.h25v06_NDSI_Snow_Cover.tif", ndsi, size=500, nodata=255
    )
    write_geotiff(
        tmp_path / "MOD10A1.A2024032.h25v06_NDSI_Snow_Cover_Basic_QA.tif", ndsi * 0, size=500
    )
    assert measure_values(tmp_path, "snow_modis") == approx([cover], abs=1e-5, nan_ok=True)


@pytest.mark.parametrize(("water", "land"), [(0.004, 0.15), (-24, -8)])
@pytest.mark.parametrize("no_data", [0, np.nan, -32768])
def test_radar_accepts_power_or_decibels(tmp_path, water, land, no_data):
    values = make_lake_array(water, land, "float32")
    write_geotiff(tmp_path / "S1A_20240719T001500_VV.tif", values)
    write_geotiff(tmp_path / "S1A_20240719T001500_VH.tif", values * 0 + water)
    values[:45] = no_data
    write_geotiff(tmp_path / "S1A_20240731T001500_VV.tif", values)
    expected = [400 * PIXEL_KM2, np.nan]
    assert measure_values(tmp_path, "lake_sentinel1") == approx(expected, abs=1e-6, nan_ok=True)
    with pytest.raises(InputError, match="water never covers"):
        measure_values(tmp_path, "lake_sentinel1", threshold=-30)


def make_radar_array(exponent=1, water=0.004, land=0.15):
    return make_lake_array(water, land, "float32") ** exponent


def test_amplitude_is_checked_in_each_scene(tmp_path):
    file = write_geotiff(tmp_path / "S1A_20240719T001500_VV.tif", make_radar_array(0.5))
    lake_km2 = approx([400 * PIXEL_KM2], abs=1e-6)
    assert measure_values(file, "lake_sentinel1", amplitude=True) == lake_km2
    write_geotiff(tmp_path / "S1A_20240707T001500_VV.tif", make_radar_array())
    with pytest.raises(InputError, match=r"S1A_20240719T001500_VV: .*amplitude=False"):
        measure_values(tmp_path, "lake_sentinel1")
    with pytest.raises(InputError, match="amplitude must be None"):
        measure_values(file, "snow_modis", amplitude=True)


@pytest.mark.parametrize(("land", "amplitude"), [(0.15, None), (0.1, False)])
def test_drained_lake_has_zero_area(tmp_path, land, amplitude):
    write_geotiff(tmp_path / "20240707_VV.tif", make_radar_array(land=land))
    write_geotiff(tmp_path / "20240719_VV.tif", make_radar_array(water=land, land=land))
    areas = measure_values(tmp_path, "lake_sentinel1", amplitude=amplitude)
    assert areas == approx([400 * PIXEL_KM2, 0], abs=1e-6)


def test_radar_metadata_decides_for_each_scene(tmp_path):
    def write_hyp3_scene(day, scale_code, values):
        name = f"S1A_IW_202407{day}T001500_DVP_RTC30_G_g{scale_code}uned_1A2B_VV.tif"
        return write_geotiff(tmp_path / name, values)

    write_hyp3_scene(10, "a", make_radar_array(0.5))
    write_hyp3_scene(11, "p", make_radar_array())
    write_hyp3_scene(12, "p", make_radar_array(water=0.1))
    scaled = write_geotiff(tmp_path / "20240713_VV.tif", make_lake_array(-2400, -800, "int16"))
    with rasterio.open(scaled, "r+") as dataset:
        dataset.scales = [0.01]
    file = write_geotiff(tmp_path / "vv.tif", make_radar_array(0.5))
    item = make_stac_item({"vv": file}, datetime="2024-07-14T00:15:00Z")
    item["assets"]["vv"]["bands"] = [{"unit": "amplitude"}]
    expected = np.array([400, 400, 0, 400, 400]) * PIXEL_KM2
    assert measure_values([tmp_path, item], "lake_sentinel1") == approx(expected, abs=1e-6)

    squared = write_hyp3_scene(15, "a", make_radar_array())
    with pytest.raises(InputError, match=r"metadata says amplitude.*amplitude=False"):
        measure_values(squared, "lake_sentinel1")
    assert measure_values(squared, "lake_sentinel1", amplitude=False) == approx(
        expected[:1], abs=1e-6
    )


L2A_ENCODING = {"raster:bands": [{"scale": 1e-4, "offset": -0.1}]}


@pytest.mark.parametrize(
    ("green", "swir", "scl", "fields", "properties", "pixel_count"),
    [
        (990, 950, 7, {}, {}, 400),
        (950, 990, WATER, {}, {}, 400),
        (1, 1, WATER, {}, {}, 400),
        (30, 0, WATER, {}, {}, 400),
        (-0.005, 0.001, 7, {}, {}, 400),
        (950, 1010, 7, L2A_ENCODING, {}, 400),
        (950, 1010, 7, {"raster:scale": 1e-4, "raster:offset": -0.1}, {}, 400),
        (950, 1010, 7, L2A_ENCODING, {"earthsearch:boa_offset_applied": True}, 0),
        (950, 1010, 7, {}, {}, 0),
        (950, 1010, LAND, L2A_ENCODING, {}, 0),
        (1300, 1500, WATER, L2A_ENCODING, {}, 0),
    ],
)
def test_dark_water_with_negative_reflectance_is_water(
    tmp_path, green, swir, scl, fields, properties, pixel_count
):
    dtype = "float32" if isinstance(green, float) else "uint16"
    bands = {
        "green": make_lake_array(green, 1900, dtype),
        "swir16": make_lake_array(swir, 3500, dtype),
        "scl": make_lake_array(water=scl),
    }
    files = {
        band: write_geotiff(tmp_path / f"{band}.tif", values) for band, values in bands.items()
    }
    item = make_stac_item(files, datetime="2024-07-31T05:00:00Z", **properties)
    for band in ("green", "swir16"):
        item["assets"][band] |= fields
    assert measure_values(item) == approx([pixel_count * PIXEL_KM2], abs=1e-6)


@pytest.mark.parametrize("date", ["doy2024032", "doy2024032000000", "20240201T000000"])
@pytest.mark.parametrize("version", ["006", "061"])
def test_appeears_bundle_is_read(tmp_path, date, version):
    layers = {"NDSI_Snow_Cover": 80, "NDSI": 8000, "NDSI_Snow_Cover_Basic_QA": 0}
    for layer, value in layers.items():
        file = tmp_path / f"MOD10A1.{version}_{layer}_{date}_aid0001.tif"
        write_geotiff(file, make_lake_array(value, value, "int16"))
    (tmp_path / "snow-request.json").write_text('{"task_type": "area", "params": {}}')
    table = extract_scenes(tmp_path, sites=[make_site()], measure="snow_modis", latency_h=0)
    assert table[["time", "snow_cover"]].to_numpy().tolist() == [
        [pd.Timestamp("2024-02-02T00Z"), 1]
    ]


# Acquisition time


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("MOD10A1.A2020366.h11v05.061.2021120042026", "2021-01-01"),
        ("MOD10A1.061_NDSI_Snow_Cover_doy2022040_aid0001", "2022-02-10"),
        ("MOD10A1.061_NDSI_Snow_Cover_20220209T000000_aid0001", "2022-02-10"),
        ("S2A_MSIL2A_20200219T112111_N0500_R037_T29RKH_20230419T123947", "2020-02-19 12:21:11"),
        ("S1A_IW_GRDH_1SDV_20240731T001500_20240731T001525_054321", "2024-07-31 00:15:25"),
        ("OPERA_L2_RTC-S1_T069-147170-IW1_20210205T163901Z_20230101T1402Z", "2021-02-05 16:39:01"),
        ("MOD10A1.061_NDSI_Snow_Cover_doy2023123074836_aid0001", "2023-05-03 07:48:36"),
        ("snow_20240101-20240108", "2024-01-09"),
        ("snow_A2024001_A2024008", "2024-01-09"),
        ("snow_2024-01-01T22:00-07:00", "2024-01-02 05:00"),
        ("snow_2024-01", None),
        ("snow_01-02-2024", None),
        ("snow_20241341", None),
        ("snow_20150101_20240101", None),
    ],
)
def test_acquisition_end_is_parsed_from_name(name, end):
    assert parse_acquisition_end(name) == (end and pd.Timestamp(end, tz="UTC"))


@pytest.mark.parametrize(
    ("properties", "end"),
    [
        ({"datetime": "2024-07-01T10:30:00.4+05:30"}, "2024-07-01 05:00:01"),
        ({"datetime": "2024-07-01T00:00:00Z"}, "2024-07-02"),
        (
            {"datetime": "2024-07-01T00:00:00Z", "end_datetime": "2024-07-08T23:59:59Z"},
            "2024-07-08 23:59:59",
        ),
    ],
)
def test_stac_time_overrides_file_name(tmp_path, properties, end):
    write_geotiff(tmp_path / "data/2024-06-30_SCL.tif", make_lake_array())
    collection = {"features": [make_stac_item({"scl": "./data/2024-06-30_SCL.tif"}, **properties)]}
    (tmp_path / "items.json").write_text(json.dumps(collection))
    (tmp_path / "catalog.json").write_text('{"type": "Catalog"}')
    table = extract_scenes(tmp_path, sites=[make_site()], measure="lake_sentinel2", latency_h=0)
    assert table.arrival_time.tolist() == [pd.Timestamp(end, tz="UTC")]


# Bad input


@pytest.mark.parametrize(
    ("name", "values", "options", "measure", "message"),
    [
        (
            "2024-07-31/snow.tif",
            make_lake_array(),
            {},
            "snow_modis",
            "snow.tif: its name gives no single",
        ),
        ("20240731.tif", make_lake_array(8000, 0, "int16"), {}, "snow_modis", "holds 8000"),
        ("20240731.tif", make_lake_array(0.8, 0, "float32"), {}, "snow_modis", "holds 0.8"),
        (
            "20240731.tif",
            make_lake_array(80, 0),
            {"nodata": 0},
            "snow_modis",
            "hide all bare ground",
        ),
        (
            "MOD10A2.A2024001.tif",
            make_lake_array(200, 25),
            {},
            "snow_modis",
            "MOD10A2 holds no NDSI",
        ),
        ("20240731.tif", make_lake_array(), {"crs": None}, "snow_modis", "no map projection"),
        (
            "20240731.tif",
            make_lake_array(),
            {"centre": (0, 0)},
            "snow_modis",
            "no scene covers any site",
        ),
        ("20240731.tif", make_lake_array(), {}, "lake_sentinel1", "holds integers"),
        ("20240731.tif", make_lake_array(), {}, "lake_sentinel2", "which band"),
        ("20240731_B03.tif", make_lake_array(), {}, "lake_sentinel2", "no SCL band"),
        ("20240731_VH.tif", make_lake_array(), {}, "lake_sentinel1", "another layer"),
        ("20240731.tif", make_lake_array(), {}, "lake", "choose from lake_sentinel1"),
    ],
)
def test_invalid_scene_raises_input_error(tmp_path, name, values, options, measure, message):
    with pytest.raises(InputError, match=message):
        measure_values(write_geotiff(tmp_path / name, values, **options), measure)


def test_errors_name_file_and_location(tmp_path, monkeypatch):
    file = write_geotiff(tmp_path / "20240731_SCL.tif", make_lake_array())
    with pytest.raises(InputError, match="row 2, column radius_km"):
        measure_values(file, sites=[make_site(), make_site(radius_km=0)])
    with pytest.raises(InputError, match="item an item: has no datetime"):
        measure_values(make_stac_item({"scl": file}))
    file.write_bytes(file.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"SCL\.tif: cannot be read as a GeoTIFF"):
        measure_values(file)
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(InputError, match="needs the scenes extra"):
        measure_values(file)


# Real items, and a server


def test_real_stac_items_are_read(samples, tmp_path):
    desert = json.loads((samples / "sentinel2/item.json").read_bytes())
    for asset in desert["assets"].values():
        asset["href"] = str(samples / "sentinel2" / Path(asset["href"]).name)
    table = extract_scenes(
        desert, sites=[make_site(24.8, -11.4, 2)], measure="lake_sentinel2", latency_h=0
    )
    assert (table.lake_area_km2[0], table.time[0]) == (0, pd.Timestamp("2020-02-19T11:34:26Z"))

    snow = json.loads((samples / "mod10a1_item.json").read_bytes())
    crs = snow["properties"]["proj:wkt2"]
    centre = 6371007.181 * np.radians([-80 * np.cos(np.radians(35)), 35])
    file = write_geotiff(
        tmp_path / "snow.tif", make_lake_array(80, 0), crs=crs, size=463.3127, centre=centre
    )
    snow["assets"] = {name: {"href": str(file)} for name in snow["assets"]}
    table = extract_scenes(snow, sites=[make_site(35, -80, 2)], measure="snow_modis", latency_h=0)
    assert (table.snow_cover[0], table.time[0]) == (1, pd.Timestamp("2022-02-09T23:59:59Z"))


def test_remote_file_is_read_with_range_requests(tmp_path):
    values = np.random.default_rng(0).uniform(0.1, 0.2, (2048, 2048)).astype("float32")
    values[1014:1034, 1014:1034] = 0.004
    cog = {"driver": "COG", "blocksize": 128, "compress": "none", "overviews": "none"}
    file = write_geotiff(tmp_path / "20240731/vv.tif", values, **cog)
    (tmp_path / "20240731/item.json").write_text(
        json.dumps(make_stac_item({"vv": "vv.tif"}, datetime="2024-07-31T00:15:00Z"))
    )
    sent_sizes = []

    class Ranges(SimpleHTTPRequestHandler):
        def __init__(self, *args):
            super().__init__(*args, directory=tmp_path)

        def do_GET(self):
            if ".tif" not in self.path:
                return super().do_GET()
            content = file.read_bytes()
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            part = content[first : last + 1]
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
            self.send_header("Content-Length", str(len(part)))
            self.end_headers()
            sent_sizes.append(len(part))
            return self.wfile.write(part)

        def log_message(self, *_):
            pass

    with serve_http(Ranges) as address:
        for source in ("20240731/item.json", "20240731/vv.tif?key=1", "20240731/"):
            area = measure_values(f"{address}/{source}", "lake_sentinel1")
            assert area == approx([400 * PIXEL_KM2], abs=1e-6)
            assert 0 < sum(sent_sizes) < 0.05 * file.stat().st_size
        with pytest.raises(InputError, match="cannot be read") as error:
            measure_values(f"{address}/20240801/vv.tif?key=secret", "lake_sentinel1")
    assert "secret" not in str(error.value)


# Use as hindcast forcing


def make_scene_table(times, values, column="lake_area_km2", latency_h=0):
    times = pd.to_datetime(times, utc=True, format="ISO8601")
    arrived = times + pd.to_timedelta(latency_h, unit="h")
    return pd.DataFrame({"site": "A", "time": times, "arrival_time": arrived, column: values})


@pytest.mark.parametrize("zone", [None, "Asia/Kathmandu", "America/Denver", "+14:00", "-12:00"])
@pytest.mark.parametrize("step", ["D", "3h"])
def test_value_is_assigned_to_first_step_ending_after_arrival(zone, step):
    times = ["2000-01-09T00:00", "2000-02-03T18:15:01", "2000-02-20T05:07", "2000-03-25T23:59:59"]
    scenes = make_scene_table(["1999-01-01", *times, "2003-01-01"], range(6), latency_h=24)
    forcing, reading = (
        make_weather(1, freq=step)[lambda f: f.time < "2000-04"],
        Reading(timezone=zone),
    )
    forcing = forcing.assign(time=forcing.time.astype(str))
    [weather_only] = read_forcing(forcing, reading).series
    [combined] = read_forcing([scenes, forcing], reading).series
    assert (combined.start, combined.step, len(combined)) == (
        weather_only.start,
        weather_only.step,
        len(weather_only),
    )
    [rows] = np.nonzero(~np.isnan(combined.columns["lake_area_km2"]))
    assert combined.columns["lake_area_km2"][rows].tolist() == [1, 2, 3, 4]
    delay_s = (
        combined.times[rows] + combined.step - [t.timestamp() for t in scenes.arrival_time[1:5]]
    )
    delay_s -= 14 * 3600 * (zone is None and step == "D")  # They may be any zone's days.
    assert ((delay_s >= 0) & (delay_s < combined.step)).all()


def test_newest_non_nan_scene_takes_precedence():
    radar = make_scene_table(["2000-01-02T01:00", "2000-01-02T20:00"], [1, np.nan])
    optical = make_scene_table(["2000-01-01T05:00", "2000-01-02T05:00"], [3, 2], latency_h=[72, 1])
    [series] = read_forcing([make_weather(1), radar, optical]).series
    assert pd.Series(series.columns["lake_area_km2"]).dropna().to_dict() == {1: 2}
    with pytest.raises(InputError, match="give the weather"):
        read_forcing(radar)
    with pytest.raises(InputError, match="share none"):
        read_forcing([make_weather(1, site="B"), radar])


def run_forecasts(hazard, *extra_forcing):
    catalogue = make_events("2000-07-01", "2001-02-01", "2002-08-01", hazard=hazard)
    report = run_hindcast(
        forcing=[make_weather(3), *extra_forcing], catalogue=catalogue, perfect_weather=False
    )
    return report.forecasts.set_index("issue_time").probability


@pytest.mark.parametrize(
    ("hazard", "column"), [("glof", "lake_area_km2"), ("avalanche", "snow_cover")]
)
def test_forecast_changes_only_while_scene_is_recent(hazard, column):
    times = ["2001-05-01T05:00", "2001-05-04T05:00", "2001-05-09T05:00"]
    baseline = run_forecasts(hazard)
    with_scenes = run_forecasts(
        hazard, make_scene_table(times, [0.5, np.nan, 0.9], column, latency_h=48)
    )
    assert with_scenes.index.equals(baseline.index)
    assert with_scenes[:"2001-05-11"].equals(baseline[:"2001-05-11"])
    assert (with_scenes > baseline)["2001-05-12":"2001-06-10"].all()
    assert with_scenes["2001-08-12":"2001-12-30"].equals(baseline["2001-08-12":"2001-12-30"])
    assert run_forecasts(hazard, make_scene_table(times, np.nan, column)).equals(baseline)


@pytest.mark.parametrize("source", ["glof", "avalanche", ExtraTreeClassifier(max_depth=4)], ids=str)
def test_batch_prediction_equals_stepwise_prediction(source):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2000-02-01") + pd.to_timedelta(rng.uniform(0, 250, 30), unit="D")
    scenes = make_scene_table(times, rng.random(30)).assign(snow_cover=rng.random(30))
    forcing = make_weather(1, freq="12h").assign(discharge_m3s=rng.gamma(2, 2, 732))
    [series] = read_forcing([forcing, scenes]).series
    truth, _ = build_gauge_truth(GaugeEvents(), series, train_years=0.5)
    replay = SiteReplay(series, truth, HindcastSettings(train_years=0.7, refit_days=60))
    [model] = resolve_model(source).models.values()
    for future_forcing in (None, replay.perfect_weather):
        batch, single = (
            replay.run_model("m", m, future_forcing).forecasts.value
            for m in (model, StepwiseModel(model))
        )
        np.testing.assert_array_equal(batch, single)


def test_cli_output_is_valid_forcing(tmp_path):
    write_geotiff(tmp_path / "20000301T050000_SCL.tif", make_lake_array())
    write_geotiff(tmp_path / "20000306T050000_SCL.tif", make_lake_array(water=CLOUD))
    pd.DataFrame([make_site()]).to_csv(tmp_path / "sites.csv", index=False)
    options = ["--sites=sites.csv", "--measure=lake_sentinel2", "--latency-h=20", "--out=s.csv"]
    rows = call_cli_json("scenes", "*.tif", *options, cwd=tmp_path)["rows"]
    assert [row["lake_area_km2"] for row in rows] == [measure_values(tmp_path)[0], None]
    [series] = read_forcing([make_weather(1).drop(columns="site"), tmp_path / "s.csv"]).series
    assert list(series.columns) == ["precip_mm", "temp_c", "lake_area_km2"]
    march_2 = 31 + 29 + 1
    assert np.flatnonzero(series.columns["lake_area_km2"] >= 0).tolist() == [march_2]
    assert "exists" in call_cli("scenes", "*.tif", *options, cwd=tmp_path, expect=2).stderr


def test_twin_scenes_improve_skill_only_if_hazard_depends_on_state():
    dependent, independent = (
        generate_scene_world("glof", state_matters=m, years=3, seed=0) for m in (True, False)
    )
    assert dependent.weather.equals(independent.weather)
    assert dependent.scenes.equals(independent.scenes)
    trial = SceneTrial(years=20, seed=0)
    assert [pair["helps"] for pair in trial.to_dict()["pairs"]] == [True, False, True, False]
    assert trial.headline.startswith("Synthetic")
