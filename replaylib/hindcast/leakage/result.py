"""The findings of a leakage audit, and their text and JSON."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from replaylib.errors import InputError, format_suggestion
from replaylib.inputs.names import normalize_column_name

ROW_TITLE = "leakage audit"
type SubjectKind = Literal["column", "model", "archive"]


class Finding(NamedTuple):
    """One suspected leak.

    Attributes:
        kind: what leaks.
        name: the name of that column, model or archive, by which a user declares it legitimate.
        cause: the evidence, as a predicate of the subject.
        remedy: how to remove the leak, as an imperative.
        evidence: the measurements behind ``cause``, as JSON values.
    """

    kind: SubjectKind
    name: str
    cause: str
    remedy: str
    evidence: Mapping[str, Any]

    @property
    def subject(self) -> str:
        """The column, model or archive, as text."""
        return "the archive" if self.kind == "archive" else f"the {self.kind} {self.name}"


@dataclass(frozen=True)
class LeakageAudit:
    """The result of a leakage audit.

    Attributes:
        audited: the names of the columns, models and archives that were tested, by kind.
        findings: each suspected leak, whether or not it is declared legitimate.
        declarations: the user's reason that a column, model or archive is legitimate, by name.
        is_enabled: whether the audit ran.
    """

    audited: Mapping[SubjectKind, Sequence[str]] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    declarations: Mapping[str, str] = field(default_factory=dict)
    is_enabled: bool = True

    @property
    def open_findings(self) -> list[Finding]:
        """The findings that are not declared legitimate."""
        return [finding for finding in self.findings if finding.name not in self.declarations]

    def bars_pass(self, model_name: str) -> bool:
        """Return whether an open finding concerns ``model_name`` or the inputs of all models."""
        return any(
            finding.kind != "model" or finding.name == model_name for finding in self.open_findings
        )

    @property
    def status(self) -> str:
        """``off``, ``suspected leak``, ``declared`` (every finding is) or ``no finding``."""
        if not self.is_enabled:
            return "off"
        if self.open_findings:
            return "suspected leak"
        return "declared" if self.findings else "no finding"

    @property
    def summary(self) -> str:
        """The text of the audit's row in a report."""
        if not self.is_enabled:
            return "off: no input or model was tested"
        if self.open_findings:
            text = f"SUSPECTED LEAK in {', '.join(item.subject for item in self.open_findings)}"
        else:
            counts = [
                f"{len(names)} {kind}{'s' if len(names) > 1 else ''}"
                for kind, names in self.audited.items()
                if names
            ]
            scope = f" in {' and '.join(counts)}" if counts else ""
            text = f"no {'undeclared ' if self.findings else ''}finding{scope}"
        declared = [f"{name} ({reason})" for name, reason in self.declarations.items()]
        return f"{text}; declared legitimate: {', '.join(declared)}" if declared else text

    @property
    def sentences(self) -> list[str]:
        """For a headline: each finding with its remedy or its declaration."""
        if not self.is_enabled:
            return ["The leakage audit was off."]
        sentences = []
        for finding in self.findings:
            statement = f"{finding.subject} {finding.cause}"
            if finding.name in self.declarations:
                reason = self.declarations[finding.name]
                sentences.append(f'Declared legitimate ("{reason}"): {statement}.')
            else:
                sentences.append(
                    f"Suspected leak: {statement}. {finding.remedy}; or, if it is legitimate, "
                    f"declare that with legitimate={{{finding.name!r}: 'REASON'}} "
                    "(--legitimate NAME=REASON)."
                )
        return sentences

    def to_dict(self) -> dict[str, Any]:
        """Return the audit as JSON values."""
        return {
            "status": self.status,
            "audited": {f"{kind}s": list(names) for kind, names in self.audited.items()},
            "findings": [
                {
                    "kind": finding.kind,
                    "name": finding.name,
                    "cause": finding.cause,
                    "declared": finding.name in self.declarations,
                    "evidence": dict(finding.evidence),
                }
                for finding in self.findings
            ],
            "declarations": dict(self.declarations),
        }


def resolve_declarations(legitimate: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Key each reason in ``legitimate`` by its spelling in ``names``.

    Raises:
        InputError: if a key is none of ``names``, or its reason is blank.
    """
    spellings = {normalize_column_name(name): name for name in names}
    declarations = {}
    for key, reason in legitimate.items():
        name = key if key in names else spellings.get(normalize_column_name(key))
        if name is None:
            hint = format_suggestion(key, names)
            raise InputError(f"legitimate: {key!r} is no column, model or archive; {hint}")
        if not reason.strip():
            raise InputError(f"legitimate: {key!r} needs a reason, which the report shows")
        declarations[name] = " ".join(reason.split())
    return declarations
