"""How a call is written in the prompt, held to its form by a grammar, and read back.

A tool that needs just one string is called as name("text", option=1), which costs few tokens and which small models
write well. Any other is called as name({"key": value}).
"""

import json
import re
from typing import Any

from observable_agent.log.events import Call, ToolSpec

_RULES = r"""
character ::= [^"\\\x00-\x1f] | "\\" ["\\nt]
string ::= "\"" character+ "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,15})
"""
_ARGUMENT = re.compile(r'(?:, (\w+)=)?("(?:[^"\\]|\\.)*"|-?\d+)')


def main_argument(tool: ToolSpec) -> str | None:
    """The one required string, if the tool is called in the short way."""
    parameters = _parameters(tool)
    plain = all(
        name.isidentifier() and schema.get("type") in ("string", "integer") and "enum" not in schema
        for name, schema in parameters.items()
    )
    match tool.parameters.get("required"):
        case [str(name)] if plain and parameters.get(name, {}).get("type") == "string":
            return name
    return None


def takes_sums(tool: ToolSpec) -> bool:
    return tool.is_calculator and main_argument(tool) == "expression"


def signature(tool: ToolSpec) -> str:
    parameters = _parameters(tool)
    if main := main_argument(tool):
        arguments = main
        hints = [f" Optional: {name}={_hint(schema)}" for name, schema in parameters.items() if name != main]
        hints.insert(0, f" {main}: {parameters[main]['description']}" if parameters[main].get("description") else "")
    else:
        arguments = _type(tool.parameters | {"properties": parameters}, tool.parameters.get("$defs", {}))
        hints = [f" {name}: {schema['description']}" for name, schema in parameters.items() if "description" in schema]
    return f"{tool.name}({arguments}): {tool.description}{''.join(hints)}"


def written(call: Call, tool: ToolSpec | None) -> str:
    main = main_argument(tool) if tool else None
    if call.broken or main is None or main not in call.arguments:
        return f"{call.tool}({call.broken or _json(call.arguments)})"
    options = (f", {name}={_json(value)}" for name, value in call.arguments.items() if name != main)
    return f"{call.tool}({_json(call.arguments[main])}{''.join(options)})"


def grammar(label: str, tools: list[ToolSpec], values: dict[str, list[str]], otherwise: str | None) -> str:
    """GBNF for the label and a call. It ends at the bracket if the arguments are an object: a schema holds those."""
    choices = [_json(f"{label} {tool.name}(") + _short_arguments(tool, values.get(tool.name)) for tool in tools]
    return f"root ::= {' | '.join([*choices, _json(otherwise)] if otherwise else choices)}{_RULES}"


def line_of(words: list[str]) -> str:
    """GBNF for the rest of a labelled line."""
    return "root ::= " + " | ".join(_json(f" {word}\n") for word in words)


def read(call_id: str, tool: ToolSpec, arguments: str) -> Call:
    """From what follows the opening bracket. The token limit may have cut it short."""
    try:
        if main := main_argument(tool):
            if not arguments.endswith(")") or _ARGUMENT.sub("", arguments) != ")":
                raise ValueError(arguments)
            values = {name or main: json.loads(value) for name, value in _ARGUMENT.findall(arguments)}
        else:
            values = json.loads(arguments)
        return Call(id=call_id, tool=tool.name, arguments=values)
    except ValueError:
        return Call(id=call_id, tool=tool.name, broken=arguments)


def _short_arguments(tool: ToolSpec, values: list[str] | None) -> str:
    if not (main := main_argument(tool)):
        return ""
    options = (f" ({_json(f', {name}=')} {s['type']})?" for name, s in _parameters(tool).items() if name != main)
    first = f" ({' | '.join(_json(_json(value)) for value in values)})" if values else " string"
    return first + "".join(options) + r' ")\n"'


def _parameters(tool: ToolSpec) -> dict[str, dict[str, Any]]:
    properties = tool.parameters.get("properties") or {}
    return {name: schema if isinstance(schema, dict) else {} for name, schema in properties.items()}


def _hint(schema: dict[str, Any]) -> str:
    return f"{schema['type']}. {schema.get('description', '')}".rstrip()


def _type(schema: Any, definitions: dict[str, Any]) -> str:
    match schema:
        case {"$ref": str(reference)}:
            # Each definition is opened once on a path, as one may refer to itself.
            others = dict(definitions)
            return _type(others.pop(reference.rpartition("/")[2], None), others)
        case {"enum": [*choices]}:
            return " | ".join(map(_json, choices))
        case {"anyOf": [*choices]} | {"oneOf": [*choices]}:
            return " | ".join(_type(choice, definitions) for choice in choices)
        case {"items": items}:
            return f"[{_type(items, definitions)}]"
        case {"properties": dict(fields)}:
            marks = {name: "" if name in schema.get("required", ()) else " (optional)" for name in fields}
            return (
                "{" + ", ".join(f'"{name}": {_type(fields[name], definitions)}{marks[name]}' for name in fields) + "}"
            )
        case {"type": str(name)}:
            return name
    return "any"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
