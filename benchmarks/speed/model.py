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
_RESULT = re.compile(rb"(?s:.*)Item (\d+) weighs")
"""The last of them."""
_TASK_WITHIN = 100_000

notes: dict[str, dict[str, Any]] = defaultdict(lambda: {"sent": [], "steps": [], "dropped": None, "read": 0})
"""For each script's name. GET /NAME gives them, and forgets them."""


class Connection(asyncio.Protocol):
    """Callbacks and not tasks: with a hundred streams open, this process shares the cores with the one measured."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._loop = asyncio.get_running_loop()
        self._received = bytearray()
        self._next: asyncio.TimerHandle | None = None

    def connection_lost(self, error: Exception | None) -> None:
        if self._next:
            self._next.cancel()
            self._notes["dropped"] = time.time()

    def data_received(self, data: bytes) -> None:
        self._received += data
        if (end := self._received.find(b"\r\n\r\n")) < 0:
            return
        head = self._received[: end + 4]
        length = re.search(rb"content-length: *(\d+)", head.lower())
        if length and len(self._received) < len(head) + int(length[1]):
            return
        body, self._received = self._received, bytearray()
        del body[: len(head)]
        if body:
            self._begin(body)
        else:
            noted = json.dumps(notes.pop(head.split()[1][1:].decode(), None)).encode()
            self._transport.write(_HEAD % b"application/json" + _chunk(noted) + _chunk(b""))

    def _begin(self, request: bytearray) -> None:
        self._script = script = Script.find(request[:_TASK_WITHIN].decode(errors="ignore"))
        step = int(result[1]) + 1 if (result := _RESULT.match(request)) else 1
        self._notes = notes[script.name]
        self._notes["steps"].append(step)
        self._notes["read"] += len(request)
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


def _ending(script: Script, step: int, request: bytearray) -> bytes:
    call: tuple[str, object] | None = None
    if step < script.steps:
        call = "look_up", {"item": step}
    elif b'"final_answer"' in request:  # smolagents ends a run only by this tool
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
