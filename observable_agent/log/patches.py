"""One JSON value as a change to another. A request repeats the one before it, so the log keeps only the change.

A patch is an object with one key:

- `set`: the new value.
- `fields`: for an object. Each of its keys in order, with a patch, or null where the value stays.
- `parts`: for a list, or the lines of a text. `[start, end]` keeps that stretch of the old one, `{"add": […]}` adds
  a stretch, and `{"edit": index, "patch": …}` is an old item, changed.
"""

import json
from itertools import takewhile
from operator import is_
from typing import Any

Patch = dict[str, Any]
LONG_TEXT = 200
"""A shorter text is cheaper to repeat than to patch."""


def patch(old: Any, new: Any) -> Patch | None:
    """None if nothing has changed."""
    if isinstance(old, list) and isinstance(new, list):
        parts = _list_parts(old, new)
        return None if parts == ([[0, len(old)]] if old else []) else {"parts": parts}
    if isinstance(old, dict) and isinstance(new, dict):
        fields = {key: patch(old[key], value) if key in old else {"set": value} for key, value in new.items()}
        return {"fields": fields} if any(fields.values()) or list(old) != list(new) else None
    if type(old) is type(new) and old == new:
        return None
    # Whole lines, so that a secret is never split, and masking it moves nothing. A private key alone spans lines.
    if isinstance(old, str) and isinstance(new, str) and len(new) > LONG_TEXT and "PRIVATE KEY" not in old + new:
        return {"parts": _list_parts(old.split("\n"), new.split("\n"))}
    return {"set": new}


def patched(old: Any, change: Any) -> Any:
    """Shares what is unchanged with `old`. A patch that doesn't fit raises LookupError or TypeError."""
    if change is None:
        return old
    if not isinstance(change, dict):  # a mask, in place of the patch under a secret key
        return change
    if "set" in change:
        return change["set"]
    if "fields" in change:
        return {key: patched(dict(old).get(key), inner) for key, inner in dict(change["fields"]).items()}
    items, new, kept = old.split("\n") if isinstance(old, str) else old, [], 0
    for part in change["parts"]:
        if "add" in part:
            new += part["add"]
            continue
        stretch = items[part[0] : part[1]] if isinstance(part, list) else [patched(items[part["edit"]], part["patch"])]
        new += stretch
        if (kept := kept + len(stretch)) > len(items):  # else a small file could double a request at every step
            raise LookupError("a patch keeps more than there was")
    return "\n".join(new) if isinstance(old, str) else new


def _list_parts(old: list[Any], new: list[Any]) -> list[Any]:
    shared = sum(takewhile(bool, map(is_, old, new)))  # these needn't be written out to be compared
    was, now = ([*[""] * shared, *map(json.dumps, items[shared:])] for items in (old, new))
    places: dict[str, list[int]] = {}
    for index in reversed(range(shared, len(was))):
        places.setdefault(was[index], []).append(index)
    wanted, used = set(now), set[int]()
    parts: list[Any] = [[0, shared]] if shared else []
    at = shared
    for item, text in zip(new[shared:], now[shared:], strict=True):
        free = places.get(text, [])
        while free and free[-1] in used:
            free.pop()
        in_place = at < len(was) and at not in used
        if (in_place and was[at] == text) or free:
            at = at if in_place and was[at] == text else free[-1]
            if parts and isinstance(parts[-1], list) and parts[-1][1] == at:
                parts[-1][1] += 1
            else:
                parts.append([at, at + 1])
        elif in_place and was[at] not in wanted and (edit := _edit(old[at], item, len(text))):
            parts.append({"edit": at, "patch": edit})
        else:
            if not (parts and "add" in parts[-1]):
                parts.append({"add": []})
            parts[-1]["add"].append(item)
            at += in_place and was[at] not in wanted  # it took that one's place
            continue
        used.add(at)
        at += 1
    return parts


def _edit(old: Any, new: Any, limit: int) -> Patch | None:
    """A patch, if that is shorter than the new item."""
    edit = patch(old, new) if isinstance(new, dict | list) else None
    return edit if len(json.dumps(edit)) < limit else None
