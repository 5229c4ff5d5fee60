"""asteval, cut down to numbers. As it comes, it opens files, hangs on large powers and takes 2^10 for 8."""

import ast
from typing import Any

from asteval import Interpreter

from observable_agent.tools.calculator import numbers
from observable_agent.tools.calculator.notation import NOT_A_SUM
from observable_agent.tools.calculator.numbers import Number
from observable_agent.tools.tool import ToolError


class Arithmetic(Interpreter):  # type: ignore[misc]
    def __init__(self, literals: dict[str, Number]) -> None:
        super().__init__(symtable=numbers.CONSTANTS | literals, minimal=True, use_numpy=False)
        self.node_handlers: dict[str, Any] = {
            kind: self.node_handlers[kind] for kind in ("name", "unaryop", "binop", "call")
        }

    def run(self, node: ast.expr) -> Number:
        """Unlike asteval's own, lets a refusal through as it was raised."""
        handler = self.node_handlers.get(type(node).__name__.lower())
        if handler is None:
            raise ToolError(NOT_A_SUM)
        value: Number = handler(node)
        return value

    def on_binop(self, node: ast.expr) -> Number:
        chain = []
        while isinstance(node, ast.BinOp):  # a long sum is a deep tree, so its left edge is followed in a loop
            chain.append(node)
            node = node.left
        total = self.run(node)
        for link in reversed(chain):
            total = numbers.apply(numbers.OPERATORS[type(link.op)], total, self.run(link.right))
        return total

    def on_call(self, node: ast.Call) -> Number:
        if not isinstance(node.func, ast.Name) or node.keywords:
            raise ToolError(NOT_A_SUM)
        arguments = node.args[0].elts if len(node.args) == 1 and isinstance(node.args[0], ast.Tuple) else node.args
        return numbers.call(node.func.id, [self.run(each) for each in arguments])
