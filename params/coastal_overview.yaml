format_version: 1
notebook: coastal_overview
