# Built by replaylib, which replaces this file only while it has the SHA-256 ab170de156d968d3.
format_version: 1
name: Western Himalayan events from independent records
description: From Dartmouth, HMAGLOFDB, HiAVAL, India Flood Inventory, NASA landslides, gauges. Reports
  of a hazard at a site within 48 h are one event. landslide counts as runoff.
period: ['2010-01-01', '2023-09-03']
sites:
  Beas: [avalanche, flood]
  Chenab: [avalanche, flood]
  Jhelum: [avalanche, flood]
gaps:
- site: Beas
  hazard: avalanche
  period: ['2017-10-01', '2023-09-03']
- site: Beas
  hazard: flood
  period: ['2021-01-23', '2023-09-03']
- site: Chenab
  hazard: avalanche
  period: ['2017-10-01', '2023-09-03']
- site: Chenab
  hazard: flood
  period: ['2021-01-23', '2021-12-31']
- site: Chenab
  hazard: flood
  period: ['2022-12-31', '2022-12-31']
- site: Chenab
  hazard: flood
  period: ['2023-03-13', '2023-03-13']
- site: Chenab
  hazard: flood
  period: ['2023-03-27', '2023-03-27']
- site: Chenab
  hazard: flood
  period: ['2023-06-04', '2023-06-05']
- site: Chenab
  hazard: flood
  period: ['2023-06-23', '2023-06-23']
- site: Chenab
  hazard: flood
  period: ['2023-07-03', '2023-07-03']
- site: Chenab
  hazard: flood
  period: ['2023-07-06', '2023-07-06']
- site: Chenab
  hazard: flood
  period: ['2023-07-08', '2023-07-08']
- site: Chenab
  hazard: flood
  period: ['2023-07-27', '2023-07-27']
- site: Chenab
  hazard: flood
  period: ['2023-08-03', '2023-08-03']
- site: Jhelum
  hazard: avalanche
  period: ['2017-10-01', '2023-09-03']
- site: Jhelum
  hazard: flood
  period: ['2021-01-23', '2021-12-31']
- site: Jhelum
  hazard: flood
  period: ['2022-12-31', '2022-12-31']
- site: Jhelum
  hazard: flood
  period: ['2023-01-12', '2023-01-12']
- site: Jhelum
  hazard: flood
  period: ['2023-03-13', '2023-03-13']
- site: Jhelum
  hazard: flood
  period: ['2023-03-27', '2023-03-27']
- site: Jhelum
  hazard: flood
  period: ['2023-06-04', '2023-06-05']
- site: Jhelum
  hazard: flood
  period: ['2023-06-23', '2023-06-23']
- site: Jhelum
  hazard: flood
  period: ['2023-07-03', '2023-07-03']
- site: Jhelum
  hazard: flood
  period: ['2023-07-06', '2023-07-06']
- site: Jhelum
  hazard: flood
  period: ['2023-07-08', '2023-07-08']
- site: Jhelum
  hazard: flood
  period: ['2023-07-27', '2023-07-27']
- site: Jhelum
  hazard: flood
  period: ['2023-08-03', '2023-08-03']
events:
# Left out: 1 of the 2 independent sources needed.
- time: '2010-01-03'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['1384']
  lat: 33.0289
  lon: 74.9489
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-02-06'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['1475']
  lat: 33.1595
  lon: 75.8011
- time: '2010-02-08'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['1487', '1494', '1498', '1488']
    gauges: [above 2238 m3/s from 2010-02-10]
  last_report: '2010-02-10'
  lat: 34.0876
  lon: 74.0225
  magnitude: 3421.95
  magnitude_low: 2737.56
  magnitude_high: 4106.34
  severity: watch
  fatalities: 1
- time: '2010-02-09'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2010-0046]
    gauges: [above 2992 m3/s from 2010-02-09]
  lat: 32.95
  lon: 75.05
  magnitude: 3071.08
  magnitude_low: 2456.86
  magnitude_high: 3685.29
  severity: watch
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2010-02-26'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['1526']
  lat: 33.0097
  lon: 74.9402
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2010-05-19'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2010-05-19]
  last_report: '2010-05-20'
  lat: 33.8
  lon: 75.0
  magnitude: 2824.46
  magnitude_low: 2259.57
  magnitude_high: 3389.35
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2010-05-25'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['1901']
  lat: 34.09
  lon: 74.0256
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-06-05'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['1946']
  lat: 34.0901
  lon: 74.0256
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-07-07'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2046', '2048']
  lat: 32.3733
  lon: 77.2498
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-07-11'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2056']
  lat: 32.304
  lon: 77.2106
  fatalities: 0
- time: '2010-07-21'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2010-0047]
    NASA landslides: ['2118']
    gauges: [above 2992 m3/s from 2010-07-23]
  last_report: '2010-07-23'
  lat: 32.95
  lon: 75.05
  magnitude: 3650.49
  magnitude_low: 2920.39
  magnitude_high: 4380.59
  severity: watch
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-07-21'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2010-0047]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-07-25'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2135']
  lat: 32.2067
  lon: 76.3641
  fatalities: 0
- time: '2010-07-27'
  site: Chenab
  hazard: flood
  sources: [Dartmouth, gauges]
  source_ids:
    Dartmouth: ['3696']
    gauges: [above 2992 m3/s from 2010-07-27]
  last_report: '2010-08-14'
  lat: 32.95
  lon: 75.05
  magnitude: 6106.52
  magnitude_low: 4885.22
  magnitude_high: 7327.83
  severity: warning
- time: '2010-07-27'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth, India Flood Inventory, NASA landslides, gauges]
  source_ids:
    Dartmouth: ['3696']
    India Flood Inventory: [UEI-IMD-FL-2010-0048]
    NASA landslides: ['2168']
    gauges: [above 2238 m3/s from 2010-07-29]
  last_report: '2010-08-16'
  lat: 33.8
  lon: 75.0
  magnitude: 7565.72
  magnitude_low: 6052.57
  magnitude_high: 9078.86
  severity: warning
  fatalities: 5
# Left out: 1 of the 2 independent sources needed.
- time: '2010-07-30'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2010-0048]
  lat: 32.95
  lon: 75.05
  fatalities: 5
# Left out: 1 of the 2 independent sources needed.
- time: '2010-08-06'
  site: Beas
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['3700']
  lat: 32.0
  lon: 77.2
- time: '2010-08-06'
  site: Chenab
  hazard: flood
  sources: [Dartmouth, NASA landslides]
  source_ids:
    Dartmouth: ['3700']
    NASA landslides: ['2215']
  lat: 32.95
  lon: 75.05
  fatalities: 0
- time: '2010-08-06'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth, India Flood Inventory]
  source_ids:
    Dartmouth: ['3700']
    India Flood Inventory: [UEI-IMD-FL-2010-0050, UEI-IMD-FL-2010-0051]
  last_report: '2010-08-10'
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-08-09'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2226']
  lat: 33.334
  lon: 75.7627
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2010-08-11'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2234']
  lat: 31.958
  lon: 77.1104
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-08-19'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2010-08-19]
  last_report: '2010-08-26'
  lat: 32.95
  lon: 75.05
  magnitude: 3356.25
  magnitude_low: 2685.0
  magnitude_high: 4027.5
  severity: watch
- time: '2010-09-05'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2010-0041]
    NASA landslides: ['2397']
  last_report: '2010-09-06'
  lat: 32.0
  lon: 77.2
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-09-12'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2010-0043]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2010-09-13'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2427']
  lat: 32.3109
  lon: 77.2195
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-09-16'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2010-0044]
  lat: 32.0
  lon: 77.2
  fatalities: 5
# Left out: it is in doubt.
- time: '2010-09-19'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2460']
  lat: 31.9843
  lon: 77.1889
  fatalities: 0
  doubt: it is not placed within 25 km
# Left out: 1 of the 2 independent sources needed.
- time: '2010-09-20'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2480']
  lat: 31.944
  lon: 77.1179
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-09-23'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2492', '2502']
  last_report: '2010-09-25'
  lat: 33.2714
  lon: 75.1771
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-10-12'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2594']
  lat: 33.1847
  lon: 75.8062
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2010-10-21'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2645']
  lat: 34.0887
  lon: 74.0227
  fatalities: 3
# Left out: 1 of the 2 independent sources needed.
- time: '2010-10-22'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['2648']
  lat: 33.0107
  lon: 74.9397
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2011-02-06'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3092', '3093', '3099']
  last_report: '2011-02-07'
  lat: 34.0966
  lon: 73.4995
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2011-02-07'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3097']
  lat: 33.3541
  lon: 75.1724
# Left out: 1 of the 2 independent sources needed.
- time: '2011-02-13'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3114', '3115', '3116', '3117']
  lat: 33.1804
  lon: 75.8101
  fatalities: 0
- time: '2011-02-13'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0027]
    NASA landslides: ['3113']
  last_report: '2011-02-14'
  lat: 33.577
  lon: 74.1872
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2011-02-16'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3127', '3128']
  lat: 33.3308
  lon: 75.1774
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2011-02-24'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3143']
  lat: 33.3307
  lon: 75.1772
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2011-02-25'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3146']
  lat: 32.2338
  lon: 77.1784
  fatalities: 0
# Left out: it is in doubt.
- time: '2011-03-01'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3159']
  lat: 33.2477
  lon: 75.1919
  fatalities: 0
  doubt: it is not placed within 25 km
# Left out: 1 of the 2 independent sources needed.
- time: '2011-03-03'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3171']
  lat: 33.2257
  lon: 75.6695
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2011-03-05'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3174']
  lat: 32.0996
  lon: 77.1586
  fatalities: 0
- time: '2011-03-19'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0028]
    NASA landslides: ['3250', '3251', '3252']
  last_report: '2011-03-20'
  lat: 33.3308
  lon: 75.1773
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2011-03-20'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0028]
  lat: 33.8
  lon: 75.0
- time: '2011-04-06'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0029]
    NASA landslides: ['3342']
  lat: 33.8
  lon: 75.0
  fatalities: 0
- time: '2011-04-17'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0030]
    NASA landslides: ['3373', '3375', '3376']
  last_report: '2011-04-18'
  lat: 33.3645
  lon: 75.1999
  fatalities: 5
- time: '2011-04-17'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['3374', '3380', '3385']
    gauges: [above 2238 m3/s from 2011-04-18]
  last_report: '2011-04-21'
  lat: 34.1802
  lon: 74.2718
  magnitude: 2646.63
  magnitude_low: 2117.31
  magnitude_high: 3175.96
  severity: watch
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2011-05-21'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2011-05-21]
  lat: 33.8
  lon: 75.0
  magnitude: 2278.94
  magnitude_low: 1823.15
  magnitude_high: 2734.73
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2011-05-28'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0018]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2011-06-08'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3579', '3581']
  last_report: '2011-06-09'
  lat: 33.1289
  lon: 75.4325
  fatalities: 4
# Left out: 1 of the 2 independent sources needed.
- time: '2011-06-14'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3611']
  lat: 32.3709
  lon: 77.2466
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2011-06-29'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3667']
  lat: 32.2282
  lon: 77.1898
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2011-06-29'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3666']
  lat: 32.4318
  lon: 77.2147
  fatalities: 0
# Left out: it is in doubt.
- time: '2011-07-08'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3747']
  lat: 32.3237
  lon: 77.1935
  fatalities: 0
  doubt: it is not placed within 25 km
- time: '2011-07-09'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0021]
    NASA landslides: ['3756']
  last_report: '2011-07-10'
  lat: 32.0
  lon: 77.2
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2011-07-15'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3777']
  lat: 32.3491
  lon: 77.2181
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2011-07-20'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0022]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2011-07-25'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3839']
  lat: 32.1896
  lon: 77.187
  fatalities: 0
- time: '2011-08-06'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0023]
    NASA landslides: ['3884', '3890', '3889']
  last_report: '2011-08-07'
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2011-08-07'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3892']
  lat: 33.0271
  lon: 75.0018
  fatalities: 0
# Left out: it is in doubt.
- time: '2011-08-07'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['3891']
  lat: 33.4406
  lon: 75.1996
  fatalities: 0
  doubt: it is not placed within 25 km
- time: '2011-08-11'
  site: Chenab
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['3908', '3907']
    gauges: [above 2992 m3/s from 2011-08-13]
  last_report: '2011-08-13'
  lat: 32.737
  lon: 74.876
  magnitude: 3896.93
  magnitude_low: 3117.55
  magnitude_high: 4676.32
  severity: watch
  fatalities: 1
- time: '2011-08-12'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0024]
    NASA landslides: ['3917']
  last_report: '2011-08-13'
  lat: 32.0
  lon: 77.2
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2011-09-12'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2011-0026]
  lat: 32.0
  lon: 77.2
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2011-09-17'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2011-09-17]
  lat: 32.95
  lon: 75.05
  magnitude: 3417.36
  magnitude_low: 2733.89
  magnitude_high: 4100.83
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2011-09-17'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2011-09-17]
  lat: 33.8
  lon: 75.0
  magnitude: 2990.31
  magnitude_low: 2392.25
  magnitude_high: 3588.38
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2012-01-12'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4139', '4140']
  last_report: '2012-01-13'
  lat: 33.2407
  lon: 75.2373
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2012-02-04'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4183']
  lat: 33.2424
  lon: 75.2381
  fatalities: 0
- time: '2012-02-18'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2012-0037]
    NASA landslides: ['4210']
  last_report: '2012-02-19'
  lat: 32.95
  lon: 75.05
  fatalities: 6
# Left out: 1 of the 2 independent sources needed.
- time: '2012-02-22'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4218']
  lat: 33.241
  lon: 75.234
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2012-02-22'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2012-0038]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2012-03-19'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4277']
  lat: 34.6507
  lon: 74.7362
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2012-04-16'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4325']
  lat: 33.1467
  lon: 75.5488
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2012-04-24'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4335']
  lat: 33.2413
  lon: 75.2381
# Left out: 1 of the 2 independent sources needed.
- time: '2012-05-22'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2012-0039]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2012-08-03'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2012-0034]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2012-08-04'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2012-08-04]
  last_report: '2012-08-05'
  lat: 32.95
  lon: 75.05
  magnitude: 4109.96
  magnitude_low: 3287.97
  magnitude_high: 4931.95
  severity: watch
- time: '2012-08-18'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2012-0035, UEI-IMD-FL-2012-0036]
    NASA landslides: ['4498']
  last_report: '2012-08-20'
  lat: 32.0
  lon: 77.2
  fatalities: 6
- time: '2012-08-20'
  site: Chenab
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['4501', '4507']
    gauges: [above 2992 m3/s from 2012-08-23]
  last_report: '2012-08-23'
  lat: 33.0829
  lon: 74.8333
  magnitude: 3590.77
  magnitude_low: 2872.62
  magnitude_high: 4308.93
  severity: watch
  fatalities: 1
- time: '2012-08-21'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth, NASA landslides]
  source_ids:
    Dartmouth: ['3974']
    NASA landslides: ['4504', '4509']
  last_report: '2012-08-23'
  lat: 34.6113
  lon: 74.9499
  fatalities: 7
# Left out: 1 of the 2 independent sources needed.
- time: '2012-08-24'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4513', '4514']
  lat: 32.1002
  lon: 76.2699
# Left out: 1 of the 2 independent sources needed.
- time: '2012-08-29'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4523']
  lat: 33.775
  lon: 74.0934
# Left out: it is in doubt.
- time: '2012-09-15'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4555']
  lat: 32.9295
  lon: 75.1432
  doubt: it is not placed within 25 km
# Left out: 1 of the 2 independent sources needed.
- time: '2012-09-16'
  site: Beas
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['3983']
  lat: 32.0
  lon: 77.2
# Left out: it is in doubt.
- time: '2012-09-17'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4559']
  lat: 33.9639
  lon: 74.9597
  doubt: it is not placed within 25 km
# Left out: 1 of the 2 independent sources needed.
- time: '2012-09-19'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2012-09-19]
  lat: 33.8
  lon: 75.0
  magnitude: 2771.88
  magnitude_low: 2217.5
  magnitude_high: 3326.25
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2012-11-30'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4642']
  lat: 33.908
  lon: 73.9339
  fatalities: 15
# Left out: 1 of the 2 independent sources needed.
- time: '2012-12-11'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4658']
  lat: 32.9522
  lon: 75.1533
# Left out: it is in doubt.
- time: '2013-02-22'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['4764']
  lat: 33.4372
  lon: 75.2027
  doubt: it is not placed within 25 km
- time: '2013-05-26'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0040, UEI-IMD-FL-2013-0041]
    gauges: [above 2238 m3/s from 2013-05-28]
  last_report: '2013-05-29'
  lat: 33.8
  lon: 75.0
  magnitude: 2451.56
  magnitude_low: 1961.25
  magnitude_high: 2941.87
  severity: watch
  fatalities: 1
- time: '2013-06-12'
  site: Beas
  hazard: flood
  sources: [Dartmouth, NASA landslides]
  source_ids:
    Dartmouth: ['4065']
    NASA landslides: ['4916']
  lat: 32.0
  lon: 77.2
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2013-06-12'
  site: Chenab
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['4065']
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2013-06-12'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['4065']
  lat: 33.8
  lon: 75.0
# Left out: it is in doubt.
- time: '2013-07-05'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5036']
  lat: 33.0852
  lon: 74.8799
  fatalities: 1
  doubt: it is not placed within 25 km
- time: '2013-07-06'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0033]
    NASA landslides: ['5043', '5047', '5052', '5053', '5054', '5050', '5051']
  last_report: '2013-07-07'
  lat: 32.0
  lon: 77.2
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2013-07-08'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5062']
  lat: 33.3118
  lon: 75.7525
  fatalities: 2
- time: '2013-07-14'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0034]
    NASA landslides: ['5100', '5098']
  last_report: '2013-07-16'
  lat: 31.673
  lon: 76.5338
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2013-07-20'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0042]
  lat: 32.95
  lon: 75.05
  fatalities: 4
# Left out: 1 of the 2 independent sources needed.
- time: '2013-07-24'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0035]
  lat: 32.0
  lon: 77.2
- time: '2013-07-29'
  site: Chenab
  hazard: flood
  sources: [Dartmouth, NASA landslides, gauges]
  source_ids:
    Dartmouth: ['4078']
    NASA landslides: ['5233', '5234']
    gauges: [above 2992 m3/s from 2013-07-30]
  last_report: '2013-08-02'
  lat: 32.9918
  lon: 75.1945
  magnitude: 3371.2
  magnitude_low: 2696.96
  magnitude_high: 4045.44
  severity: watch
- time: '2013-07-30'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth, India Flood Inventory]
  source_ids:
    Dartmouth: ['4078']
    India Flood Inventory: [UEI-IMD-FL-2013-0043]
  last_report: '2013-08-01'
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2013-08-02'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0036]
  lat: 32.0
  lon: 77.2
  fatalities: 5
# Left out: it is in doubt.
- time: '2013-08-06'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5287']
  lat: 32.8363
  lon: 75.1489
  fatalities: 0
  doubt: it is not placed within 25 km
# Left out: 1 of the 2 independent sources needed.
- time: '2013-08-07'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5290']
  lat: 32.2322
  lon: 76.3037
  fatalities: 0
- time: '2013-08-07'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0045]
    NASA landslides: ['5293']
  last_report: '2013-08-09'
  lat: 32.9913
  lon: 75.1915
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2013-08-13'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0037]
  lat: 32.0
  lon: 77.2
  fatalities: 2
- time: '2013-08-14'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0046]
    NASA landslides: ['5329', '5330', '5331', '5334', '5328']
    gauges: [above 2992 m3/s from 2013-08-14]
  last_report: '2013-08-17'
  lat: 32.95
  lon: 75.05
  magnitude: 6905.37
  magnitude_low: 5524.3
  magnitude_high: 8286.44
  severity: warning
  fatalities: 12
- time: '2013-08-14'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory, NASA landslides, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0046]
    NASA landslides: ['5327', '5332', '5333']
    gauges: [above 2238 m3/s from 2013-08-14]
  last_report: '2013-08-15'
  lat: 33.8
  lon: 75.0
  magnitude: 3093.39
  magnitude_low: 2474.71
  magnitude_high: 3712.06
  severity: warning
  fatalities: 12
- time: '2013-08-19'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory, NASA landslides, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0047]
    NASA landslides: ['5377']
    gauges: [above 2238 m3/s from 2013-08-20]
  last_report: '2013-08-20'
  lat: 33.8
  lon: 75.0
  magnitude: 2512.01
  magnitude_low: 2009.61
  magnitude_high: 3014.42
  severity: watch
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2013-09-13'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0049]
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2013-09-15'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2013-0039]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2013-10-11'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5598']
  lat: 32.3665
  lon: 77.0857
  fatalities: 3
# Left out: 1 of the 2 independent sources needed.
- time: '2014-01-22'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0020]
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2014-02-12'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5864']
  lat: 31.8246
  lon: 77.4702
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2014-02-23'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5897']
  lat: 33.2359
  lon: 75.244
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2014-03-10'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5940']
  lat: 33.2359
  lon: 75.2439
  fatalities: 0
- time: '2014-03-11'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['5943']
    gauges: [above 2238 m3/s from 2014-03-12]
  last_report: '2014-03-12'
  lat: 34.0823
  lon: 74.056
  magnitude: 2929.38
  magnitude_low: 2343.5
  magnitude_high: 3515.25
  severity: watch
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2014-03-20'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5970']
  lat: 33.2355
  lon: 75.2449
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2014-03-26'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2014-03-26]
  lat: 33.8
  lon: 75.0
  magnitude: 2527.45
  magnitude_low: 2021.96
  magnitude_high: 3032.94
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2014-04-15'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['5994']
  lat: 34.209
  lon: 74.3524
  fatalities: 1
- time: '2014-05-12'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['6022']
    gauges: [above 2238 m3/s from 2014-05-13]
  last_report: '2014-05-14'
  lat: 34.0893
  lon: 74.0241
  magnitude: 2491.85
  magnitude_low: 1993.48
  magnitude_high: 2990.22
  severity: watch
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2014-05-14'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6024']
  lat: 33.2394
  lon: 75.2405
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2014-07-15'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0016]
  lat: 32.0
  lon: 77.2
  fatalities: 1
- time: '2014-07-22'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0021]
    NASA landslides: ['6174']
  last_report: '2014-07-24'
  lat: 33.2395
  lon: 75.2406
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2014-07-23'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0017]
  lat: 32.0
  lon: 77.2
  fatalities: 3
# Left out: 1 of the 2 independent sources needed.
- time: '2014-07-31'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0022]
  lat: 33.8
  lon: 75.0
- time: '2014-08-06'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0018]
    NASA landslides: ['7367']
  last_report: '2014-08-08'
  lat: 32.0
  lon: 77.2
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2014-08-13'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0019]
  lat: 32.0
  lon: 77.2
  fatalities: 9
# Left out: 1 of the 2 independent sources needed.
- time: '2014-08-16'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6197']
  lat: 33.0272
  lon: 74.9465
  fatalities: 0
# Left out: it is in doubt.
- time: '2014-08-17'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6530', '6531']
  lat: 34.5382
  lon: 74.2493
  fatalities: 3
  doubt: it is not placed within 25 km
# Left out: 1 of the 2 independent sources needed.
- time: '2014-09-01'
  site: Beas
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['4179']
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed; the report of another is in doubt.
- time: '2014-09-01'
  site: Chenab
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['4179']
    NASA landslides: ['6371']
  last_report: '2014-09-03'
  lat: 32.95
  lon: 75.05
- time: '2014-09-01'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth, NASA landslides, gauges]
  source_ids:
    Dartmouth: ['4179']
    NASA landslides: ['6364', '6370', '6361']
    gauges: [above 2238 m3/s from 2014-09-04]
  last_report: '2014-09-15'
  lat: 33.8
  lon: 75.0
  magnitude: 11700.8
  magnitude_low: 9360.66
  magnitude_high: 14041.0
  severity: warning
  fatalities: 3
- time: '2014-09-04'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0023]
    NASA landslides: ['6369', '6358', '6225', '6359']
    gauges: [above 2992 m3/s from 2014-09-04]
  last_report: '2014-09-08'
  lat: 33.0086
  lon: 74.9426
  magnitude: 15938.1
  magnitude_low: 12750.5
  magnitude_high: 19125.7
  severity: warning
  fatalities: 200
# Left out: 1 of the 2 independent sources needed.
- time: '2014-09-08'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0023]
  lat: 33.8
  lon: 75.0
  fatalities: 200
# Left out: 1 of the 2 independent sources needed.
- time: '2014-09-09'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6337']
  lat: 31.7766
  lon: 76.9832
  fatalities: 0
# Left out: it is in doubt.
- time: '2014-09-11'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6338']
  lat: 33.2611
  lon: 75.2138
  fatalities: 0
  doubt: it is not placed within 25 km
# Left out: 1 of the 2 independent sources needed.
- time: '2014-10-26'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6299']
  lat: 33.1206
  lon: 75.3142
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2014-11-06'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6374', '6356']
  last_report: '2014-11-07'
  lat: 33.1261
  lon: 75.4481
  fatalities: 0
# Left out: it is in doubt.
- time: '2014-11-09'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2014-0024]
  lat: 33.8
  lon: 75.0
  doubt: day and month may be swapped
# Left out: 1 of the 2 independent sources needed.
- time: '2015-02-05'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6840']
  lat: 33.7453
  lon: 74.1794
  fatalities: 0
# Left out: it is in doubt.
- time: '2015-02-26'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6804']
  lat: 33.3376
  lon: 75.1922
  fatalities: 2
  doubt: it is not placed within 25 km
# Left out: 1 of the 2 independent sources needed.
- time: '2015-03-02'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6842']
  lat: 33.3296
  lon: 75.203
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-03-05'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6841']
  lat: 33.1213
  lon: 75.2449
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-03-05'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6827']
  lat: 34.2092
  lon: 74.321
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-03-15'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6908', '6873']
  lat: 33.0977
  lon: 75.5787
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-03-15'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6867', '6871', '6872', '6889', '6890', '6891']
  lat: 33.8911
  lon: 74.9781
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2015-03-20'
  site: Beas
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['4239']
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed; the report of another is in doubt.
- time: '2015-03-20'
  site: Chenab
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['4239']
    NASA landslides: ['6907', '6874']
  last_report: '2015-03-22'
  lat: 32.95
  lon: 75.05
- time: '2015-03-20'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth, India Flood Inventory, NASA landslides]
  source_ids:
    Dartmouth: ['4239']
    India Flood Inventory: [UEI-IMD-FL-2015-0025]
    NASA landslides: ['6931', '6932']
  last_report: '2015-03-23'
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: it is in doubt.
- time: '2015-03-28'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6925']
  lat: 33.0186
  lon: 75.2405
  fatalities: 0
  doubt: it is not placed within 25 km
# Left out: it is in doubt.
- time: '2015-03-28'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['6924']
  lat: 33.9548
  lon: 74.7943
  fatalities: 0
  doubt: it is not placed within 25 km
# Left out: 1 of the 2 independent sources needed.
- time: '2015-03-30'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2015-03-30]
  lat: 32.95
  lon: 75.05
  magnitude: 4204.49
  magnitude_low: 3363.59
  magnitude_high: 5045.39
  severity: watch
- time: '2015-03-30'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory, NASA landslides, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0026]
    NASA landslides: ['10990', '6933', '6934', '7171']
    gauges: [above 2238 m3/s from 2015-03-30]
  last_report: '2015-04-06'
  lat: 33.8
  lon: 75.0
  magnitude: 3702.74
  magnitude_low: 2962.19
  magnitude_high: 4443.29
  severity: warning
  fatalities: 16
# Left out: 1 of the 2 independent sources needed.
- time: '2015-04-02'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['7176', '7174', '7177', '7178', '7175', '7168']
  last_report: '2015-04-07'
  lat: 34.1587
  lon: 74.4725
  fatalities: 4
- time: '2015-04-03'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0027]
    NASA landslides: ['7172', '7185']
  last_report: '2015-04-04'
  lat: 33.1445
  lon: 75.5469
  fatalities: 24
# Left out: 1 of the 2 independent sources needed.
- time: '2015-04-14'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['7148']
  lat: 34.1577
  lon: 73.8257
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-04-17'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2015-04-17]
  lat: 33.8
  lon: 75.0
  magnitude: 2321.19
  magnitude_low: 1856.95
  magnitude_high: 2785.43
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2015-04-21'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2015-04-21]
  last_report: '2015-04-23'
  lat: 33.8
  lon: 75.0
  magnitude: 2450.54
  magnitude_low: 1960.43
  magnitude_high: 2940.65
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2015-04-28'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2015-04-28]
  last_report: '2015-05-01'
  lat: 33.8
  lon: 75.0
  magnitude: 2715.28
  magnitude_low: 2172.22
  magnitude_high: 3258.33
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2015-05-13'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2015-05-13]
  last_report: '2015-05-20'
  lat: 33.8
  lon: 75.0
  magnitude: 2500.44
  magnitude_low: 2000.35
  magnitude_high: 3000.52
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2015-06-25'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['7011']
  lat: 34.141
  lon: 74.6568
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-07-06'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0028]
  lat: 33.8
  lon: 75.0
  fatalities: 1
- time: '2015-07-09'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory, NASA landslides, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0029]
    NASA landslides: ['7157']
    gauges: [above 2238 m3/s from 2015-07-11]
  last_report: '2015-07-11'
  lat: 33.8
  lon: 75.0
  magnitude: 2626.16
  magnitude_low: 2100.93
  magnitude_high: 3151.4
  severity: warning
  fatalities: 13
# Left out: 1 of the 2 independent sources needed.
- time: '2015-07-10'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0020]
  lat: 32.0
  lon: 77.2
- time: '2015-07-10'
  site: Chenab
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['7158', '7195', '7196']
    gauges: [above 2992 m3/s from 2015-07-10]
  last_report: '2015-07-27'
  lat: 32.95
  lon: 75.05
  magnitude: 4124.49
  magnitude_low: 3299.6
  magnitude_high: 4949.39
  severity: watch
  fatalities: 1
- time: '2015-07-15'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth, gauges]
  source_ids:
    Dartmouth: ['4272']
    gauges: [above 2238 m3/s from 2015-07-17]
  last_report: '2015-07-29'
  lat: 33.8
  lon: 75.0
  magnitude: 2909.08
  magnitude_low: 2327.26
  magnitude_high: 3490.89
  severity: watch
- time: '2015-07-16'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0021]
    NASA landslides: ['7226']
  last_report: '2015-07-18'
  lat: 32.0
  lon: 77.2
  fatalities: 3
- time: '2015-07-24'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0030, UEI-IMD-FL-2015-0031]
    NASA landslides: ['7284']
  last_report: '2015-07-27'
  lat: 32.95
  lon: 75.05
  fatalities: 4
# Left out: 1 of the 2 independent sources needed.
- time: '2015-07-25'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0031]
  lat: 33.8
  lon: 75.0
  fatalities: 4
# Left out: 1 of the 2 independent sources needed.
- time: '2015-07-26'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['7288', '7289']
  lat: 31.9563
  lon: 77.1135
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-07-31'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['7366']
  lat: 32.2241
  lon: 76.3374
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-07-31'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2015-07-31]
  lat: 32.95
  lon: 75.05
  magnitude: 3137.51
  magnitude_low: 2510.01
  magnitude_high: 3765.01
  severity: watch
# Left out: it is in doubt.
- time: '2015-08-06'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['7598']
  lat: 33.1078
  lon: 74.7756
  fatalities: 0
  doubt: it is not placed within 25 km
- time: '2015-08-08'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0023]
    NASA landslides: ['7614', '7628', '7678', '7676', '7685']
  last_report: '2015-08-13'
  lat: 32.0
  lon: 77.2
  fatalities: 6
# Left out: 1 of the 2 independent sources needed.
- time: '2015-08-08'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['7613']
  lat: 32.9961
  lon: 75.1994
  fatalities: 0
- time: '2015-08-18'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0024]
    NASA landslides: ['7329']
  last_report: '2015-08-19'
  lat: 32.0275
  lon: 77.3446
  fatalities: 10
# Left out: 1 of the 2 independent sources needed.
- time: '2015-08-20'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['7746']
  lat: 32.6173
  lon: 75.264
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-09-03'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['7940']
  lat: 33.6794
  lon: 74.2525
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2015-09-23'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2015-09-23]
  lat: 32.95
  lon: 75.05
  magnitude: 5118.25
  magnitude_low: 4094.6
  magnitude_high: 6141.9
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2015-09-23'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2015-0032]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-10-25'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['8866']
  lat: 33.3041
  lon: 75.1982
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2015-12-07'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['9037']
  lat: 31.6817
  lon: 77.1209
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2016-03-17'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['9677', '9678']
  lat: 33.1381
  lon: 75.5107
# Left out: 1 of the 2 independent sources needed; the report of another is in doubt.
- time: '2016-03-20'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    NASA landslides: ['9433']
    gauges: [above 2238 m3/s from 2016-03-20]
  lat: 33.8
  lon: 75.0
  magnitude: 3383.53
  magnitude_low: 2706.82
  magnitude_high: 4060.23
  severity: watch
# Left out: it is in doubt.
- time: '2016-03-26'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['9426']
  lat: 33.0497
  lon: 75.2905
  fatalities: 5
  doubt: it is not placed within 25 km
- time: '2016-04-04'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['9380']
    gauges: [above 2238 m3/s from 2016-04-04]
  last_report: '2016-04-06'
  lat: 34.4002
  lon: 74.2798
  magnitude: 2590.26
  magnitude_low: 2072.21
  magnitude_high: 3108.31
  severity: watch
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2016-05-12'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0049]
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2016-06-07'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0050]
  lat: 33.8
  lon: 75.0
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2016-06-15'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0040]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2016-06-21'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['8744']
  lat: 32.99
  lon: 75.1892
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2016-07-03'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0041]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2016-07-23'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0043]
  lat: 32.0
  lon: 77.2
  fatalities: 2
- time: '2016-07-27'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0051]
    gauges: [above 2992 m3/s from 2016-07-28]
  last_report: '2016-07-28'
  lat: 32.95
  lon: 75.05
  magnitude: 4074.17
  magnitude_low: 3259.34
  magnitude_high: 4889.01
  severity: watch
  fatalities: 3
- time: '2016-07-31'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0044]
    NASA landslides: ['9264']
  last_report: '2016-08-01'
  lat: 31.6865
  lon: 77.1043
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2016-08-05'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0045]
  lat: 32.0
  lon: 77.2
  fatalities: 1
- time: '2016-08-05'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0052, UEI-IMD-FL-2016-0053]
    NASA landslides: ['9447', '9465', '9468', '9474', '9475', '9476', '9477']
    gauges: [above 2992 m3/s from 2016-08-08]
  last_report: '2016-08-08'
  lat: 32.95
  lon: 75.05
  magnitude: 4116.71
  magnitude_low: 3293.37
  magnitude_high: 4940.05
  severity: watch
  fatalities: 5
# Left out: 1 of the 2 independent sources needed.
- time: '2016-08-06'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0053]
  lat: 33.8
  lon: 75.0
  fatalities: 2
- time: '2016-08-09'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0046]
    NASA landslides: ['9852']
  last_report: '2016-08-10'
  lat: 31.7078
  lon: 76.9328
  fatalities: 1
- time: '2016-08-24'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0054]
    NASA landslides: ['9895']
  lat: 32.95
  lon: 75.05
  fatalities: 3
# Left out: 1 of the 2 independent sources needed.
- time: '2016-08-25'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2016-0048]
  lat: 32.0
  lon: 77.2
  fatalities: 5
# Left out: 1 of the 2 independent sources needed.
- time: '2016-09-02'
  site: Beas
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['9953']
  lat: 31.9565
  lon: 77.1097
  fatalities: 4
# Left out: 1 of the 2 independent sources needed.
- time: '2016-12-26'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10821']
  lat: 33.4354
  lon: 75.1907
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2017-01-06'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10832', '10835']
  lat: 33.242
  lon: 75.2277
  fatalities: 0
- time: '2017-01-25'
  site: Jhelum
  hazard: avalanche
  sources: [HiAVAL, NASA landslides]
  source_ids:
    HiAVAL: [record 270]
    NASA landslides: ['10939', '10940']
  lat: 34.634
  lon: 74.7733
  fatalities: 24
# Left out: 1 of the 2 independent sources needed.
- time: '2017-01-26'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10829', '10831']
  lat: 33.2479
  lon: 75.214
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-02-02'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10825', '10828', '10836', '10830']
  last_report: '2017-02-05'
  lat: 33.2217
  lon: 75.2693
  fatalities: 0
# Left out: it is in doubt.
- time: '2017-02-08'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0038]
  lat: 33.8
  lon: 75.0
  doubt: day and month may be swapped
# Left out: 1 of the 2 independent sources needed.
- time: '2017-02-18'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10823']
  lat: 33.4957
  lon: 75.1813
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-02-19'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10826']
  lat: 33.3369
  lon: 75.1917
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-02-23'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10846', '10843', '10840', '10827', '10833']
  last_report: '2017-02-28'
  lat: 33.3825
  lon: 75.7229
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-02-23'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10944']
  lat: 34.0776
  lon: 74.5808
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-03-06'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10824']
  lat: 33.3374
  lon: 75.1921
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-03-10'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10834']
  lat: 33.3706
  lon: 75.1939
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-03-19'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10842']
  lat: 33.2201
  lon: 75.7964
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-03-25'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10845']
  lat: 33.4031
  lon: 75.6806
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2017-03-30'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10841']
  lat: 33.1803
  lon: 75.8079
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-04-02'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10844']
  lat: 33.1532
  lon: 75.6783
  fatalities: 3
- time: '2017-04-07'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['10938', '10942']
    gauges: [above 2238 m3/s from 2017-04-07]
  last_report: '2017-04-08'
  lat: 34.4039
  lon: 74.2615
  magnitude: 4513.91
  magnitude_low: 3611.13
  magnitude_high: 5416.69
  severity: warning
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-04-08'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10848', '10851', '10852', '10820']
  lat: 33.1217
  lon: 75.4086
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-04-12'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10819']
  lat: 32.9913
  lon: 75.1943
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2017-04-15'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10838', '10847', '10850', '10822']
  last_report: '2017-04-17'
  lat: 33.176
  lon: 75.8109
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-04-18'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10937']
  lat: 34.5892
  lon: 74.2464
  fatalities: 0
- time: '2017-04-22'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0033]
    NASA landslides: ['10837', '10853', '10839']
  last_report: '2017-04-25'
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2017-04-22'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2017-04-22]
  last_report: '2017-04-24'
  lat: 33.8
  lon: 75.0
  magnitude: 2917.06
  magnitude_low: 2333.65
  magnitude_high: 3500.47
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2017-05-05'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10818', '10854']
  lat: 33.3222
  lon: 75.1928
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-06-06'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0022]
  lat: 32.0
  lon: 77.2
  fatalities: 8
# Left out: 1 of the 2 independent sources needed.
- time: '2017-06-21'
  site: Chenab
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['9826', '9836']
  lat: 33.0174
  lon: 74.9383
  fatalities: 0
- time: '2017-06-21'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth, India Flood Inventory, NASA landslides]
  source_ids:
    Dartmouth: ['4489']
    India Flood Inventory: [UEI-IMD-FL-2017-0034]
    NASA landslides: ['9830', '10941']
  last_report: '2017-06-25'
  lat: 33.8
  lon: 75.0
  fatalities: 0
- time: '2017-06-25'
  site: Chenab
  hazard: flood
  sources: [Dartmouth, India Flood Inventory, NASA landslides, gauges]
  source_ids:
    Dartmouth: ['4489']
    India Flood Inventory: [UEI-IMD-FL-2017-0024]
    NASA landslides: ['10025', '9899', '9886', '9897']
    gauges: [above 2992 m3/s from 2017-07-01]
  last_report: '2017-07-01'
  lat: 32.95
  lon: 75.05
  magnitude: 4045.52
  magnitude_low: 3236.41
  magnitude_high: 4854.62
  severity: watch
  fatalities: 1
- time: '2017-06-27'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory, NASA landslides]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0024]
    NASA landslides: ['9840']
  lat: 32.0
  lon: 77.2
  fatalities: 0
- time: '2017-07-12'
  site: Chenab
  hazard: flood
  sources: [NASA landslides, gauges]
  source_ids:
    NASA landslides: ['10849']
    gauges: [above 2992 m3/s from 2017-07-13]
  last_report: '2017-07-14'
  lat: 33.144
  lon: 75.5456
  magnitude: 3820.0
  magnitude_low: 3056.0
  magnitude_high: 4584.0
  severity: watch
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2017-07-13'
  site: Jhelum
  hazard: flood
  sources: [NASA landslides]
  source_ids:
    NASA landslides: ['10943']
  lat: 34.0683
  lon: 74.6336
  fatalities: 0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-07-16'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0026]
  lat: 32.0
  lon: 77.2
  fatalities: 3
- time: '2017-07-17'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0035, UEI-IMD-FL-2017-0037]
    gauges: [above 2992 m3/s from 2017-07-18]
  last_report: '2017-07-20'
  lat: 32.95
  lon: 75.05
  magnitude: 3956.89
  magnitude_low: 3165.51
  magnitude_high: 4748.26
  severity: watch
  fatalities: 8
# Left out: 1 of the 2 independent sources needed.
- time: '2017-07-18'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0036]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2017-07-31'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2017-07-31]
  last_report: '2017-08-03'
  lat: 32.95
  lon: 75.05
  magnitude: 4101.98
  magnitude_low: 3281.59
  magnitude_high: 4922.38
  severity: watch
# Left out: it is in doubt.
- time: '2017-08-08'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0030]
  lat: 32.0
  lon: 77.2
  doubt: its dates contradict its duration
# Left out: 1 of the 2 independent sources needed.
- time: '2017-08-13'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0031]
  lat: 32.0
  lon: 77.2
  fatalities: 46
# Left out: it is in doubt.
- time: '2017-10-09'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0039]
  lat: 33.8
  lon: 75.0
  fatalities: 1
  doubt: day and month may be swapped
# Left out: it is in doubt.
- time: '2017-12-07'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0025]
  lat: 32.0
  lon: 77.2
  fatalities: 1
  doubt: day and month may be swapped
# Left out: 1 of the 2 independent sources needed.
- time: '2018-01-05'
  site: Jhelum
  hazard: avalanche
  sources: [HiAVAL]
  source_ids:
    HiAVAL: [record 333]
  lat: 34.4092
  lon: 74.0987
  fatalities: 11
# Left out: 1 of the 2 independent sources needed.
- time: '2018-03-07'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2018-0015]
  lat: 33.8
  lon: 75.0
  fatalities: 3
# Left out: 1 of the 2 independent sources needed.
- time: '2018-05-11'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2018-0021]
  lat: 32.95
  lon: 75.05
  fatalities: 3
# Left out: it is in doubt.
- time: '2018-06-08'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2017-0029]
  lat: 32.0
  lon: 77.2
  fatalities: 3
  doubt: its dates contradict its duration
# Left out: 1 of the 2 independent sources needed.
- time: '2018-06-25'
  site: Chenab
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['4640']
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2018-06-25'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['4640']
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2018-06-30'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2018-06-30]
  lat: 32.95
  lon: 75.05
  magnitude: 3086.53
  magnitude_low: 2469.23
  magnitude_high: 3703.84
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2018-07-03'
  site: Jhelum
  hazard: flood
  sources: [Dartmouth]
  source_ids:
    Dartmouth: ['4645']
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2018-07-23'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2018-0016]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2018-08-08'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2018-08-08]
  last_report: '2018-08-09'
  lat: 32.95
  lon: 75.05
  magnitude: 3406.51
  magnitude_low: 2725.21
  magnitude_high: 4087.82
  severity: watch
- time: '2018-08-13'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2018-0018]
    gauges: [above 2992 m3/s from 2018-08-13]
  last_report: '2018-08-14'
  lat: 32.95
  lon: 75.05
  magnitude: 5020.57
  magnitude_low: 4016.46
  magnitude_high: 6024.69
  severity: watch
  fatalities: 6
# Left out: 1 of the 2 independent sources needed.
- time: '2018-08-14'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2018-0018]
  lat: 33.8
  lon: 75.0
  fatalities: 6
# Left out: 1 of the 2 independent sources needed.
- time: '2018-09-05'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2018-0014]
  lat: 33.8
  lon: 75.0
- time: '2018-09-23'
  site: Beas
  hazard: flood
  sources: [Dartmouth, India Flood Inventory]
  source_ids:
    Dartmouth: ['4684']
    India Flood Inventory: [UEI-IMD-FL-2018-0013]
  lat: 32.0
  lon: 77.2
  fatalities: 8
- time: '2018-09-23'
  site: Chenab
  hazard: flood
  sources: [Dartmouth, India Flood Inventory]
  source_ids:
    Dartmouth: ['4684']
    India Flood Inventory: [UEI-IMD-FL-2018-0013, UEI-IMD-FL-2018-0019]
  last_report: '2018-09-24'
  lat: 32.95
  lon: 75.05
  fatalities: 8
# Left out: 1 of the 2 independent sources needed.
- time: '2019-02-25'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0026]
  lat: 32.0
  lon: 77.2
# Left out: it is in doubt.
- time: '2019-03-08'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0176]
  lat: 33.8
  lon: 75.0
  doubt: day and month may be swapped
# Left out: 1 of the 2 independent sources needed.
- time: '2019-03-13'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0161]
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2019-03-17'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0162]
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: it is in doubt.
- time: '2019-03-23'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0163]
  lat: 32.95
  lon: 75.05
  fatalities: 2
  doubt: its dates contradict its duration
# Left out: 1 of the 2 independent sources needed.
- time: '2019-03-29'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0164]
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: it is in doubt.
- time: '2019-04-22'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0165]
  lat: 32.95
  lon: 75.05
  fatalities: 5
  doubt: its dates contradict its duration
# Left out: 1 of the 2 independent sources needed.
- time: '2019-05-07'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0168]
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2019-05-13'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0166]
  lat: 33.8
  lon: 75.0
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2019-07-15'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0170]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2019-07-24'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0171, UEI-IMD-FL-2019-0172, UEI-IMD-FL-2019-0173, UEI-IMD-FL-2019-0174]
  last_report: '2019-07-27'
  lat: 33.8
  lon: 75.0
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2019-07-27'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0174]
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2019-07-31'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0175]
  lat: 32.95
  lon: 75.05
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2019-08-17'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0029]
  lat: 32.0
  lon: 77.2
  fatalities: 24
# Left out: 1 of the 2 independent sources needed.
- time: '2019-08-17'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0029]
  lat: 32.95
  lon: 75.05
  fatalities: 24
# Left out: 1 of the 2 independent sources needed.
- time: '2019-10-15'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0030]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2019-11-19'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0177]
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2019-12-06'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2019-0167]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2020-01-14'
  site: Jhelum
  hazard: avalanche
  sources: [HiAVAL]
  source_ids:
    HiAVAL: [record 442]
  lat: 34.3975
  lon: 73.8607
  fatalities: 10
# Left out: 1 of the 2 independent sources needed.
- time: '2020-02-05'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0148]
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2020-03-06'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0149]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2020-03-29'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0145]
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2020-04-27'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0147]
  lat: 33.8
  lon: 75.0
  fatalities: 4
# Left out: 1 of the 2 independent sources needed.
- time: '2020-06-06'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0150]
  lat: 33.8
  lon: 75.0
# Left out: it is in doubt.
- time: '2020-06-24'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0029]
  lat: 32.0
  lon: 77.2
  fatalities: 32
  doubt: it sums up a season
# Left out: it is in doubt.
- time: '2020-06-24'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0029]
  lat: 32.95
  lon: 75.05
  fatalities: 32
  doubt: it sums up a season
# Left out: 1 of the 2 independent sources needed.
- time: '2020-08-14'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0031, UEI-IMD-FL-2020-0032]
  lat: 32.0
  lon: 77.2
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2020-08-18'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0033]
  lat: 32.0
  lon: 77.2
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2020-08-26'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0152, UEI-IMD-FL-2020-0153]
  last_report: '2020-08-27'
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2020-08-26'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0152, UEI-IMD-FL-2020-0153]
  last_report: '2020-08-27'
  lat: 33.8
  lon: 75.0
  fatalities: 2
# Left out: it is in doubt.
- time: '2020-09-08'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2020-0151]
  lat: 33.8
  lon: 75.0
  fatalities: 1
  doubt: day and month may be swapped
# Left out: 1 of the 2 independent sources needed.
- time: '2020-11-17'
  site: Jhelum
  hazard: avalanche
  sources: [HiAVAL]
  source_ids:
    HiAVAL: [record 441]
  lat: 34.3975
  lon: 73.8607
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2021-03-26'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0322]
  lat: 32.95
  lon: 75.05
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2021-03-29'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0323]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2021-05-06'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0324, UEI-IMD-FL-2021-0325]
  last_report: '2021-05-07'
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2021-06-03'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0326]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2021-07-12'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0037, UEI-IMD-FL-2021-0038]
  lat: 32.0
  lon: 77.2
  fatalities: 6
# Left out: 1 of the 2 independent sources needed.
- time: '2021-07-12'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0327]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2021-07-19'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0328]
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2021-07-27'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0042]
  lat: 32.0
  lon: 77.2
  fatalities: 4
# Left out: 1 of the 2 independent sources needed.
- time: '2021-07-27'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0043, UEI-IMD-FL-2021-0330]
  last_report: '2021-07-28'
  lat: 32.95
  lon: 75.05
  fatalities: 8
# Left out: 1 of the 2 independent sources needed.
- time: '2021-07-28'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0329, UEI-IMD-FL-2021-0331, UEI-IMD-FL-2021-0332]
  last_report: '2021-08-01'
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2021-09-09'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0333, UEI-IMD-FL-2021-0334]
  last_report: '2021-09-11'
  lat: 33.8
  lon: 75.0
  fatalities: 5
# Left out: 1 of the 2 independent sources needed.
- time: '2021-09-20'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0046]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2021-10-23'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2021-0337]
  lat: 33.8
  lon: 75.0
  fatalities: 3
# Left out: 1 of the 2 independent sources needed.
- time: '2022-01-05'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1111]
  lat: 32.95
  lon: 75.05
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2022-01-08'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1117, UEI-IMD-FL-2022-1118]
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2022-01-08'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1112, UEI-IMD-FL-2022-1114, UEI-IMD-FL-2022-1115]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2022-05-09'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1119]
  lat: 33.8
  lon: 75.0
  fatalities: 3
# Left out: 1 of the 2 independent sources needed.
- time: '2022-05-29'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0441, UEI-IMD-FL-2022-0442]
  lat: 32.0
  lon: 77.2
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2022-06-19'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1120]
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2022-06-29'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0445, UEI-IMD-FL-2022-0446, UEI-IMD-FL-2022-0449]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-06-29'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0448]
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-06'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0454, UEI-IMD-FL-2022-0455]
  lat: 32.0
  lon: 77.2
  fatalities: 8
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-06'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1121]
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-07'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1122, UEI-IMD-FL-2022-1123]
  last_report: '2022-07-08'
  lat: 33.8
  lon: 75.0
  fatalities: 16
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-13'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1124]
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-14'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0457]
  lat: 32.0
  lon: 77.2
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-20'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1126]
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-20'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1125]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-27'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1128]
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-28'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0459]
  lat: 32.0
  lon: 77.2
- time: '2022-07-29'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1129]
    gauges: [above 2992 m3/s from 2022-07-29]
  last_report: '2022-07-30'
  lat: 32.95
  lon: 75.05
  magnitude: 3364.04
  magnitude_low: 2691.23
  magnitude_high: 4036.85
  severity: watch
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-30'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1131]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2022-07-31'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0460]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-08-08'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0462]
  lat: 32.0
  lon: 77.2
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-08-08'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1135]
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-08-11'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0463]
  lat: 32.0
  lon: 77.2
  fatalities: 2
- time: '2022-08-11'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1136]
    gauges: [above 2992 m3/s from 2022-08-12]
  last_report: '2022-08-16'
  lat: 32.95
  lon: 75.05
  magnitude: 4414.6
  magnitude_low: 3531.68
  magnitude_high: 5297.52
  severity: watch
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-08-15'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0466]
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-08-19'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0469, UEI-IMD-FL-2022-0470, UEI-IMD-FL-2022-0471, UEI-IMD-FL-2022-0473,
      UEI-IMD-FL-2022-0474, UEI-IMD-FL-2022-0475]
  lat: 32.0
  lon: 77.2
  fatalities: 14
- time: '2022-08-20'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1138]
    gauges: [above 2992 m3/s from 2022-08-21]
  last_report: '2022-08-21'
  lat: 32.95
  lon: 75.05
  magnitude: 3157.33
  magnitude_low: 2525.86
  magnitude_high: 3788.79
  severity: watch
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-09-25'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-0478]
  lat: 32.0
  lon: 77.2
# Left out: 1 of the 2 independent sources needed.
- time: '2022-11-15'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2022-1139]
  lat: 32.95
  lon: 75.05
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2023-01-15'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0601]
  lat: 32.95
  lon: 75.05
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2023-01-30'
  site: Jhelum
  hazard: avalanche
  sources: [HiAVAL]
  source_ids:
    HiAVAL: [record 725]
  lat: 34.0549
  lon: 74.3927
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2023-02-19'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0602]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2023-03-07'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0603]
  lat: 32.95
  lon: 75.05
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2023-04-03'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0604]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2023-04-27'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0605]
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2023-05-06'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0606]
  lat: 33.8
  lon: 75.0
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2023-05-23'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0607]
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2023-05-25'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0608]
  lat: 32.95
  lon: 75.05
  fatalities: 4
# Left out: 1 of the 2 independent sources needed.
- time: '2023-06-01'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0609]
  lat: 33.8
  lon: 75.0
# Left out: 1 of the 2 independent sources needed.
- time: '2023-06-24'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0285, UEI-IMD-FL-2023-0286, UEI-IMD-FL-2023-0288]
  lat: 32.0
  lon: 77.2
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2023-06-24'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0287]
  lat: 32.95
  lon: 75.05
# Left out: 1 of the 2 independent sources needed.
- time: '2023-06-27'
  site: Chenab
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2992 m3/s from 2023-06-27]
  lat: 32.95
  lon: 75.05
  magnitude: 3474.48
  magnitude_low: 2779.58
  magnitude_high: 4169.37
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2023-06-27'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2023-06-27]
  last_report: '2023-06-28'
  lat: 33.8
  lon: 75.0
  magnitude: 2449.41
  magnitude_low: 1959.53
  magnitude_high: 2939.29
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2023-07-09'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0297, UEI-IMD-FL-2023-0299]
  lat: 32.0
  lon: 77.2
  fatalities: 1
- time: '2023-07-09'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0298, UEI-IMD-FL-2023-0612, UEI-IMD-FL-2023-0613]
    gauges: [above 2992 m3/s from 2023-07-10]
  last_report: '2023-07-10'
  lat: 32.95
  lon: 75.05
  magnitude: 5221.63
  magnitude_low: 4177.3
  magnitude_high: 6265.95
  severity: watch
  fatalities: 2
# Left out: 1 of the 2 independent sources needed; the report of another is in doubt.
- time: '2023-07-09'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0611]
    gauges: [above 2238 m3/s from 2023-07-09]
  lat: 33.8
  lon: 75.0
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2023-07-15'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0615]
  lat: 33.8
  lon: 75.0
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2023-07-16'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0303]
  lat: 32.0
  lon: 77.2
  fatalities: 1
- time: '2023-07-18'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0616]
    gauges: [above 2992 m3/s from 2023-07-19]
  last_report: '2023-07-29'
  lat: 32.95
  lon: 75.05
  magnitude: 3916.22
  magnitude_low: 3132.98
  magnitude_high: 4699.46
  severity: watch
- time: '2023-07-23'
  site: Jhelum
  hazard: flood
  sources: [India Flood Inventory, gauges]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0618]
    gauges: [above 2238 m3/s from 2023-07-24]
  last_report: '2023-07-24'
  lat: 33.8
  lon: 75.0
  magnitude: 2273.84
  magnitude_low: 1819.07
  magnitude_high: 2728.61
  severity: watch
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2023-07-25'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0619]
  lat: 32.95
  lon: 75.05
  fatalities: 2
# Left out: 1 of the 2 independent sources needed.
- time: '2023-07-28'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0620]
  lat: 32.95
  lon: 75.05
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2023-08-13'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0309, UEI-IMD-FL-2023-0310, UEI-IMD-FL-2023-0311, UEI-IMD-FL-2023-0315,
      UEI-IMD-FL-2023-0317, UEI-IMD-FL-2023-0321, UEI-IMD-FL-2023-0322, UEI-IMD-FL-2023-0323, UEI-IMD-FL-2023-0319]
  last_report: '2023-08-14'
  lat: 32.0
  lon: 77.2
  fatalities: 14
# Left out: 1 of the 2 independent sources needed.
- time: '2023-08-23'
  site: Beas
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0327, UEI-IMD-FL-2023-0328, UEI-IMD-FL-2023-0329, UEI-IMD-FL-2023-0330,
      UEI-IMD-FL-2023-0334]
  lat: 32.0
  lon: 77.2
  fatalities: 5
# Left out: 1 of the 2 independent sources needed.
- time: '2023-09-12'
  site: Chenab
  hazard: flood
  sources: [India Flood Inventory]
  source_ids:
    India Flood Inventory: [UEI-IMD-FL-2023-0634]
  lat: 32.95
  lon: 75.05
  fatalities: 4
# Left out: 1 of the 2 independent sources needed.
- time: '2024-02-22'
  site: Jhelum
  hazard: avalanche
  sources: [HiAVAL]
  source_ids:
    HiAVAL: [record 731]
  lat: 34.0318
  lon: 74.3593
  fatalities: 1
# Left out: 1 of the 2 independent sources needed.
- time: '2024-04-17'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2024-04-17]
  lat: 33.8
  lon: 75.0
  magnitude: 2251.19
  magnitude_low: 1800.95
  magnitude_high: 2701.43
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2024-04-21'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2024-04-21]
  lat: 33.8
  lon: 75.0
  magnitude: 2304.99
  magnitude_low: 1843.99
  magnitude_high: 2765.99
  severity: watch
# Left out: 1 of the 2 independent sources needed.
- time: '2024-04-30'
  site: Jhelum
  hazard: flood
  sources: [gauges]
  source_ids:
    gauges: [above 2238 m3/s from 2024-04-30]
  last_report: '2024-05-03'
  lat: 33.8
  lon: 75.0
  magnitude: 3618.89
  magnitude_low: 2895.11
  magnitude_high: 4342.67
  severity: watch
