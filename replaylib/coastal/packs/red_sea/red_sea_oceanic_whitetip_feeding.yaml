format_version: 1
scenario_id: red_sea_oceanic_whitetip_feeding
label: Red Sea, whale carcass
illustrative: true
lat: 20.5
lon: 38.5
timestamp: 2025-07-01T09:00:00+03:00
rainfall_72h_mm: 0
sea_surface_temp_c: 30
sst_anomaly_c: 0.5
vessel_activity_index: 0.6
human_exposure_index: 0.2
biological_events:
  - {event_type: whale carcass, observed_at: "2025-07-01T04:00:00Z", bearing_deg: 45, distance_km: 1.5}
expected_warning_band: elevated
# Invented for the heatmap. They do not change the scores at the centre.
features:
  - {kind: reef, bearing_deg: 250, distance_km: 14, extent_km: 3, illustrative: true}
  - {kind: sighting, bearing_deg: 50, distance_km: 13, illustrative: true}
