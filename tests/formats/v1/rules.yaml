# The numbers behind the coastal scores. The warning and activity numbers are those of the open
# AI1SAD project (Jride-Dev/AI1SAD). They are a heuristic and were not fitted to incidents.
# To use others, copy this file and pass it as --rules. Its SHA-256 is the scoring_revision.
#
# A list of steps is [[limit, points], ...]; the first step that holds gives the points.
format_version: 1
version: "1"
cap: 100
bands: {moderate: 25, elevated: 50, high: 75}

decay:  # weight = 2^(-age / half_life_h), and 0 from expiry_h on
  weather_rainfall: {half_life_h: 6, expiry_h: 24}
  sighting: {half_life_h: 12, expiry_h: 36}
  vessel_activity: {half_life_h: 12, expiry_h: 36}
  ocean_sst: {half_life_h: 24, expiry_h: 72}
  sst_anomaly: {half_life_h: 48, expiry_h: 120}
  biological_event: {half_life_h: 72, expiry_h: 144}

# replaylib's own assumption. Weight 1 within full_km of a position; beyond that it halves every
# half_km, and it is 0 from reach_km beyond.
falloff:
  reef: {full_km: 1, half_km: 0.75, reach_km: 4}
  sighting: {full_km: 1, half_km: 2, reach_km: 8}
  interaction: {full_km: 1, half_km: 2, reach_km: 8}
  biological_event: {full_km: 2, half_km: 3, reach_km: 12}
  reading: {full_km: 25, half_km: 25, reach_km: 100}

event_scale: {default_confidence: 0.5, default_value: 1, least: 0.5, most: 1}

warning:
  rain_from_mm: [[100, 20], [50, 15], [25, 10], [10, 5]]
  runoff: {share_of_rain: 0.5, river_within_km: 5, river: 5, cap: 15}
  river_within_km: [[1, 15], [5, 10], [10, 5]]
  sea_between_c: [[20, 28, 10], [15, 31, 5]]
  anomaly: {per_degree: 3, cap: 8}
  regional_temperature: {anomaly_cap: 2, cap: 6}
  vessels: 10
  events: {whale_carcass: 24, fish_kill: 22, carcass: 18, prey: 10, seal: 7, turtle: 5}
  exposure: 12
  amplifier: {from_index: 0.55, per_condition: 1.6, cap: 8}

activity:
  base: {spearfishing: 24, diving_with_catch: 22, fishing: 16}
  on_reef: {spearfishing: 14, diving_with_catch: 14, fishing: 10}
  event: 12

surveillance:
  interactions: {within_h: 72, each: 14, fatal: 8, cap: 28}
  sightings: {verified: 11, unverified: 4, cap: 22}
  reef: 5
  on_reef: {spearfishing: 8, diving: 8, diving_with_catch: 8}
  river_within_km: [[1, 16], [5, 11], [10, 5]]
  activity: {swimming: 4, surfing: 7, diving: 10, diving_with_catch: 10, fishing: 12, spearfishing: 14}
  share_of_activity_hazard: 0.35
  regional: {species: 8, cap: 35}
  warning: {from_score: 50, share: 0.125, cap: 12}
  events: {whale_carcass: 18, fish_kill: 16, carcass: 16, prey: 9, seal: 8, turtle: 6}
  exposure: 12

baseline:
  incidents: {each: 1, cap: 20}
  per_index: 10
  visibility_under_m: [[1, 10], [3, 6], [5, 3]]

confidence:
  coverage: 0.4
  freshness: 0.3
  completeness: 0.3
  per_stale: 0.08
  per_missing: 0.06
  stale_under: 0.5
  sources:
    weather_observations: 0.15
    ocean_observations: 0.15
    biological_events: 0.15
    recent_interactions: 0.15
    vessel_activity: 0.10
    human_exposure_estimates: 0.10
    sighting_reports: 0.10
    reef_features: 0.05
    regional_risk_profiles: 0.05

quiet_day:
  rainfall_72h_mm: 0
  river_mouth_distance_km: 20
  sea_surface_temp_c: 22
  sst_anomaly_c: 0
  vessel_activity_index: 0.1
  human_exposure_index: 0.3

region_within_km: 1500
regions:
  Florida:
    centre: [27.7, -80.2]
    summer: {months: [5, 6, 7, 8, 9], factor: 1.08}
    attention: {months: [3, 4, 10], factor: 1.05}
    temperature: [24, 30, 4]
    species: [blacktip, spinner, bull, tiger]
    surveillance:
      - {points: 10, activities: [surfing, fishing]}
      - {points: 10, river_within_km: 5}
  Hawaii:
    centre: [21.3, -157.8]
    summer: {months: [5, 6, 7, 8, 9], factor: 1.05}
    attention: {months: [10], factor: 1.2}
    further: {months: [10], factor: 1.25}
    temperature: [24, 29, 4]
    species: [tiger, reef, galapagos]
    surveillance:
      - {points: 14, months: [10]}
  New South Wales:
    centre: [-33.9, 151.2]
    summer: {months: [12, 1, 2], factor: 1.18}
    attention: {months: [1, 2, 3], factor: 1.12}
    further: {months: [1, 2], factor: 1.18}
    species: [white, bull, tiger]
    surveillance:
      - {points: 18, river_within_km: 5}
  Western Australia:
    centre: [-31.95, 115.86]
    summer: {months: [12, 1, 2], factor: 1.16}
    attention: {months: [1, 2, 3], factor: 1.12}
    further: {months: [1, 2], factor: 1.18}
    temperature: [17, 23, 4]
    species: [white, tiger]
    activity:
      - {points: 20, on_reef: true, activities: [spearfishing]}
    surveillance:
      - {points: 10, on_reef: true}
      - {points: 8, on_reef: true, activities: [spearfishing, diving, diving_with_catch]}
  Queensland:
    centre: [-18.08, 146.45]
    summer: {months: [11, 12, 1, 2, 3], factor: 1.1}
    attention: {months: [5, 6, 7], factor: 1.08}
    species: [tiger, bull, reef, whaler]
    surveillance:
      - {points: 8, on_reef: true}
      - {points: 6, on_reef: true, activities: [spearfishing, diving, diving_with_catch]}
  California:
    centre: [35.4, -120.5]
    summer: {months: [6, 7, 8, 9], factor: 1.08}
    attention: {months: [8, 9, 10], factor: 1.1}
    species: [white]
  South Africa:
    centre: [-34.1, 18.5]
    summer: {months: [12, 1, 2], factor: 1.12}
    attention: {months: [12, 1, 2], factor: 1.08}
    species: [white, bronze whaler, bull, tiger]
  Red Sea:
    centre: [20.5, 38.5]
    summer: {months: [5, 6, 7, 8, 9], factor: 1.1}
    attention: {months: [6, 7, 8, 9, 10], factor: 1.12}
    temperature: [27, 100, 5]
    species: [oceanic whitetip, tiger, mako]
