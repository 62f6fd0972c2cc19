"""A frame's brief: a short text summary, rendered from a fixed template valid for the frame."""

import copy
from collections.abc import Callable
from typing import Any

# Takes a GeoJSON frame and the template names, and returns one name.
TemplateChooser = Callable[[dict[str, Any], list[str]], object]

CLOSE_RANGE_M = 2000
# Each template describes the track with priority 1.
TEMPLATES = {
    "empty": "No tracks.",
    "hostile_close": (
        "Hostile track {track} is close: {range_m:,.0f} m from the site. Tracks held: {count}."
    ),
    "hostile": "Hostile track {track} is {range_m:,.0f} m from the site. Tracks held: {count}.",
    "unknown": "No hostile track. Unknown track {track} is {range_m:,.0f} m from the site.",
    "friendly": "Friendly tracks only. Tracks held: {count}.",
}


def build_brief(frame: dict[str, Any], chooser: TemplateChooser | None = None) -> dict[str, str]:
    """Build the brief of ``frame``, with the keys ``template``, ``chosen_by`` and ``text``.

    ``chooser`` can only select a valid template. Its raw output is never stored.
    """
    features = frame["features"]
    first_track = features[0]["properties"] if features else {}
    valid_templates = _find_valid_templates(first_track)

    template, chosen_by, label = valid_templates[0], "default", "[Synthetic]"
    if chooser is not None:
        choice = _call_chooser(chooser, frame)
        if choice in valid_templates:
            template, chosen_by = choice, "chooser"
        else:
            chosen_by, label = "default, the choice was refused", "[Synthetic; default brief]"
    text = TEMPLATES[template].format(count=len(features), **first_track)
    return {"template": template, "chosen_by": chosen_by, "text": f"{label} {text}"}


def _find_valid_templates(first_track: dict[str, Any]) -> list[str]:
    """Return the names of the templates valid for ``first_track``, the default first."""
    if not first_track:
        return ["empty"]
    classification = first_track["classification"]
    if classification == "hostile" and first_track["range_m"] < CLOSE_RANGE_M:
        return ["hostile_close", "hostile"]
    return [classification]  # Each classification has a template of the same name.


def _call_chooser(chooser: TemplateChooser, frame: dict[str, Any]) -> str:
    """Call ``chooser`` on a copy of ``frame``; return "" if it raises or returns a non-string."""
    try:
        choice = chooser(copy.deepcopy(frame), list(TEMPLATES))
    except Exception:
        return ""
    return choice.strip().lower() if isinstance(choice, str) else ""
