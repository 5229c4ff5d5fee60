"""A ReAct agent that you can watch, check and rewind."""

__version__ = "0.1.0"
