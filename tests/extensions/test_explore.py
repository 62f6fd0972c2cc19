"""Tests that explorer views match a recomputed analysis and render statically in reports."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import FULDA, write_study

import replaylib
from replaylib import InputError, explore
from replaylib.report.plot.map_plots import BAND_COLOURS

approx = pytest.approx
WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"


def predict_from_rainfall(known):
    return min(1.0, known["precip_mm"][-3:].sum() / 100)


def run_fulda_hindcast(warn_at):
    options = {"train_years": 3, "perfect_weather": False, "resamples": 0}
    return replaylib.run_hindcast(
        forcing=FULDA, model=predict_from_rainfall, warn_at=warn_at, **options
    )


def test_threshold_slider_matches_rerun_hindcast():
    hindcast = run_fulda_hindcast(0.2)
    before, explorer = hindcast.to_dict(), explore(hindcast)
    hits = set()
    for multiple in (0.5, 1, 2):
        values, expected = (
            explorer.at(multiple=multiple).values,
            run_fulda_hindcast(0.2 * multiple).to_dict(),
        )
        names = ["hits", "n_events", "lead_h", "false_alarm_rate", "warnings", "false_warnings"]
        assert [values[name] for name in names] == approx([expected[name] for name in names])
        hits.add(values["hits"])
    assert len(hits) == 3
    assert hindcast.to_dict() == before


def test_each_warning_level_has_one_slider_step():
    days = pd.date_range("2020-01-01", periods=400)
    forecasts = pd.DataFrame(
        {"issue_time": days, "site": "A", "level": np.resize([1, 2, 3, 5], 400)}
    )
    events = [
        {"time": "2020-03-04T12:00", "site": "A", "hazard": "avalanche", "sources": ["a", "b"]}
    ]
    catalogue = {"period": ["2020-01-01", "2021-02-04"], "events": events}
    explorer = explore(replaylib.run_hindcast(forecasts=forecasts, catalogue=catalogue, warn_at=3))
    steps = dict(explorer.controls["multiple"].options)
    assert list(steps) == ["1", "2", "3", "5"]
    rates = [explorer.at(multiple=step).values["false_alarm_rate"] for step in steps.values()]
    assert rates == approx([1, 0.75, 0.5, 0.25], abs=0.01)


def sample_pixel(png):
    pixels = np.asarray(Image.open(io.BytesIO(png)))
    return pixels[pixels.shape[0] // 5, pixels.shape[1] // 2].astype(int)


def test_condition_sliders_match_overridden_scenario():
    name = "florida_summer_heavy_rain"
    explorer = explore(replaylib.scenario(name))
    dry, wet = (explorer.at(rainfall_72h_mm=rain) for rain in (0.0, 150.0))
    assert dry.values["warning"] == replaylib.scenario(name, rainfall_72h_mm=0).warning
    assert explorer.at().values["warning"] == replaylib.scenario(name).warning
    assert sample_pixel(wet.png).sum() < sample_pixel(dry.png).sum()  # Higher is darker.
    assert "Illustrative" in explorer._repr_mimebundle_()["text/html"]
    with pytest.raises(InputError, match="did you mean 'rainfall_72h_mm'"):
        explorer.at(rainfall_mm=3)


def test_first_option_of_each_control_is_selectable():
    explorer = explore(replaylib.scenario("florida_summer_heavy_rain"))
    html_widget = explorer.widget.children[-1].children[-1]
    for control in explorer.controls.values():
        control.index = 0
    assert "<td>rain</td>" not in html_widget.value
    assert "unknown" in html_widget.value


def test_initial_view_preserves_timestamped_signals():
    result = replaylib.scenario("examples/storm_and_carcass.yaml")
    assert explore(result).at().values["warning"] == result.warning


def test_band_is_unknown_until_slider_sets_input():
    explorer = explore(replaylib.scenario({"lat": 20, "lon": -40, "timestamp": "2025-01-01"}))
    assert explorer.at().values["warning"]["warning_band"] == "unknown"
    dry = explorer.at(rainfall_72h_mm=0.0)
    assert dry.values["warning"]["warning_band"] == "low"
    assert "#{:02X}{:02X}{:02X}".format(*sample_pixel(dry.png)) == BAND_COLOURS["low"][0]


def test_frames_list_anomalies_and_escape_labels():
    times = pd.date_range("2024-03-01 10:00:07.1", periods=4, freq="s")
    truth = pd.DataFrame({"time": times, "id": "<b>$a$", "lat": 50.0, "lon": [5, 5.01, 5.02, 5.03]})
    explorer = explore(replaylib.tracks(truth.assign(id=[*"ppqq"]).drop(1), truth, cutoff=5))
    views = [explorer.at(frame=frame) for frame in range(4)]
    kinds = [view.values["anomalies"]["anomaly"].tolist() for view in views]
    assert kinds == [[], ["missed object"], ["identity switch"], []]
    assert len({view.png for view in views}) == 4
    assert "skipped this scan" in views[1].html
    assert "<b>" not in views[1].html
    _, _, outputs = explorer.widget.children
    explorer.controls["frame"].value = 2
    assert outputs.children[0].value == views[2].png
    assert WIDGET_MIME_TYPE in explorer._repr_mimebundle_()


def test_unsupported_result_error_names_type():
    with pytest.raises(InputError, match="got a SkillReport"):
        explore(replaylib.skill(probability=[0.2, 0.7], outcome=[0, 1]))


def test_report_contains_static_image_and_no_widget(tmp_path):
    code = "import replaylib\nreplaylib.explore(replaylib.scenario('hawaii_sharktober_quiet'))"
    write_study(tmp_path, "s", code)
    replaylib.run(tmp_path / "params", out=tmp_path / "outputs")
    assert WIDGET_MIME_TYPE not in json.dumps(
        json.loads((tmp_path / "outputs/s/report.ipynb").read_text())
    )
    site = replaylib.build_site(tmp_path / "outputs", out=tmp_path / "site").parent
    page = (site / "study-s.html").read_text()
    assert all(part in page for part in ("data:image/png", "surveillance priority", "a still"))
