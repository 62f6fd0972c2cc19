format_version: 1
notebook: lesson_coastal
parameters:
  incidents: data:sydney_incidents
  conditions: data:sydney_rain
