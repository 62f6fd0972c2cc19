"""Pooled models: which sites share a fit, which are held out, and their static attributes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from replaylib.errors import InputError, format_suggestion, require
from replaylib.hindcast.forcing.columns import find_extra_headers
from replaylib.hindcast.forcing.series import Forcing
from replaylib.hindcast.models.lookup import ModelSpec
from replaylib.inputs.column_specs import ANY_SITE
from replaylib.inputs.names import normalize_label
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import TableSchema, read_table
from replaylib.inputs.sources import TableSource

_SITE = ANY_SITE.prefer("site", "station", "site_no", "station_id", "gauge_id", "basin")


@dataclass(frozen=True)
class SiteRole:
    """What one copy of a model does at a site.

    Attributes:
        is_training: whether it is fitted on the site. Otherwise the site's truth is hidden.
        is_scored: whether it forecasts the site.
        attributes: the site's static attributes.
        issues: the part of the site's issues that it forecasts.
    """

    is_training: bool = True
    is_scored: bool = True
    attributes: Mapping[str, float] = field(default_factory=dict)
    issues: slice = field(default_factory=lambda: slice(None))

    def select_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return those of the site's issue ``rows`` that this copy forecasts."""
        return rows[self.issues if self.is_scored else slice(0)]

    @property
    def is_ungauged(self) -> bool:
        """Whether this copy forecasts only held-out sites."""
        return not (self.is_training and self.is_scored)


@dataclass(frozen=True)
class Pooling:
    """The options of pooled models, resolved against the forcing's sites.

    Attributes:
        is_enabled: whether models are pooled by default.
        folds: the groups of sites that are held out together; empty if none is held out.
        attributes: each site's static attributes, if any are given.
    """

    is_enabled: bool = False
    folds: Sequence[Sequence[str]] = ()
    attributes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def is_scored(self, site: str) -> bool:
        """Return whether ``site`` is forecast: any site is, unless only others are held out."""
        held_out = (normalize_label(name) for fold in self.folds for name in fold)
        return not self.folds or normalize_label(site) in held_out

    def group_sites(self, sites: Collection[str], *, is_pooled: bool) -> list[dict[str, SiteRole]]:
        """Return the role of each of its ``sites`` for each copy of a model."""
        roles = {site: SiteRole(attributes=self.attributes.get(site, {})) for site in sites}
        if not is_pooled:
            return [{site: role} for site, role in roles.items() if self.is_scored(site)]
        if not self.folds:
            return [roles]
        return [
            {
                site: replace(role, is_training=site not in fold, is_scored=site in fold)
                for site, role in roles.items()
            }
            for fold in self.folds
            if not roles.keys().isdisjoint(fold)
        ]

    def describe_model(self, model_spec: ModelSpec) -> str:
        """Return the version of ``model_spec``, and how it is fitted if that is not by site."""
        if not model_spec.is_pooled:
            suffix = "; fitted at each site, with its gauge" if self.folds else ""
        elif len(self.folds) == 1:
            suffix = f"; pooled, with {', '.join(self.folds[0])} held out"
        elif self.folds:
            suffix = f"; pooled, with each site held out in one of {len(self.folds)} folds"
        else:
            suffix = "; pooled across the sites"
        return model_spec.version + suffix


def hide_column(forcing: Forcing, name: str) -> Forcing:
    """Return ``forcing`` with only NaN in the column ``name``, if it has that."""
    if name not in forcing.columns:
        return forcing
    return replace(forcing, columns=forcing.columns | {name: np.full(len(forcing), np.nan)})


def read_pooling(
    sites: Sequence[str],
    attributes: TableSource | None,
    reading: Reading | None,
    pooled: bool,
    holdout_sites: Sequence[str],
    site_folds: int | None,
) -> Pooling:
    """Validate the arguments of these names against the forcing's ``sites``."""
    require(isinstance(pooled, bool), "pooled must be true or false", pooled)
    folds: list[Sequence[str]] = []
    if site_folds is not None:
        require(not holdout_sites, "site_folds cannot be combined with holdout_sites", site_folds)
        is_valid = isinstance(site_folds, int) and 2 <= site_folds <= len(sites)
        require(is_valid, f"site_folds must be from 2 to the site count, {len(sites)}", site_folds)
        folds = [sites[fold::site_folds] for fold in range(site_folds)]
    elif holdout_sites:
        names = [holdout_sites] if isinstance(holdout_sites, str | int) else holdout_sites
        by_label = {normalize_label(site): site for site in sites}
        for name in map(str, names):
            if normalize_label(name) not in by_label:
                hint = format_suggestion(name, sites[:50])
                raise InputError(f"holdout_sites: the forcing has no site {name!r}; {hint}")
        folds = [sorted({by_label[normalize_label(str(name))] for name in names})]
        require(len(folds[0]) < len(sites), "holdout_sites must leave a site to train on", names)
    by_site = {} if attributes is None else _read_attributes(attributes, sites, reading)
    return Pooling(pooled or bool(folds), folds, by_site)


def _read_attributes(
    source: TableSource, sites: Sequence[str], reading: Reading | None
) -> dict[str, dict[str, float]]:
    """Read every numeric column of ``source`` for each of ``sites``. Other sites are ignored."""
    schema = TableSchema("the attributes", [replace(_SITE, required=True)], allow_empty=False)
    table = read_table(source, schema, reading and reading.where_present())
    site_header = table.get_header(_SITE)
    labels = [normalize_label(name) for name in table.read_strings(site_header, is_name=True)]
    row_by_label = {label: row for row, label in reversed(list(enumerate(labels)))}
    is_repeat = [row_by_label[label] != row for row, label in enumerate(labels)]
    table.reject_rows(is_repeat, site_header, "is repeated; each site has one row")
    for site in sites:
        if normalize_label(site) not in row_by_label:
            raise InputError(f"{table.name}: no row is for the site {site!r}")
    rows = {site: row_by_label[normalize_label(site)] for site in sites}
    is_used = np.isin(np.arange(len(table)), list(rows.values()))
    columns = {}
    for name, header in find_extra_headers(table, [site_header]).items():
        columns[name] = table.read_numbers(header)
        table.reject_rows(is_used & np.isnan(columns[name]), header, "is empty; fill or remove it")
    if not columns:
        raise InputError(f"{table.name}: no column holds numbers; found {', '.join(table.headers)}")
    return {
        site: {name: float(values[row]) for name, values in columns.items()}
        for site, row in rows.items()
    }
