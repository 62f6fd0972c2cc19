"""The precision with which computed numbers are stored, displayed and compared."""

SIGNIFICANT_DIGITS = 10
# Digits beyond this many decimals are treated as rounding error around zero.
DECIMALS = 14
# Rounding error is proportional to the operands. Near zero, it is assumed to be this fraction of
# the largest magnitude in the same series.
ROUNDING_ERROR = 1e-13
