"""A client of llama.cpp's server in the child process: messages to tokens, the prompt cache, and completions."""

import asyncio
import hashlib
import json
import re
import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from observable_agent.log.events import Usage
from observable_agent.log.text import well_formed
from observable_agent.models.local.engine import POLL_SECONDS, PROGRESS_SECONDS, Engine
from observable_agent.models.protocol import ModelError, Progress

REPLY_ROOM = 64
"""Tokens that must be free for the model to be asked at all."""
PREFIX_WORTH_SAVING = 50
SAVED_PREFIXES = 6
QUIET_SECONDS = 3.0
"""Reading that is over sooner than this isn't reported."""

_PLACEHOLDER = re.compile(r"@@(\d+)@@")


@dataclass(frozen=True)
class End:
    """Why a completion ended."""

    word: str = ""
    cut: bool = False


class Llama:
    """One step's conversation with the server. Leaving a completion closes its connection, which stops the work."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # The server hangs up after a stream without saying so, so no connection is used twice.
        limits = httpx2.Limits(max_keepalive_connections=0)
        transport = httpx2.AsyncHTTPTransport(uds=str(engine.socket), verify=False, limits=limits)
        self._http = httpx2.AsyncClient(transport=transport, base_url="http://localhost", timeout=None, trust_env=False)
        self._context = engine.plan.context
        self._prefix: list[int] = []
        self._head: list[int] = []
        self.usage: Usage | None = None

    async def aclose(self) -> None:
        await self._http.aclose()

    async def set_messages(self, messages: list[dict[str, str]], shared: int = 1) -> None:
        """The model's own template frames the messages. It never sees their text, so no text can pose as a frame."""
        properties = (await self._http.get("/props")).json()
        self._context = min(self._context, properties["default_generation_settings"]["n_ctx"])
        blanks = [{"role": message["role"], "content": f"@@{number}@@"} for number, message in enumerate(messages)]
        if "/system_override" in properties["chat_template"]:
            # Otherwise SmolLM3's template begins with the date, and each new day would void the saved prefix.
            blanks[0]["content"] += "/system_override"
        framed = await self._post("/apply-template", messages=blanks, chat_template_kwargs={"enable_thinking": False})
        for place, piece in enumerate(_PLACEHOLDER.split(framed["prompt"])):
            if place % 2:
                self._head += await self._tokens(messages[int(piece)]["content"])
            else:
                self._head += await self._tokens(piece, parse_special=True, add_special=not place)
            if place == 2 * shared:
                self._prefix = self._head.copy()
        self._room(self._head, REPLY_ROOM)

    async def prime(self) -> AsyncGenerator[Progress, None]:
        """Get the part that every run begins with into memory: from disk if some process has read it before."""
        plan, model = self._engine.plan, self._engine.plan.source.file
        with suppress(OSError):  # Without a folder to save in, the prefix is read with the rest of the prompt.
            identity = (str(model), model.stat().st_mtime_ns, plan.slots, self._prefix)
            name = f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.kv"
            if name in self._engine.primed or len(self._prefix) < PREFIX_WORTH_SAVING:
                return
            plan.prompts.mkdir(parents=True, exist_ok=True, mode=0o700)
            while not self._engine.priming.acquire(blocking=False):
                await asyncio.sleep(POLL_SECONDS)
            try:
                if name in self._engine.primed:
                    return
                if not await self._slot(0, "restore", name):
                    body = {"prompt": self._prefix, "n_predict": 1, "id_slot": 0}
                    async with aclosing(self._stream(body, "Reading the instructions and tools, once")) as chunks:
                        async for chunk in chunks:
                            if isinstance(chunk, Progress):
                                yield chunk
                    await self._save(name)
                for slot in range(1, plan.slots):
                    await self._slot(slot, "restore", name)
                self._engine.primed.add(name)
                (plan.prompts / name).touch()
            finally:
                self._engine.priming.release()

    async def complete(self, written: str, limit: int, **options: Any) -> AsyncGenerator[str | Progress | End, None]:
        """Carry on from what is written of the model's turn."""
        prompt = self._head + await self._tokens(written)
        room = self._room(prompt, 1 if self.usage else REPLY_ROOM)
        body = {"prompt": prompt, "n_predict": min(limit, room), "temperature": 0, **options}
        async with aclosing(self._stream(body, "Reading")) as chunks:
            async for chunk in chunks:
                if isinstance(chunk, Progress):
                    yield chunk
                    continue
                if chunk["content"]:
                    yield chunk["content"]
                if chunk["stop"]:
                    usage = self.usage or Usage(input_tokens=len(prompt), cached_tokens=chunk["timings"]["cache_n"])
                    total = usage.output_tokens + chunk["tokens_predicted"]
                    self.usage = usage.model_copy(update={"output_tokens": total})
                    yield End(chunk["stopping_word"], cut=chunk["stop_type"] == "limit")

    def _room(self, prompt: list[int], needed: int) -> int:
        room = self._context - len(prompt) - 1
        if room < needed:
            raise ModelError(
                "context",
                f"This run needs {len(prompt) + needed + 1:,} tokens, and the local model's context holds "
                f"{self._context:,}: shorten the task, raise OBSERVABLE_AGENT_LOCAL_CONTEXT, or use another model.",
            )
        return room

    async def _save(self, name: str) -> None:
        folder = self._engine.plan.prompts
        unfinished = folder / f"{uuid.uuid4().hex}.part"
        if await self._slot(0, "save", unfinished.name):
            unfinished.replace(folder / name)
        unfinished.unlink(missing_ok=True)
        for old in sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-SAVED_PREFIXES]:
            old.unlink()

    async def _slot(self, slot: int, action: str, name: str) -> bool:
        reply = await self._http.post(f"/slots/{slot}", params={"action": action}, json={"filename": name})
        return reply.is_success

    async def _tokens(self, text: str, *, parse_special: bool = False, add_special: bool = False) -> list[int]:
        text = well_formed(text)
        reply = await self._post("/tokenize", content=text, parse_special=parse_special, add_special=add_special)
        return list(reply["tokens"])

    async def _post(self, path: str, **body: Any) -> Any:
        return _checked((await self._http.post(path, json=body)).json())

    async def _stream(self, body: dict[str, Any], reading: str) -> AsyncGenerator[Any, None]:
        # Progress is also how the server learns that we have gone: it finds out when it next writes to us.
        body = body | {"stream": True, "return_progress": True}
        due = time.monotonic() + QUIET_SECONDS
        async with self._http.stream("POST", "/completion", json=body) as reply:
            if reply.is_error:
                _checked(json.loads(await reply.aread()))
            async for event in httpx2.EventSource(reply):
                chunk = _checked(json.loads(event.data))
                if not (read := chunk.get("prompt_progress")):
                    yield chunk
                elif time.monotonic() >= due and read["cache"] < read["processed"] < read["total"]:
                    due = time.monotonic() + PROGRESS_SECONDS
                    done, total = read["processed"] - read["cache"], read["total"] - read["cache"]
                    yield Progress(f"{reading}: {done:,} of {total:,} tokens")


def _checked(reply: Any) -> Any:
    if "error" in reply:
        problem = reply["error"]["message"].strip().partition("\n")[0][:200]
        raise ModelError("bad_request", f"llama.cpp refused the request ({problem}): try another model.")
    return reply
