# Invented events, to show the format. None of them happened.
format_version: 1
name: An invented catalogue
version: "1"
synthetic: true
period: [2010-01-01, 2024-12-31]
events:
  - time: 2021-07-28 06:30
    site: Example Nala
    hazard: runoff
    sources: [first report, second report]
    place: the lower bridge
    lat: 33.0
    lon: 76.5
    magnitude: 420
    magnitude_low: 330
    magnitude_high: 510
    severity: warning
    fatalities: 0
  - {time: 2018-02-11, site: Example Slope, hazard: avalanche, sources: [one report], lat: 32.6, lon: 77.1}
  - {time: 2014-08, site: Example Lake, hazard: glof, sources: [a survey, an image], lat: 34.0, lon: 77.6}
