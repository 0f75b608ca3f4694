"""The settings and reasons as a JavaScript module, so that the page declares none of its own."""

import json
from functools import cache
from typing import Any, get_args, get_origin

from ..agent.reasons import PAUSES, REASONS
from ..agent.setting_list import SETTINGS, Setting
from ..agent.settings import Settings

LONG_TEXT = 1_000_000


@cache
def declarations() -> str:
    schemas = Settings.model_json_schema()["properties"]
    exports = {
        "SETTINGS": {
            name: _box(each, schemas[name]["anyOf"][0]) for name, each in SETTINGS.items()
        },
        "REASONS": {name: reason._asdict() for name, reason in REASONS.items()},
        "PAUSES": {name: pause.words for name, pause in PAUSES.items()},
    }
    return "".join(f"export const {name} = {json.dumps(v)};\n" for name, v in exports.items())


def _box(setting: Setting, schema: dict[str, Any]) -> dict[str, Any]:
    box = {"label": setting.about.label, "help": setting.about.help}
    if "enum" in schema:
        return box | {"choices": get_args(setting.type)}
    if setting.type is bool:
        return box | {"control": "checkbox"}
    if setting.type in (int, float):
        bounds = {"min": schema.get("minimum", 0), "max": schema["maximum"]}
        return box | bounds | {"control": "number", "step": 1 if setting.type is int else "any"}
    if get_origin(setting.type) in (list, dict):
        return box | {"control": "json"}
    return box | {"control": "textarea" if schema.get("maxLength", 0) >= LONG_TEXT else "text"}
