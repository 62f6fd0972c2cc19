"""Public data sets of the field studies: their locations and preprocessing."""
