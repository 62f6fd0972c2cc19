"""The worked example: a synthetic air scenario, five sensor feeds and a small fusion engine.

It is an experiment: in the library, only its own figure imports it. In reading order:

    conditions.py      the fault-injection options
    ground_truth.py    three aircraft and their true trajectories
    sensors.py         each sensor's error model
    feeds.py           each sensor's reports, in its native format
    sensor_reports.py  those reports in a common format
    fusion.py          the engine, which fuses reports into tracks
    frames.py          the tracks as GeoJSON, with a text summary from briefs.py
    fusion_run.py      the whole pipeline for one seed, and its audit
    experiment.py      several seeds; experiment_scores.py computes, experiment_report.py formats
"""
