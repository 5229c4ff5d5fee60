"""The scripted chat-completions server. It notes when each stamped token leaves, and does as little else as it can."""

import asyncio
import json
import re
import time
from collections import defaultdict
from functools import lru_cache
from typing import Any, cast

from benchmarks.speed.script import Script

_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: %b\r\ntransfer-encoding: chunked\r\n\r\n"
_RESULT = re.compile(r"Item (\d+) weighs")

notes: dict[str, dict[str, Any]] = defaultdict(lambda: {"sent": [], "steps": [], "dropped": None})
"""For each script's name. GET /NAME gives them, and forgets them."""


class Connection(asyncio.Protocol):
    """Callbacks and not tasks: with a hundred streams open, this process shares the cores with the one measured."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._loop = asyncio.get_running_loop()
        self._received = b""
        self._next: asyncio.TimerHandle | None = None

    def connection_lost(self, error: Exception | None) -> None:
        if self._next:
            self._next.cancel()
            self._notes["dropped"] = time.time()

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, whole, body = self._received.partition(b"\r\n\r\n")
        length = re.search(rb"content-length: *(\d+)", head.lower())
        if not whole or (length and len(body) < int(length[1])):
            return
        self._received = b""
        if body:
            self._begin(body.decode())
        else:
            noted = json.dumps(notes.pop(head.split()[1][1:].decode(), None)).encode()
            self._transport.write(_HEAD % b"application/json" + _chunk(noted) + _chunk(b""))

    def _begin(self, request: str) -> None:
        self._script = script = Script.find(request)
        step = max(map(int, _RESULT.findall(request)), default=0) + 1
        self._notes = notes[script.name]
        self._notes["steps"].append(step)
        self._numbers, self._ending = iter(script.numbers(step)), _ending(script, step, request)
        self._due = self._loop.time()
        self._transport.write(_HEAD % b"text/event-stream" + _event({"role": "assistant", "content": ""}))
        self._write()

    def _write(self) -> None:
        """Each token is a write of its own, as from a real server."""
        script, self._next = self._script, None
        for number in self._numbers:
            if script.is_stamped(number):
                self._notes["sent"].append((number, time.time()))
            self._transport.write(_token(script.token(number)))
            if script.rate:
                self._due += 1 / script.rate
                self._next = self._loop.call_at(self._due, self._write)
                return
        self._transport.write(self._ending)


def _ending(script: Script, step: int, request: str) -> bytes:
    call: tuple[str, object] | None = None
    if step < script.steps:
        call = "look_up", {"item": step}
    elif '"final_answer"' in request:  # smolagents ends a run only by this tool
        call = "final_answer", {"answer": "Done."}
    events = []
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        events = [_event({"tool_calls": [{"index": 0, "id": f"call{step}", "type": "function", "function": function}]})]
    read = len(request) // 4
    usage = {"prompt_tokens": read, "completion_tokens": script.tokens, "total_tokens": read + script.tokens}
    events.append(_event({}, "tool_calls" if call else "stop", usage=usage))
    return b"".join([*events, _chunk(b"data: [DONE]\n\n"), _chunk(b"")])


@lru_cache(maxsize=4096)
def _token(text: str) -> bytes:
    return _event({"content": text})


def _event(delta: dict[str, Any], finish: str | None = None, **more: object) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    event = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": [choice]}
    return _chunk(f"data: {json.dumps(event | more)}\n\n".encode())


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


async def serve() -> None:
    async with await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=1024) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve())
