from observable_agent.config import load_settings
from observable_agent.events import Call
from observable_agent.tools import ToolSources, open_toolbox


async def call_tool(tool, arguments, sources=None, **settings):
    async with open_toolbox(sources or ToolSources(), load_settings(**settings)) as toolbox:
        return await toolbox.call(Call(id="1", tool=tool, arguments=arguments))


def material(observation):
    return observation.text[slice(*observation.material)]
