"""Thresholds for each site: a value, a quantile of its record, or a return period."""

import calendar
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_suggestion, require
from replaylib.inputs import time_utils
from replaylib.inputs.names import normalize_label
from replaylib.stats.exceedance import Operator, is_tie
from replaylib.stats.extremes import estimate_return_level

ThresholdKind = Literal["value", "quantile", "return_period"]

MIN_YEARS = 5  # For a return period.
_MIN_YEAR_COVERAGE = 0.8
ALL_SITES = ""
_NUMBER = r"(?P<number>[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)"
_WATER_YEAR = r"( ?@ ?(?P<month>\w+))?"
_RULE_PATTERNS: dict[str, ThresholdKind] = {
    _NUMBER: "value",
    rf"[qp] ?{_NUMBER}": "quantile",
    rf"{_NUMBER} ?%": "quantile",
    rf"{_NUMBER}[ -]?(y|yr|years?){_WATER_YEAR}": "return_period",
    rf"(rp|hq) ?{_NUMBER}{_WATER_YEAR}": "return_period",
}
_MONTH_NAMES = [month.name.title() for month in calendar.Month]  # Independent of the locale.


def split_operator(text: str) -> tuple[Operator | None, str]:
    """Split ``text`` into any leading comparison operator and the remainder."""
    text = text.strip().replace("≥", ">=").replace("≤", "<=")
    match = re.match(r"[<>]=?", text)
    return (Operator(match[0]), text[match.end() :].strip()) if match else (None, text)


class SiteThreshold(NamedTuple):
    """A threshold's ``value`` at one site and, for a return period, when its years start."""

    value: float
    water_year_start: str = ""


class ThresholdRule(NamedTuple):
    """The rule that derives a threshold from a site's record.

    Attributes:
        explicit_operator: the comparison, if the user gave one.
        start_month: the first month of a return period's water year (1 to 12), if given.
    """

    kind: ThresholdKind
    number: float
    explicit_operator: Operator | None = None
    start_month: int | None = None

    @property
    def operator(self) -> Operator:
        return self.explicit_operator or Operator.GREATER_EQUAL

    @classmethod
    def from_number(cls, kind: ThresholdKind, number: float) -> ThresholdRule:
        """Validate ``number`` and build a rule. A quantile above 1 is read as a percentile."""
        if kind == "quantile":
            number = number / 100 if number > 1 else number
            require(0 < number < 1, "a quantile must be between 0 and 1", number)
        if kind == "return_period":
            require(1 < number <= 10_000, "a return period must be in (1, 10,000] years", number)
        require(np.isfinite(number), "a threshold must be a number", number)
        return cls(kind, float(number))

    @classmethod
    def parse(cls, text: object) -> ThresholdRule | None:
        """Parse ``text``: ``250`` is a value, ``q0.95`` a quantile and ``2y`` a return period.

        >>> [str(ThresholdRule.parse(text)) for text in ("q99", "< 5%", "≤10 yr@April", "a.csv")]
        ['q0.99', '<q0.05', '<=10y@apr', 'None']
        """
        operator, form = split_operator(str(text))
        for pattern, kind in _RULE_PATTERNS.items():
            if match := re.fullmatch(pattern, form.lower()):
                rule = cls._from_match(kind, match, form)
                return rule._replace(explicit_operator=operator)
        return None

    @classmethod
    def _from_match(cls, kind: ThresholdKind, match: re.Match[str], form: str) -> ThresholdRule:
        number, month = float(match["number"]), match.groupdict().get("month")
        if form.startswith("Q") and 1 <= number < 100:
            raise InputError(
                f"the threshold {form} is ambiguous: write '<q{1 - number / 100:g}' for flows "
                f"below the one exceeded {number:g}% of the time, or 'q{number / 100:g}' for "
                f"values from percentile {number:g} upwards"
            )
        if form.endswith("%"):
            require(0 < number < 100, "a percentile must be between 0% and 100%", form)
            number /= 100
        return cls.from_number(kind, number)._replace(
            start_month=_parse_month(month) if month else None
        )

    def __str__(self) -> str:
        form = {"value": "{:g}", "quantile": "q{:g}", "return_period": "{:g}y"}[self.kind]
        month = f"@{_MONTH_NAMES[self.start_month - 1][:3].lower()}" if self.start_month else ""
        return f"{self.explicit_operator or ''}{form.format(self.number)}{month}"

    def compute_threshold(
        self, times: np.ndarray, values: np.ndarray, *, site: str
    ) -> SiteThreshold:
        """Compute the threshold from ``values`` at ``times``, which are ascending seconds."""
        is_valid = ~np.isnan(values)
        times, values = times[is_valid], values[is_valid]
        if not len(values):
            return SiteThreshold(self.number if self.kind == "value" else np.nan)
        if self.kind == "return_period":
            return self._compute_return_level(times, values, site)
        value = self.number if self.kind == "value" else float(np.quantile(values, self.number))
        is_always_met = not self.explicit_operator and self.operator.compare(values.min(), value)
        if is_always_met and (value == 0 or is_tie(values, value).sum() > 1):
            raise InputError(
                f"{site}: every observation is at or above {value:g}, so all would be events at "
                f"the threshold {self}; write '>{self}' to exclude those equal to it"
            )
        return SiteThreshold(value)

    def _compute_return_level(
        self, times: np.ndarray, values: np.ndarray, site: str
    ) -> SiteThreshold:
        """Fit the annual maxima or, for the lower tail, the annual minima."""
        sign = self.operator.sign
        maxima, year_start = _compute_annual_maxima(times, sign * values, self.start_month)
        remedy = "give the threshold as a value or a quantile"
        if len(maxima) < MIN_YEARS:
            raise InputError(
                f"{site}: a return period needs {MIN_YEARS} nearly complete years of data, and "
                f"there are {len(maxima)}; {remedy}"
            )
        level = sign * estimate_return_level(maxima, self.number)
        if self.operator.is_lower_tail and level < 0 <= values.min():
            raise InputError(
                f"{site}: the Gumbel fit of the annual minima gives {level:.3g} for {self}, but no "
                f"observation is negative; {remedy}"
            )
        return SiteThreshold(level, year_start)


def _parse_month(text: str) -> int:
    """Parse lower-case ``text``: a month's number, English name or three-letter abbreviation."""
    for number, name in enumerate(_MONTH_NAMES, start=1):
        if text.lstrip("0") in (str(number), name.lower(), name[:3].lower()):
            return number
    raise InputError(f"a water year starts in a month, as in 2y@oct or 2y@10; got {text!r}")


def _compute_annual_maxima(
    times: np.ndarray, values: np.ndarray, start_month: int | None
) -> tuple[np.ndarray, str]:
    """Compute the maximum of each nearly complete water year, and the day on which those start.

    By default they start in the month with the lowest mean, so that no event is counted twice. If
    that leaves too few, they start at the first value.
    """
    year_s = time_utils.YEAR_DAYS * time_utils.DAY
    step = np.median(np.diff(times)) if len(times) > 1 else 0

    def compute_maxima(years: np.ndarray) -> np.ndarray:
        by_year = pd.Series(values).groupby(years)
        return by_year.max()[by_year.size() * step >= _MIN_YEAR_COVERAGE * year_s].to_numpy()

    months = time_utils.to_datetime64(times).astype("M8[M]").astype(int)
    month = start_month or pd.Series(values).groupby(months % 12).mean().idxmin() + 1
    maxima = compute_maxima((months - month + 1) // 12)
    if start_month or len(maxima) >= MIN_YEARS:
        return maxima, f"1 {_MONTH_NAMES[month - 1]}"
    first = pd.Timestamp(times[0], unit="s")
    return compute_maxima((times - times[0]) // year_s), f"{first.day} {first.month_name()}"


class NamedThreshold(NamedTuple):
    """A named threshold, with a rule for each site or one for all. A site may have none."""

    name: str
    rules: Mapping[str, ThresholdRule | None]

    @classmethod
    def from_rule(cls, rule: ThresholdRule) -> NamedThreshold:
        return cls(str(rule), {ALL_SITES: rule})

    @property
    def operator(self) -> Operator:
        """The comparison, which all sites share."""
        return next(rule.operator for rule in self.rules.values() if rule)

    def get_rule(self, site: str) -> ThresholdRule | None:
        """Return the rule of ``site``; ``None`` if the site is listed without one."""
        if normalize_label(site) not in self.rules and ALL_SITES not in self.rules:
            hint = format_suggestion(normalize_label(site), self.rules)
            raise InputError(f"the thresholds have no {self.name!r} for the site {site!r}; {hint}")
        return self.rules.get(normalize_label(site)) or self.rules.get(ALL_SITES)
