"""Resolution of the ``model`` and ``rivals`` arguments to replayable models."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count
from types import SimpleNamespace
from typing import Any, NamedTuple

from replaylib.errors import InputError, format_argument, format_suggestion, require
from replaylib.hindcast.cases import (
    BASELINES,
    CALENDAR,
    NEVER,
    NO_WEATHER_FORECAST,
    OTHER_YEARS,
    PERFECT_WEATHER,
    PERSISTENCE,
)
from replaylib.hindcast.catalogue import normalize_hazard
from replaylib.hindcast.known import Forecast, Known, WarningModel
from replaylib.hindcast.models.baselines import (
    ClimatologyReplayModel,
    FixedModel,
    PersistenceReplayModel,
)
from replaylib.hindcast.models.classifier import ClassifierModel, Estimator
from replaylib.hindcast.models.mountain import Avalanche, Glof
from replaylib.hindcast.models.runoff import Runoff
from replaylib.inputs.names import normalize_column_name

# The default model of each hazard, which "auto" selects.
HAZARD_MODELS: dict[str, Callable[[], WarningModel]] = {
    "runoff": Runoff,
    "avalanche": Avalanche,
    "glof": Glof,
}
BUILT_IN_MODELS: dict[str, Callable[[], WarningModel]] = {
    **HAZARD_MODELS,
    CALENDAR: ClimatologyReplayModel,
    PERSISTENCE: PersistenceReplayModel,
    "always": partial(FixedModel, 1.0),
    NEVER: partial(FixedModel, 0.0),
}
ANY_HAZARD = None

_DECLARATION_KEYS = ("source", "arguments", "pooled")

type SingleModelSource = (
    str | WarningModel | type[WarningModel] | Callable[[Known], float | Forecast] | Estimator
)
type ModelSource = SingleModelSource | Mapping[str, Any]
type RivalSources = Sequence[ModelSource] | Mapping[str, ModelSource]


class ModelRegistry(NamedTuple):
    """The models of one command.

    Attributes:
        built_in: the constructor of each built-in model, by name.
        wrap_estimator: converts a scikit-learn estimator, given its name, to a model.
    """

    built_in: Mapping[str, Callable[[], Any]]
    wrap_estimator: Callable[[Any, str], Any]


def _wrap_classifier(estimator: Any, name: str) -> ClassifierModel:
    if not hasattr(estimator, "predict_proba"):
        raise InputError(f"the classifier {name} must have a predict_proba method")
    return ClassifierModel(estimator)


WARNING_MODELS = ModelRegistry(BUILT_IN_MODELS, _wrap_classifier)


@dataclass(frozen=True)
class ModelSpec:
    """A named, versioned model: one instance for each hazard, or one for ``ANY_HAZARD``.

    Attributes:
        is_pooled: whether one fit serves all sites.
    """

    name: str
    version: str
    models: dict[str | None, WarningModel]
    is_built_in: bool = False
    is_pooled: bool = False

    def filter_hazards(self, hazards: Collection[str]) -> set[str]:
        """Return the subset of ``hazards`` that it forecasts."""
        return {hazard for hazard in hazards if hazard in self.models or ANY_HAZARD in self.models}

    def list_required_columns(self, hazards: Collection[str]) -> list[str]:
        """List the forcing columns that its models for ``hazards`` declare as required."""
        models = [self.get_model(hazard) for hazard in sorted(self.filter_hazards(hazards))]
        return [column for model in models for column in getattr(model, "columns_needed", ())]

    def get_model(self, hazard: str) -> WarningModel:
        """Return the model for ``hazard``, which must be one that it forecasts."""
        return self.models[hazard if hazard in self.models else ANY_HAZARD]


def resolve_model_specs(
    model: ModelSource, rivals: RivalSources, hazards: set[str], *, pooled: bool = False
) -> dict[str, ModelSpec]:
    """Resolve the warning ``model`` and then ``rivals``. A duplicate name gets a numeric suffix."""
    if isinstance(model, str) and model == "auto" and hazards & HAZARD_MODELS.keys():
        model = {hazard: hazard for hazard in sorted(hazards & HAZARD_MODELS.keys())}
    model_specs: dict[str, ModelSpec] = {}
    for explicit_name, model_spec in resolve_models(model, rivals, WARNING_MODELS, pooled=pooled):
        used_names = {*model_specs, PERFECT_WEATHER, NO_WEATHER_FORECAST, OTHER_YEARS}
        if explicit_name or not model_spec.is_built_in:  # Baseline names are reserved.
            used_names.update(BASELINES)
        model_specs[_make_unique_name(explicit_name or model_spec.name, used_names)] = model_spec
    return model_specs


def validate_low_flow_models(model_specs: Mapping[str, ModelSpec], threshold_name: str) -> None:
    """Raise ``InputError`` if a model, such as the default one, can only forecast floods."""
    for name, model_spec in model_specs.items():
        if any(isinstance(model, Runoff) for model in model_spec.models.values()):
            raise InputError(
                f"the built-in model {name} forecasts floods, not the low flows of the threshold "
                f"{threshold_name!r}; give a classifier, a model of your own or "
                f"{format_argument('model', PERSISTENCE)}, or score its discharge with backtest"
            )


def _make_unique_name(name: str, used_names: set[str]) -> str:
    candidates = chain([name], (f"{name} {suffix}" for suffix in count(2)))
    return next(candidate for candidate in candidates if candidate not in used_names)


def resolve_models(
    model: Any, rivals: Any, registry: ModelRegistry, *, pooled: bool
) -> list[tuple[str, ModelSpec]]:
    """Resolve ``model`` and then ``rivals``, each with its name in ``rivals`` or an empty one."""
    if _is_declaration(rivals) or not isinstance(rivals, list | tuple | Mapping):
        rivals = [rivals]
    named_rivals = (
        rivals.items() if isinstance(rivals, Mapping) else [("", rival) for rival in rivals]
    )
    model_specs = [
        (name, resolve_model(source, registry, pooled=pooled))
        for name, source in [("", model), *named_rivals]
    ]
    if pooled and not any(model_spec.is_pooled for _, model_spec in model_specs):
        raise InputError(
            "pooling or holding out sites requires a scikit-learn estimator or a model of your "
            f"own; {model_specs[0][1].name} is fitted at each site"
        )
    return model_specs


def _is_declaration(source: object) -> bool:
    return isinstance(source, Mapping) and not source.keys().isdisjoint(_DECLARATION_KEYS[:2])


def resolve_model(
    source: Any, registry: ModelRegistry = WARNING_MODELS, *, pooled: bool = False
) -> ModelSpec:
    """Resolve ``source``, which is any value that a command accepts as ``model``.

    ``pooled`` applies unless the model is built in, or its declaration states otherwise.
    """
    declaration = source if _is_declaration(source) else {"source": source}
    for key in declaration:
        if key not in _DECLARATION_KEYS:
            raise InputError(
                f"a model has no key {key!r}; {format_suggestion(key, _DECLARATION_KEYS)}"
            )
    require("source" in declaration, "a model with arguments needs a source", declaration)
    source, arguments = declaration["source"], declaration.get("arguments") or {}
    is_pooled = declaration.get("pooled", pooled)
    require(isinstance(arguments, Mapping), "a model's arguments must be a mapping", arguments)
    require(isinstance(is_pooled, bool), "pooled must be true or false", is_pooled)

    is_built_in = isinstance(source, str) and ":" not in source
    if is_built_in:
        is_plain = not arguments and not declaration.get("pooled")
        require(is_plain, "a built-in model takes no arguments and cannot be pooled", declaration)
        return _resolve_built_in(source, registry)
    if isinstance(source, Mapping):
        is_valid = registry is WARNING_MODELS and source
        require(is_valid, "a model's mapping needs the key 'source'", source)
        return _combine_hazard_models(source, pooled=is_pooled)
    if isinstance(source, str):
        name = source.partition(":")[2]
        source, source_hashes = _import_model(source)
    else:
        name = getattr(source, "name", None) or getattr(source, "__name__", type(source).__name__)
        source_hashes = []
    model = _to_model(_construct_model(source, str(name), arguments), str(name), registry)
    details = [] if hasattr(source, "get_params") else [f"{k}={arguments[k]!r}" for k in arguments]
    model_spec = _build_model_spec(model, str(name), [*details, *source_hashes])
    return replace(model_spec, is_pooled=is_pooled)


def _resolve_built_in(source: str, registry: ModelRegistry) -> ModelSpec:
    name = normalize_column_name(source).removesuffix("_warn")
    names = [*registry.built_in, "auto"] if registry is WARNING_MODELS else [*registry.built_in]
    if name not in names:
        hint = format_suggestion(name, names)
        raise InputError(f"unknown model {source!r}; {hint} (your own is package.module:name)")
    if name == "auto":
        return _combine_hazard_models({hazard: hazard for hazard in HAZARD_MODELS}, pooled=False)
    return replace(_build_model_spec(registry.built_in[name](), name), is_built_in=True)


def _combine_hazard_models(model_sources: Mapping[str, Any], *, pooled: bool) -> ModelSpec:
    spec_by_hazard = {
        normalize_hazard(hazard): resolve_model(source, pooled=pooled)
        for hazard, source in model_sources.items()
    }
    specs = spec_by_hazard.values()
    if len({spec.is_pooled for spec in specs}) > 1:
        raise InputError("the models of all hazards must be pooled, or none; a built-in one is not")
    models: dict[str | None, WarningModel] = {}
    for hazard, spec in spec_by_hazard.items():
        # The mapping overrides the model's own ``hazard`` attribute.
        models[hazard] = spec.models.get(hazard, next(iter(spec.models.values())))
    return ModelSpec(
        "+".join(dict.fromkeys(spec.name for spec in specs)),
        " + ".join(spec.version for spec in specs),
        models,
        is_pooled=all(spec.is_pooled for spec in specs),
    )


def _import_model(path: str) -> tuple[Any, list[str]]:
    """Import ``package.module:name``. Return the object, and the hashes of its source files."""
    from replaylib.hindcast.models.module_loader import load_model

    try:
        return load_model(path)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"cannot load the model {path!r}: {cause}") from error


def _build_model_spec(model: Any, name: str, details: Sequence[str] = ()) -> ModelSpec:
    version = ", ".join([str(getattr(model, "version", "unstated")), *details])
    hazard = getattr(model, "hazard", None)
    return ModelSpec(name, version, {normalize_hazard(hazard) if hazard else ANY_HAZARD: model})


def _construct_model(source: Any, name: str, arguments: Mapping[str, Any]) -> Any:
    """Instantiate ``source`` if it is a class.

    Only a class that predicts gets ``arguments``, so a params file cannot call arbitrary code.
    """
    can_predict = hasattr(source, "predict") or hasattr(source, "predict_proba")
    if arguments and not (inspect.isclass(source) and can_predict):
        raise InputError(f"the model {name} takes no arguments: it is not a class with predict")
    if not inspect.isclass(source):
        return source
    try:
        return source(**arguments)
    except Exception as error:
        raise InputError(
            f"the model class {name} cannot be built from the constructor arguments "
            f"{dict(arguments)}: {error}. Correct them, or pass an instance"
        ) from error


def _to_model(source: Any, name: str, registry: ModelRegistry) -> Any:
    """Convert an instance, estimator or function to an object with ``predict``."""
    if hasattr(source, "get_params"):
        return registry.wrap_estimator(source, name)
    if hasattr(source, "predict"):
        return source
    if callable(source):
        return SimpleNamespace(predict=source)
    raise InputError(f"the model {name} is not a function and has no predict method")
