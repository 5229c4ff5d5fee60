"""A call's arguments, held against the tool's JSON Schema. Deeper checks are left to the tool's own validator."""

import json
from typing import Any

from observable_agent.log.events import SCHEMA_CHOICES, Call, ToolSpec
from observable_agent.tools.tool import ArgumentError, brief

Schema = dict[str, Any]


def checked_arguments(call: Call, spec: ToolSpec) -> dict[str, Any]:
    if call.broken is not None:
        raise ArgumentError(f"the arguments weren't a JSON object: {brief(call.broken)}")
    root = spec.parameters
    known, required = root.get("properties", {}), root.get("required", [])
    problems = [f"the argument '{name}' is missing" for name in required if name not in call.arguments]
    problems += [f"there is no argument '{brief(name)}'" for name in spec.lacks(call.arguments)]
    if problems:
        raise ArgumentError("; ".join(problems[:5]) + ".")
    return {
        name: value
        for name, value in _members(call.arguments, _options(root, root), root).items()
        if value is not None or name in required or "null" in _types(_options(known.get(name), root))
    }


def how_to_call(spec: ToolSpec) -> str:
    root = spec.parameters
    arguments = ", ".join(
        f'"{name}": {"|".join(_types(_options(schema, root))) or "value"}'
        + ("" if name in root.get("required", []) else " (optional)")
        for name, schema in root.get("properties", {}).items()
    )
    return f"Call {spec.name} with {{{arguments}}}."


def _options(schema: object, root: Schema, followed: tuple[str, ...] = ()) -> list[Schema]:
    """The schema, and those that it refers to or offers a choice of."""
    if not isinstance(schema, dict):
        return []
    inner = [option for choice in SCHEMA_CHOICES for option in schema.get(choice, [])]
    if isinstance(reference := schema.get("$ref"), str) and reference not in followed:
        target: Any = root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        inner, followed = [*inner, target], (*followed, reference)
    return [schema, *(option for each in inner for option in _options(each, root, followed))]


def _types(options: list[Schema]) -> list[str]:
    named = [option.get("type", []) for option in options]
    return list(dict.fromkeys(name for each in named for name in ([each] if isinstance(each, str) else each)))


def _coerced(value: Any, options: list[Schema], root: Schema) -> Any:
    """Models quote numbers, lists and objects, and leave the quotes off strings of digits."""
    wanted = set(_types(options))
    if isinstance(value, str) and wanted and "string" not in wanted:
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return value
    if type(value) in (int, float) and "string" in wanted and not wanted & {"number", "integer"}:
        return str(value)
    if isinstance(value, list) and "array" in wanted:
        items = [each for option in options for each in _options(option.get("items"), root)]
        return [_coerced(item, items, root) for item in value]
    if isinstance(value, dict) and "object" in wanted:
        return _members(value, options, root)
    return value


def _members(given: dict[str, Any], options: list[Schema], root: Schema) -> dict[str, Any]:
    """Models write null or "" for what they mean to leave out. Where that can't be its value, it is left out."""
    members = {}
    for name, value in given.items():
        declared = [option["properties"][name] for option in options if name in option.get("properties", {})]
        schemas = declared or [option.get("additionalProperties") for option in options]
        kinds = [each for schema in schemas for each in _options(schema, root)]
        value, wanted = _coerced(value, kinds, root), _types(kinds)
        if value is None:
            unfit = "null" not in wanted
        else:
            unfit = isinstance(value, str) and not value.strip() and not any(_takes(value, each) for each in kinds)
        optional = declared and not any(name in option.get("required", []) for option in options)
        if not (unfit and wanted and optional):
            members[name] = None if unfit and "null" in wanted else value
    return members


def _takes(blank: str, schema: Schema) -> bool:
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [blank])
    return "string" in _types([schema]) and blank in choices and not (schema.get("format") or schema.get("minLength"))
