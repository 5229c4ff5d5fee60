"""Gets a model from the hub into the cache. It runs in the child process, which may be killed at any moment."""

import hashlib
import json
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import filelock
import httpx2
import huggingface_hub as hub
from huggingface_hub import constants
from huggingface_hub.errors import FileMetadataError, HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from observable_agent.models.local.convert import convert, convertible
from observable_agent.models.local.source import DEFAULT_GGUF_REPOSITORY, DEFAULT_REPOSITORY, size
from observable_agent.models.protocol import ModelError

Report = Callable[[str], None]
T = TypeVar("T")

STALL_SECONDS = 120
PAUSE_SECONDS = (0.5, 3.0)
"""Before each further try of a request."""
_NOT_A_MODEL = re.compile(r"mmproj|imatrix\.gguf|-\d+-of-\d+|(^|/)(mtp|dflash|eagle\d?|draft)-", re.IGNORECASE)
_COMPANION = re.compile(r"(?<![a-z])(mtp|dflash|eagle\d?|draft(er)?)(?![a-z])", re.IGNORECASE)
QUANTISATIONS = ("q4_0", "q4_k_m", "q4", "q5", "q8_0", "")
"""Best first, for a CPU."""
DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
NOT_SERVED = (401, 403, 404)
_HUB_ERRORS = (httpx2.HTTPError, HfHubHTTPError, OfflineModeIsEnabled, FileMetadataError, json.JSONDecodeError)
"""The last two mean that something else answered, such as the sign-in page of a network."""


def fetch(repository: str, target: Path, report: Report) -> None:
    """The target appears whole or not at all. What was downloaded before an interruption is kept."""
    work = target.with_name("unfinished")
    target.parent.mkdir(parents=True, exist_ok=True)
    report(f"Waiting for another process that is fetching {repository}")
    with filelock.FileLock(target.with_name("lock")):
        if not target.exists():
            report(f"Looking for {repository} on the hub")
            work.mkdir(exist_ok=True)
            try:
                _obtain(repository, work, report).replace(target)
            except _HUB_ERRORS as error:
                raise _hub_error(repository, error) from None
        shutil.rmtree(work, ignore_errors=True)


def _obtain(repository: str, work: Path, report: Report) -> Path:
    ready_made = DEFAULT_GGUF_REPOSITORY if repository == DEFAULT_REPOSITORY else f"{repository}-GGUF"
    files = _files(repository)
    if name := best_gguf(files):
        return _download(repository, name, work, report)
    try:
        if name := best_gguf(_files(ready_made)):
            return _download(ready_made, name, work, report)
    except HfHubHTTPError as error:
        if error.response.status_code not in NOT_SERVED:
            raise

    weights = [name for name in files if re.fullmatch(r"model[\w-]*\.safetensors", name)]
    for name in DESCRIPTIONS:
        if name in files:
            _download(repository, name, work, report)
    message = f"{repository} has no GGUF file and can't be converted here: name a repository that has one."
    if not weights or not convertible(work):
        raise ModelError("model_not_found", message)
    for number, name in enumerate(weights, 1):
        _download(repository, name, work, report, f" (part {number} of {len(weights)})" if weights[1:] else "")
    converted = work / "converted.gguf"
    try:
        convert(work, converted, lambda share: report(f"Converting {repository}, once: {share:.0%}"))
    except (LookupError, ValueError):
        shutil.rmtree(work)
        raise ModelError("model_not_found", message) from None
    return converted


def best_gguf(files: list[str]) -> str | None:
    whole = [name for name in files if name.endswith(".gguf") and not _NOT_A_MODEL.search(name)]
    # A whole model may have such a word in its name too, but then so do all the repository's files.
    whole = [name for name in whole if not _COMPANION.search(name)] or whole
    return next((name for kind in QUANTISATIONS for name in whole if kind in name.lower()), None)


def _files(repository: str) -> list[str]:
    listing = _patiently(lambda: hub.model_info(repository, timeout=constants.HF_HUB_ETAG_TIMEOUT))
    return sorted(file.rfilename for file in listing.siblings or [])


def _patiently(ask: Callable[[], T], *, was_reached: bool = False) -> T:
    for pause in PAUSE_SECONDS:
        try:
            return ask()
        except _HUB_ERRORS as error:
            if not (_may_pass(error) or (was_reached and isinstance(error, httpx2.TransportError))):
                raise
        time.sleep(pause)
    return ask()


def _may_pass(error: Exception) -> bool:
    """Whether the hub is there, but busy or slow. Someone who is offline is told at once."""
    if isinstance(error, HfHubHTTPError | httpx2.HTTPStatusError):
        return error.response.is_server_error or error.response.status_code == httpx2.codes.TOO_MANY_REQUESTS
    return isinstance(error, httpx2.ReadTimeout | httpx2.ReadError | httpx2.RemoteProtocolError)


def _download(repository: str, name: str, work: Path, report: Report, which: str = "") -> Path:
    """The hub's own client starts again from nothing once its process has been killed, so we ask for the rest."""
    target = work / Path(name).name
    if target.exists():
        return target
    url = hub.hf_hub_url(repository, name)
    remote = _patiently(lambda: hub.get_hf_file_metadata(url, timeout=STALL_SECONDS))
    # Named for its version, so that the start of one is never joined to the end of another.
    part = work / f"{hashlib.sha256(f'{name} {remote.etag}'.encode()).hexdigest()[:16]}.part"
    part.touch()
    total = remote.size or 0

    def tell(done: int) -> None:
        report(f"Downloading {repository}{which}, once: {size(done)} of {size(total)}")

    def get_the_rest() -> None:
        if not total or part.stat().st_size < total:
            _append(url, part, tell)

    _patiently(get_the_rest, was_reached=True)
    if remote.etag and len(remote.etag) == 64:  # For a large file, the hub's tag is its SHA-256.
        with part.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != remote.etag:
                part.unlink()
                raise ModelError("unavailable", f"{name} was damaged on its way from the hub: try again.")
    return part.replace(target)


def _append(url: str, part: Path, tell: Callable[[int], None]) -> None:
    have = part.stat().st_size
    headers = build_hf_headers() | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with hub.get_session().stream("GET", url, headers=headers, timeout=STALL_SECONDS, follow_redirects=True) as reply:
        reply.raise_for_status()
        with part.open("ab" if reply.status_code == httpx2.codes.PARTIAL_CONTENT else "wb") as file:
            for chunk in reply.iter_bytes():
                file.write(chunk)
                tell(file.tell())


def _hub_error(repository: str, error: Exception) -> ModelError:
    if isinstance(error, HfHubHTTPError) and error.response.status_code in NOT_SERVED:
        return ModelError(
            "model_not_found", f"The hub doesn't serve {repository}: check the name, or set HF_TOKEN if it is gated."
        )
    trouble = "is busy or keeps breaking off" if _may_pass(error) else "can't be reached"
    remedy = "try again later" if _may_pass(error) else "connect and try again"
    return ModelError(
        "unavailable",
        f"{repository} isn't cached yet and the Hugging Face hub {trouble}: "
        f"{remedy}, use --model local:FILE.gguf, or set GEMINI_API_KEY.",
        retry=False,
    )
