"""Long runs, in a process of their own. Prints the CPU seconds of all threads as JSON.

python -m benchmarks.speed.long_runs ours URL TASK...     our loop, and then only sending the same requests
python -m benchmarks.speed.long_runs program TASK         an agent written by hand, for `watch`
"""

import asyncio
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil

from benchmarks.speed.agents import MAX_STEPS
from benchmarks.speed.pages import look_up
from benchmarks.speed.script import Script


async def ours(url: str, *tasks: str) -> None:
    from observable_agent import Agent
    from observable_agent.log.events import RunFinished

    agent = Agent("compatible:scripted", base_url=url, tools=[look_up], builtin_tools=False, max_steps=MAX_STEPS)
    for task in tasks:
        for item in range(Script.find(task).steps):
            look_up(item)  # so that making the pages isn't counted
        began = answered = time.process_time()
        async for event in agent.stream(task):
            if isinstance(event, RunFinished):
                answered = time.process_time()
        spent = {"run": event.run_id, "loop": answered - began, "whole": time.process_time() - began}
        print(json.dumps(spent | {"sending": _send(url, _requests(event.run_id))}), flush=True)


def _requests(run_id: str) -> Iterator[bytes]:
    """Those of a stored run, byte for byte."""
    from observable_agent.config import load_settings
    from observable_agent.log.events import ModelStarted
    from observable_agent.log.state import fold
    from observable_agent.loop.prompt import Requests
    from observable_agent.models.hosted.client import HostedModel
    from observable_agent.store import Store
    from observable_agent.wire.encoding import Encoded, digest

    settings = load_settings()
    first, *rest = Store(settings.database_url).read(run_id, deltas=False)
    requests, model = Requests(state := fold([first])), HostedModel(state.model, settings)
    for event in rest:
        if isinstance(event, ModelStarted):
            body = model.render(requests.next())
            if event.step % 50 == 0 and digest(body) != event.request_hash:
                raise RuntimeError(f"the request of step {event.step} isn't the one that was sent")
            yield bytes(Encoded(body))
        state.apply(event)


def _send(url: str, bodies: Iterable[bytes]) -> float:
    """With Python's own client. Making a body isn't counted, and a reply is read but not parsed."""
    address, spent = urlsplit(url), 0.0
    with closing(HTTPConnection(address.netloc)) as connection:
        for body in bodies:
            began = time.process_time()
            connection.request("POST", f"{address.path}/chat/completions", body, {"content-type": "application/json"})
            connection.getresponse().read()
            spent += time.process_time() - began
    return spent


def program(task: str) -> None:
    """Also prints what its parent, the relay, had spent when it began."""

    def requests(script: Script) -> Iterator[bytes]:
        messages = [json.dumps({"role": "user", "content": task}).encode()]
        for step in range(1, script.steps + 1):
            yield b"".join([b'{"model": "scripted", "stream": true, "messages": [', *messages, b"]}"])
            function = {"name": "look_up", "arguments": json.dumps({"item": step})}
            calls = [{"id": f"call{step}", "type": "function", "function": function}]
            for message in (
                {"role": "assistant", "content": "".join(map(script.token, script.numbers(step))), "tool_calls": calls},
                {"role": "tool", "tool_call_id": f"call{step}", "content": look_up(step)},
            ):
                messages.append(f", {json.dumps(message)}".encode())

    relay = sum(psutil.Process().parents()[0].cpu_times()[:2])
    print(json.dumps({"before": relay, "sending": _send(os.environ["OPENAI_BASE_URL"], requests(Script.find(task)))}))


if __name__ == "__main__":
    asyncio.run(ours(*sys.argv[2:])) if sys.argv[1] == "ours" else program(sys.argv[2])
