"""Gathers the tools of a run into a toolbox."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from observable_agent.config import Settings
from observable_agent.errors import UsageError, missing_extra
from observable_agent.tools.async_tools import on_tool_loop, on_users_loop
from observable_agent.tools.builtin import builtin_tools
from observable_agent.tools.functions import Awaiter, function_tool
from observable_agent.tools.langchain import is_langchain_tool, langchain_tool
from observable_agent.tools.tool import Tool, brief
from observable_agent.tools.toolbox import Toolbox


@dataclass(frozen=True)
class ToolSources:
    functions: Sequence[object] | None = None
    """Plain functions, sync or async, and LangChain tools."""
    files: Sequence[Path] = ()
    mcp: Path | None = None
    builtins: bool = True

    @property
    def chosen(self) -> bool:
        """The user has said which tools, if only that there are none."""
        return self.functions is not None or bool(self.files or self.mcp) or not self.builtins


@asynccontextmanager
async def open_toolbox(sources: ToolSources, settings: Settings) -> AsyncIterator[Toolbox]:
    """MCP servers run for as long as the toolbox is open. A tool with a built-in's name replaces it."""
    own = [_as_tool(each, on_users_loop) for each in sources.functions or ()]
    if sources.files:
        from observable_agent.tools.files import tools_in  # cli/garbage.py takes this import for a sign

        own += [_as_tool(each, on_tool_loop) for path in sources.files for each in tools_in(Path(path))]
    async with AsyncExitStack() as stack:
        if sources.mcp:
            own += await stack.enter_async_context(_mcp_tools(Path(sources.mcp)))
        for name, count in Counter(tool.spec.name for tool in own).items():
            if count > 1:
                raise UsageError(f"{count} tools are named {name}: rename or leave out all but one.")
        yield Toolbox([*(builtin_tools(settings) if sources.builtins else []), *own], settings.tool_timeout)


def _mcp_tools(path: Path) -> AbstractAsyncContextManager[list[Tool]]:
    if find_spec("mcp_types") is None:  # part of mcp 2; gradio[mcp] brings mcp 1, which won't do
        raise missing_extra("An MCP server", "mcp")
    from observable_agent.tools.mcp_servers import mcp_tools

    return mcp_tools(path)


def _as_tool(thing: object, awaiter: Awaiter) -> Tool:
    if is_langchain_tool(thing):
        return langchain_tool(thing, awaiter)
    if callable(thing):
        return function_tool(thing, awaiter)
    raise UsageError(f"{brief(repr(thing))} isn't a tool: give a function or a LangChain tool.")
