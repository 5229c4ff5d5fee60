"""From a server's error, in any provider's shape, to its kind."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal, SupportsBytes

from observable_agent.wire.echoes import own_words

MAX_ERROR_BYTES = 64_000
MAX_WAIT_SECONDS = 366 * 86_400

ErrorKind = Literal[
    "auth",
    "model_not_found",
    "bad_request",
    "rate_minute",
    "rate_unknown",
    "quota_day",
    "quota_zero",
    "billing",
    "unavailable",
    "blocked",
    "truncated",
    "malformed_tool_call",
    "stream_error",
    "empty_reply",
    "context",
]

_Signs = tuple[tuple[ErrorKind, str], ...]
# Every Gemini 429 mentions "billing details", so that word is no sign.
_BILLING = (
    r"insufficient.(quota|credits|balance)|credits are depleted|credit.balance|billing_(error|hard_limit|not_active)"
    r"|spend(ing)?.(limit|cap)|specified (\w+ )?API usage limits"
)
_WINDOWS: _Signs = (
    ("quota_day", r"per.?day|\b[RT]PD\b|\bdaily\b"),
    ("rate_minute", r"per.?(min|second)|\b[RT]PM\b"),
)
_QUOTAS: _Signs = (("quota_zero", r"\blimit: 0(?!\.?\d)"), ("billing", _BILLING))
_CAUSES: _Signs = (
    ("billing", _BILLING),
    ("malformed_tool_call", r"tool_use_failed|(error parsing|failed to parse) tool call"),
    (
        "context",
        r"context_length_exceeded|exceed_context_size|maximum (context|prompt|model) length|reduce the length of the"
        r"|(prompt|input) (is )?too long|input token count.{0,40}exceeds"
        r"|exceed\w* .{0,40}context.(length|size|window|limit)"
        r"|context (length|size|window) (\w+ ){0,2}exceeded|exceeded model token limit|range of input length"
        r"|greater than the context length|context length of only|`inputs` tokens \+ `max_new_tokens`",
    ),
    ("auth", r"api_key_invalid|(invalid|incorrect).api.key|api key (not valid|expired)|authentication_error"),
    (
        "blocked",
        r"content_filter|(content|bio)_policy|policy_violation|requires moderation"
        r"|(was|been) flagged|data_inspection_failed",
    ),
)
_NO_MODEL = (
    r"model_not_found|model_decommissioned|(invalid|unknown).model\b|not a valid model"
    r"|model\b.{0,80}not (exist|found)"
)
_THROTTLED = r"rate.?limit|resource_exhausted|too.many.requests"
_STATUSES: dict[int, ErrorKind] = {
    401: "auth",
    402: "billing",
    403: "auth",
    404: "model_not_found",
    408: "unavailable",
    413: "context",
}


class Failure(Exception):
    """A failed attempt, before it is put into words. The detail may hold anything that the server sent."""

    def __init__(
        self,
        kind: ErrorKind,
        detail: str = "",
        *,
        advice: str = "",
        retry: bool | None = None,
        retry_after: float | None = None,
    ) -> None:
        self.kind, self.detail, self.advice, self.retry = kind, detail, advice, retry
        self.retry_after = retry_after
        """Seconds until the server will take the request, if it said."""


def refusal(status: int, body: bytes, retry_after: str | None = None, sent: SupportsBytes = b"") -> Failure:
    """A response whose status isn't 200, with its Retry-After header and the body of its request."""
    if 300 <= status < 400:
        advice = "{address} redirects elsewhere, and a key is never sent on: give the final address as the base URL."
        return Failure("bad_request", f"HTTP {status}", advice=advice)
    text = body.decode(errors="replace")
    try:
        error = json.loads(text)
        said = _words(error)
    except (ValueError, RecursionError):
        error, said = text, "" if text.lstrip().startswith("<") else text
    text = own_words(error, bytes(sent), crashed=status >= 500)
    if status == 429:
        kind = _limit(text)
    else:
        usual = _STATUSES.get(status, "unavailable" if status >= 500 else "bad_request")
        if usual == "bad_request" and re.search(_NO_MODEL, text, re.IGNORECASE):
            usual = "model_not_found"
        cause = _first(_CAUSES, text)
        # A 422 is about the request's contents, so of all the causes only its length can be meant.
        kind = cause if cause and (status != 422 or cause == "context") else usual
    detail = f"HTTP {status}: {said}" if said.strip() else f"HTTP {status}"
    return Failure(kind, detail, retry_after=_wait(kind, text, retry_after))


def interruption(error: Any, sent: SupportsBytes = b"") -> Failure:
    """An error that came inside a stream, after HTTP 200."""
    text = own_words(error, bytes(sent))
    code = re.search(r'"(?:code|status|status_code)": "?(\d{3})\b', text)
    status = int(code[1]) if code else None
    cause = _first(_CAUSES, text)
    if status == 429 or (cause is None and re.search(_THROTTLED, text, re.IGNORECASE)):
        kind = _limit(text)
        return Failure(kind, _words(error), retry_after=_wait(kind, text))
    lasting = _STATUSES[status] if status in (401, 402, 403, 404) else None
    if re.search(r'"(code|type)": "invalid_prompt"', text):
        lasting = "bad_request"
    return Failure(cause or lasting or "stream_error", _words(error))


def _limit(text: str) -> ErrorKind:
    """Which limit a 429 is. Quota ids outrank the prose, and the delay that it suggests says nothing."""
    quota_ids = " ".join(re.findall(r'quota_?Id\\*":\s*\\*"([\w-]+)', text, re.IGNORECASE))
    return _first(_QUOTAS, text) or _first(_WINDOWS, quota_ids) or _first(_WINDOWS, text) or "rate_unknown"


def _wait(kind: ErrorKind, text: str, header: str | None = None) -> float | None:
    """The longest wait that the server names, in its header or in Gemini's RetryInfo."""
    waits = [float(seconds) for seconds in re.findall(r'retry_?[dD]elay\\*":\s*\\*"(\d{1,9}(?:\.\d+)?)s', text)]
    if header and re.fullmatch(r"\d{1,9}(\.\d+)?", header.strip()):
        waits.append(float(header))
    elif header:
        with suppress(ValueError, OverflowError):
            waits.append(max(parsedate_to_datetime(header).timestamp() - time.time(), 0))
    if not waits or kind not in ("rate_minute", "rate_unknown", "quota_day", "unavailable"):
        return None
    # For a daily cap, Gemini may quote what is left of the minute.
    return None if kind == "quota_day" and max(waits) <= 60 else min(max(waits), MAX_WAIT_SECONDS)


def _first(signs: _Signs, text: str) -> ErrorKind | None:
    return next((kind for kind, sign in signs if re.search(sign, text, re.IGNORECASE)), None)


def _words(error: Any) -> str:
    """The sentence for people, wherever this server puts it."""
    if isinstance(error, list) and error:
        return _words(error[0])
    if isinstance(error, dict):
        for field in ("metadata", "raw", "error", "message", "detail", "msg"):
            if words := _words(error.get(field)):
                return words
    return error if isinstance(error, str) else ""
