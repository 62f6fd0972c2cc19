"""Verification of warnings with a start and an end, by exact interval.

matching.py        finds the warnings in force at the time and position of each event
verify.py          derives the result of each event and each warning from those matches
scores.py          POD, FAR, CSI and lead times, with intervals by storm day
site_warnings.py   one site's warnings, as a hindcast case queries them
"""
