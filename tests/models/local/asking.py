import asyncio

from observable_agent.log.events import Call, ToolSpec
from observable_agent.wire.request import Exchange, ModelTurn, Request, UserTurn

BUILT_IN = ("calculator", "wikipedia_search", "web_get")


def tool(name, required=None, **properties):
    schema = {"type": "object", "properties": properties, "required": required or list(properties)}
    return ToolSpec(name=name, description=f"The {name} tool.", parameters=schema, builtin=name in BUILT_IN)


CALCULATOR = tool("calculator", expression={"type": "string"})
SEARCH = tool("search", ["query"], query={"type": "string"}, find={"type": "string"}, offset={"type": "integer"})
WEB_GET = tool("web_get", url={"type": "string"})
WIKIPEDIA = tool("wikipedia_search", query={"type": "string"})
HALL = "A hall has 125 rows of 48 seats. How many seats is that?"


def ask(task, *later, tools=(), final=False, instructions="Be brief."):
    return Request(instructions, (UserTurn(task), *later), tuple(tools), final)


def summed(thought, *sums, outcome="ok"):
    """A step whose sums, each an expression and an observation, went to the calculator."""
    calls = (Call(id="1", tool="calculator", arguments={"expression": sum_}, recovered=True) for sum_, _ in sums)
    exchanges = (Exchange(call, seen, outcome) for call, (_, seen) in zip(calls, sums, strict=True))
    return ModelTurn(thought, "prompted", exchanges=tuple(exchanges))


async def collect(items):
    return [item async for item in items]


async def reply_to(model, request):
    return (await collect(model.stream(request)))[-1]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)
