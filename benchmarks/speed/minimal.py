"""The least that does the same in LangChain: give it a URL and a task. It stores nothing, and checks nothing."""
# mypy: disable-error-code="import-not-found"

import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from benchmarks.speed.tool import look_up

url, task = sys.argv[1:]
agent = create_agent(ChatOpenAI(model="scripted", base_url=url, api_key="none", streaming=True), [look_up])
print(agent.invoke({"messages": [("user", task)]})["messages"][-1].content)
