import json

import numpy as np
import pytest
from pyproj import Transformer
from typer.testing import CliRunner

from replaylib import InputError, coverage
from replaylib.cli import app

approx = pytest.approx

ELLIPSOIDAL = "% (lat/lon/height=WGS84/ellipsoidal,Q=1:fix,2:float,ns=# of satellites)"
GEODETIC = ELLIPSOIDAL.replace("ellipsoidal", "geodetic")
COLUMN_NAMES = (
    "latitude(deg) longitude(deg) height(m) Q ns sdn(m) sde(m) sdu(m) sdne(m) sdeu(m) sdun(m)"
)
HEADER = f"%  GPST  {COLUMN_NAMES} age(s) ratio"
TIMESTAMP = "2023/07/11 06:04:30.000"
COVARIANCE_ROOTS = "3 2 5 -1.5 0.5 1"
COVARIANCE = np.array([[4, -2.25, 0.25], [-2.25, 9, 1], [0.25, 1, 25]])  # East, north and up.
GPS_TIME_COLUMNS = {"GPS Week": [2270], "GPS TOW (s)": [194670]}
TRUTH = {**GPS_TIME_COLUMNS, "lat": [35], "lon": [136], "Ellipsoid Height (m)": [40]}


def format_row(timestamp=TIMESTAMP, coordinates="35 136 42", quality=1, roots=COVARIANCE_ROOTS):
    return f"{timestamp} {coordinates} {quality} 9 {roots} 0.00 0.0"


@pytest.fixture
def write_pos(tmp_path):
    def write_file(*lines, name="a.pos"):
        (tmp_path / name).write_bytes("".join(f"{line}\r\n" for line in lines).encode("utf-8"))
        return tmp_path / name

    return write_file


@pytest.fixture
def nagoya_rtk(samples):
    return samples / "nagoya_rtk.pos"


def assert_two_metres_high(file, truth=TRUTH, **options):
    report = coverage(file, truth=truth, dimensions=3, **options)
    assert report.errors[0] == approx([0, 0, 2], abs=1e-3)
    assert report.covariances[0] == approx(COVARIANCE, abs=1e-3)


@pytest.mark.parametrize("separator", [" ", ",", "\t", " ; "])
def test_geodetic_layout_is_read_with_any_separator(write_pos, separator):
    header = "%  " + separator.join(HEADER.split()[1:])
    cells = separator.join([TIMESTAMP, *format_row().split()[2:]])
    assert_two_metres_high(write_pos(ELLIPSOIDAL, header, cells))


def test_sexagesimal_layout_is_parsed_and_validated(write_pos):
    header = HEADER.replace("(deg)", "(d'\")").replace("sdun", "sdue")  # As RTKLIB has it.
    file = write_pos(header, format_row(coordinates="-0 30 36.00000 -70 15 00.00000 42"))
    assert_two_metres_high(file, TRUTH | {"lat": [-0.51], "lon": [-70.25]})
    with pytest.raises(InputError, match="line 2, column latitude minutes: '75'"):
        coverage(write_pos(header, format_row(coordinates="35 75 0 136 0 0 42")), truth=TRUTH)


@pytest.mark.parametrize("velocities", ["", " 1 2 3 4 5 6 7 8 9"])
def test_baseline_layout_is_read_with_or_without_velocity_cells(write_pos, velocities):
    header = (
        "% GPST e-baseline(m) n-baseline(m) u-baseline(m) Q ns sde(m) sdn(m) sdu(m) sden(m) "
        "sdnu(m) sdue(m) age(s) ratio ve(m/s) vn(m/s) vu(m/s) sdve sdvn sdvu sdven sdvnu sdvue"
    )
    file = write_pos(
        header, format_row(coordinates="10 20 32", roots="2 3 5 -1.5 1 0.5") + velocities
    )
    assert_two_metres_high(file, {**GPS_TIME_COLUMNS, "x": [10], "y": [20], "z": [30]})


def test_ecef_covariance_is_rotated_to_enu(write_pos):
    to_metres = Transformer.from_crs(4979, 4978).transform
    ecef_position = np.array(to_metres(35, 136, 42))
    steps = np.array([to_metres(35, 136.00001, 42), to_metres(35.00001, 136, 42)]) - ecef_position
    steps = np.vstack([steps, to_metres(35, 136, 43) - ecef_position])
    axes = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    terms = (axes.T @ COVARIANCE @ axes)[[0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]]
    roots = " ".join(f"{root:.4f}" for root in np.sign(terms) * np.abs(terms) ** 0.5)
    header = (
        "% GPST x-ecef(m) y-ecef(m) z-ecef(m) Q ns sdx(m) sdy(m) sdz(m) sdxy(m) sdyz(m) sdzx(m) "
        "age(s) ratio"
    )
    coordinates = " ".join(f"{metres:.4f}" for metres in ecef_position)
    assert_two_metres_high(
        write_pos("% (x/y/z-ecef=WGS84)", header, format_row(coordinates=coordinates, roots=roots))
    )


@pytest.mark.parametrize(
    ("scale", "timestamp", "utc"),
    [
        ("JST", "2270 227052.000", "2023-07-11T06:04:12Z"),
        ("JST", "2270 3600.100", "2023-07-08T16:00:00.1Z"),  # Still the week before, in UTC.
        ("JST", "2023/07/11 15:04:12.000", "2023-07-11T06:04:12Z"),
        ("UTC", "2270 194652.000", "2023-07-11T06:04:12Z"),
    ],
)
def test_jst_is_converted_to_utc(write_pos, scale, timestamp, utc):
    file = write_pos(HEADER.replace("GPST", scale), format_row(timestamp))
    assert_two_metres_high(file, {"time": [utc], "lat": [35], "lon": [136], "alt": [40]})
    with pytest.raises(InputError, match=r"UTC.*GPS time.*offset.18"):
        coverage(file, truth=TRUTH)


def test_gps_time_against_utc_requires_time_offset(write_pos):
    in_utc = {"time": ["2023-07-11T06:04:12Z"], "lat": [35], "lon": [136]}
    with pytest.raises(InputError, match=r"GPS time.*UTC.*offset.-18"):
        coverage(write_pos(HEADER, format_row()), truth=in_utc)
    assert coverage(write_pos(HEADER, format_row()), truth=in_utc, time_offset=-18).n == 1


def test_geoid_heights_are_converted_in_estimates_or_truth(write_pos):
    geodetic = write_pos(GEODETIC, HEADER, format_row(coordinates="35 136 4.5"))
    with pytest.raises(InputError, match=r"a\.pos.*above the geoid.*Ellipsoid Height.*dimensions"):
        coverage(geodetic, truth=TRUTH, dimensions=3)
    assert_two_metres_high(geodetic, geoid_height=37.5)
    assert coverage(geodetic, truth=TRUTH).anees == 0

    truth = write_pos(GEODETIC, HEADER, format_row(coordinates="35 136 2.5"), name="truth.pos")
    assert_two_metres_high(geodetic, truth)
    ellipsoidal = write_pos(ELLIPSOIDAL, HEADER, format_row(), name="b.pos")
    with pytest.raises(InputError, match=r"truth\.pos.*above the geoid"):
        coverage(ellipsoidal, truth=truth, dimensions=3)
    options = [f"--truth={truth}", "--json", "--dimensions=3", "--geoid-height=37.5"]
    result = CliRunner().invoke(app, ["coverage", str(ellipsoidal), *options])
    assert result.exit_code == 0
    assert json.loads(result.stdout)["mean_error"] == approx(2)


def test_zero_sigmas_and_covariances_indefinite_from_rounding_are_dropped(write_pos):
    indefinite_roots = "0.0010 0.0012 0.0030 0.0011 0 0"  # From 0.00104, 0.00124 and 0.00106.
    roots_by_row = [
        COVARIANCE_ROOTS,
        "0.0000 0.0000 0.0000 0 0 0",
        "0.0000 2 5 1 0 0",
        indefinite_roots,
        "3 2 0 0 0 0",
    ]
    rows = [format_row(f"2270 {194670 + n}", roots=roots) for n, roots in enumerate(roots_by_row)]
    file = write_pos(HEADER, *rows)
    report_2d, report_3d = (coverage(file, truth=file, dimensions=d) for d in (2, 3))
    assert (report_2d.n, report_2d.dropped["zero_sigma"]) == (2, 3)
    assert (report_3d.n, report_3d.dropped["zero_sigma"]) == (1, 4)


def test_quality_codes_are_mapped_to_names(write_pos):
    file = write_pos(HEADER, *[format_row(f"2270 {q}", quality=q) for q in (1, 2, 3, 4, 5, 6, 9)])
    names = set(coverage(file, truth=file).by_quality)
    assert names == {"fix", "float", "sbas", "dgps", "single", "ppp", "9"}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            [ELLIPSOIDAL.replace("WGS84", "Tokyo"), HEADER, format_row()],
            "line 1: the datum is Tokyo",
        ),
        (
            [ELLIPSOIDAL.replace("ellipsoidal", "local"), HEADER, format_row()],
            "line 1: the height is",
        ),
        (
            [ELLIPSOIDAL, HEADER, format_row(), GEODETIC, HEADER, format_row()],
            "line 6: .* change here",
        ),
        (
            [HEADER, format_row(), HEADER.replace("GPST", "UTC"), format_row()],
            "line 4: .* change here",
        ),
        ([HEADER, format_row(), format_row()[:30]], "line 3: 4 cells, where 15"),
        (
            [HEADER, format_row(roots="-3 2 5 0 0 0")],
            r"line 2, column sdn\(m\): '-3' is below the minimum",
        ),
        (
            [HEADER, format_row(roots="3 2 5 nan 0 0")],
            r"line 2, column sdne\(m\): 'nan' is not a number",
        ),
        ([HEADER, format_row(roots="3 2 5 4 0 0")], "line 2.*not positive definite"),
        ([HEADER.replace("ns", "Q"), format_row()], "line 2: .* names a column twice"),
        ([format_row()], "line 1: expected RTKLIB's header"),
        (["$GPGGA,060412.00,3500.0,N,13600.0,E,1"], "line 1: expected RTKLIB's header"),
        ([HEADER], "no solutions"),
    ],
)
def test_malformed_or_unsupported_file_is_rejected(write_pos, lines, message):
    with pytest.raises(InputError, match=rf"a\.pos.*{message}"):
        coverage(write_pos(*lines), truth=TRUTH)


def test_nagoya_rtk_matches_reference_anees_by_quality(nagoya_rtk, data):
    report = coverage(nagoya_rtk, truth=data / "nagoya_gnss/reference.csv")
    anees = {name: subset.anees for name, subset in report.by_quality.items()}
    assert anees == approx({"fix": 2260, "float": 93}, rel=0.005)
    assert report.anees == approx(672, abs=0.5)
