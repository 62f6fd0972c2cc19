import inspect

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import quick_settings

from replaylib import InputError, Reading
from replaylib.inputs.dates import parse_timestamp
from replaylib.inputs.tables import Table
from replaylib.inputs.times import read_times
from replaylib.inputs.yaml_file import StrictModel, read_yaml
from replaylib.studies.job_spec import ParamsFile

CLEAN_CSV = "time,site,p,y\n2024-01-02,Zürich,0.3,1\n2024-01-13,Genève,0.25,0\n"
COLUMNS = ["time", "site", "p", "y"]


def read_columns(source, **reading):
    table = Table(source, COLUMNS, Reading(**reading))
    return [
        [str(time)[:16] for time in read_times(table, "time").utc],
        list(table.read_labels("site")),
        list(table.read_probabilities("p")),
        list(table.read_outcomes("y")),
    ]


EXPECTED = [["2024-01-02T00:00", "2024-01-13T00:00"], ["Zürich", "Genève"], [0.3, 0.25], [1, 0]]
FILE_VARIANTS = {
    "clean": CLEAN_CSV.encode(),
    "semicolons and decimal commas": CLEAN_CSV.replace(",", ";").replace(".", ",").encode(),
    "tabs in UTF-16": CLEAN_CSV.replace(",", "\t").encode("utf-16"),
    "BOM": CLEAN_CSV.encode("utf-8-sig"),
    "cp1252": CLEAN_CSV.encode("cp1252"),
    "bare CR": CLEAN_CSV.replace("\n", "\r").encode(),
    "title": f"Forecasts, by site, for 2024, final, v2\n\n{CLEAN_CSV}".encode(),
    "units": CLEAN_CSV.replace("y\n", "y\nUTC,,[-],0/1\n").encode(),
    "empty rows": CLEAN_CSV.replace("\n", "\n\n,,,\n").encode(),
    "headers": CLEAN_CSV.replace("time,site,p,y", " Time , SITE,P ,Y").encode(),
    "words": CLEAN_CSV.replace(",1\n", ",Yes\n").replace(",0\n", ",FALSE\n").encode(),
    "percent": CLEAN_CSV.replace("0.3", "30%").replace("0.25", "25 %").encode(),
    "percent in the header": CLEAN_CSV.replace(",p,", ",p (%),")
    .replace("0.3", "30")
    .replace("0.25", "25")
    .encode(),
    "day first": CLEAN_CSV.replace("2024-01-02", "2.1.2024")
    .replace("2024-01-13", "13.1.2024")
    .encode(),
    "month first": CLEAN_CSV.replace("2024-01-02", "1/2/24")
    .replace("2024-01-13", "1/13/24")
    .encode(),
    "month names": CLEAN_CSV.replace("2024-01-02", "2 Jan 2024")
    .replace("2024-01-13", '"January 13, 2024"')
    .encode(),
    "offsets": CLEAN_CSV.replace("01-02", "01-02T05:30+05:30")
    .replace("01-13", "01-12 19:00-05:00")
    .encode(),
    "trailing separators": CLEAN_CSV.replace("1\n", "1,\n").encode(),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_csv_dialects_and_encodings_parse_identically(tmp_path, variant):
    (tmp_path / "t.csv").write_bytes(FILE_VARIANTS[variant])
    assert read_columns(tmp_path / "t.csv") == EXPECTED


def test_parquet_excel_and_in_memory_sources_parse_identically(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN_CSV, encoding="utf-8")
    frame = pd.read_csv(tmp_path / "t.csv", parse_dates=["time"])
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        pd.DataFrame({"Read me": ["first"]}).to_excel(workbook, sheet_name="notes")
        frame.to_excel(workbook, sheet_name="data", startrow=2, startcol=1, index=False)
    indexed = frame.set_index("time")
    for source in (
        tmp_path / "t.parquet",
        tmp_path / "t.xlsx",
        indexed,
        indexed.to_xarray(),
        dict(frame),
    ):
        assert read_columns(source) == EXPECTED
    assert read_columns(frame.rename(columns={"p": "Chance"}), columns={"p": "chance"}) == EXPECTED


def test_unit_in_parquet_header_is_applied(tmp_path):
    pd.DataFrame({"note": ["a"], "p (%)": [30]}).to_parquet(tmp_path / "t.parquet")
    assert Table(tmp_path / "t.parquet", ["p"]).read_probabilities("p").tolist() == [0.3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN_CSV.replace("2024-01-02", "02/01/2024").replace("2024-01-13", "03/01/2024"),
            "line 2.*day_first=True",
        ),
        (
            CLEAN_CSV.replace("2024-01-02", "13/01/2024").replace("2024-01-13", "01/14/2024"),
            "line 3.*not day-first",
        ),
        (CLEAN_CSV.replace("01-13", "02-30"), "line 3.*not a valid date"),
        (CLEAN_CSV.replace("01-13", "13-01"), "line 3.*not a valid date"),
        (CLEAN_CSV.replace("0.25", "25"), "line 3, column p: '25' is outside 0 to 1"),
        (CLEAN_CSV.replace("0.25", "-999"), "line 3.*missing=-999"),
        (
            CLEAN_CSV.replace("Zürich", '"Zü\nrich"').replace("0.25", "high"),
            "line 4.*'high' is not a number",
        ),
        (CLEAN_CSV.replace("0.25", "0,25"), "line 3: more cells"),
        (CLEAN_CSV.replace("Genève", '"Genève'), "line 3: a quote is not closed"),
        (CLEAN_CSV.replace(",0\n", ",2\n"), "line 3.*not 1 or 0"),
        (CLEAN_CSV.replace(",p,", ",prob,"), "no column 'p'; found time, site, prob, y"),
        (CLEAN_CSV.replace("y\n", "y,p\n"), "2 columns are named 'p'"),
        ("", "empty"),
    ],
)
def test_table_error_names_file_line_and_cause(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        read_columns(tmp_path / "t.csv")


def test_reading_options_resolve_date_order_and_missing_codes():
    frame = pd.DataFrame({"time": ["02/01/2024"], "site": "A", "p": -999, "y": 1})
    times, _, [probability], _ = read_columns(frame, day_first=False, missing=[-999])
    assert times == ["2024-02-01T00:00"]
    assert np.isnan(probability)


def test_reading_signature_and_shared_reading_options():
    assert list(inspect.signature(Reading).parameters) == [
        "columns",
        "missing",
        "day_first",
        "units",
        "timezone",
        "area_km2",
        "cell_methods",
        "accumulated",
    ]
    shared = Reading(columns={"p": "chance"}, missing=[-1]).where_present()
    assert np.isnan(Table({"p": [-1]}, ["p"], shared).read_numbers("p")).all()
    assert Table({"p": [0], "chance": [1]}, ["p"], shared).get_header("p") == "chance"


@pytest.mark.parametrize(
    ("text", "message"),
    [("01/02/2024", "is ambiguous; write the year first"), ("soon", "is not a date with a day")],
)
def test_invalid_scalar_timestamp_raises_specific_error(text, message):
    with pytest.raises(ValueError, match=message):
        parse_timestamp(text)


def test_thousands_separators_are_parsed_or_rejected_as_ambiguous():
    def parse_cells(*cells):
        return list(Table({"x": cells}, ["x"]).read_numbers("x"))

    assert (
        parse_cells("1,234.5", "2")
        == parse_cells("1.234,5", "2")
        == parse_cells("1 234,5", "2")
        == [1234.5, 2]
    )
    with pytest.raises(InputError, match="ambiguous"):
        parse_cells("1,234", "2")


@quick_settings
@given(st.lists(st.floats(-90, 9000), min_size=1, max_size=20))
def test_floats_round_trip_exactly(values):
    assert list(Table({"x": [repr(v) for v in values]}, ["x"]).read_numbers("x")) == values


class AnyValueModel(StrictModel):
    a: object = None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2", "line 2: 'a' is already given on line 1"),
        ("a:\n\t- 1", "line 2.*tabs"),
        ("a: " + "[" * 60 + "]" * 60, "nested more than 50"),
        ("a: &x [*x]", "refers to itself"),
        (
            "a:\n- &0 [1]\n" + "".join(f"- &{n + 1} [{f'*{n},' * 9}]\n" for n in range(30)),
            "aliases expand",
        ),
        (
            "a:\n- &0 [1]\n" + "".join(f"- &{n + 1} [*{n}]\n" for n in range(99)),
            "nested more than 50",
        ),
        ("a: !!python/object/apply:os.getcwd []", "line 1: could not determine"),
    ],
    ids=range(7),
)
def test_invalid_yaml_is_rejected(tmp_path, text, message):
    (tmp_path / "f.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "f.yaml", AnyValueModel)


def test_unknown_yaml_field_error_suggests_closest_name(tmp_path):
    (tmp_path / "f.yaml").write_text("Notebook: skill\nparamters: {}")
    with pytest.raises(InputError, match="did you mean 'parameters'"):
        read_yaml(tmp_path / "f.yaml", ParamsFile)


def test_valid_utf8_is_decoded_as_utf8(tmp_path):
    (tmp_path / "f.yaml").write_text("a: [蔽暴啦晨蔽暴啦晨, 2,976 km²]", encoding="utf-8")
    assert read_yaml(tmp_path / "f.yaml", AnyValueModel).a[0] == "蔽暴啦晨蔽暴啦晨"


def test_unicode_variants_of_labels_and_digits_are_normalized():
    table = Table(
        {"site": ["Zürich", "ZU\u0308RICH ", "Ｚürich."], "x": ["−1", "２", "3"]}, ["site"]
    )
    assert list(table.read_labels("site")) == ["Zürich"] * 3
    assert list(table.read_numbers("x")) == [-1, 2, 3]


def test_oversized_file_is_rejected_before_reading(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(2_001 * 10**6)
    with pytest.raises(InputError, match="over the limit of 2,000 MB"):
        Table(tmp_path / "big.csv", ["x"])
