"""The code of one shipped study each. Neither the core nor another experiment imports it."""
