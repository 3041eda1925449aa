"""Parses and evaluates the formulas of docs/derivatives.md. Nothing here executes their text."""

import ast
import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}
_PLAIN_NODES = (ast.BinOp, ast.UnaryOp, ast.IfExp, ast.Subscript, ast.Slice, ast.Tuple)


class _Reader(ast.NodeTransformer):
    """Refuses what the language lacks, and writes each assigned name out in full."""

    def __init__(self) -> None:
        self.assigned: dict[str, ast.expr] = {}

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Name(name):
                return self.assigned.get(name, node)
            case ast.Call(ast.Name()):
                node.args = [self.visit(each) for each in node.args]
                node.keywords = [self.visit(each) for each in node.keywords]
                return node
            case ast.Constant() | ast.Load():
                return node
            case ast.Compare(_, [_]) | ast.keyword(str()):
                return self.generic_visit(node)
        if isinstance(node, _PLAIN_NODES) or type(node) in _OPERATORS:
            return self.generic_visit(node)
        raise SyntaxError(f"formulas have no {ast.unparse(node) or type(node).__name__}")


@functools.cache
def parse(text: str) -> ast.expr:
    """One expression. Raises SyntaxError."""
    reader = _Reader()
    *steps, last = ast.parse(text).body or [ast.Pass()]
    for step in steps:
        match step:
            case ast.Assign([ast.Name(name)], value):
                reader.assigned[name] = reader.visit(value)
            case _:
                raise SyntaxError(f"{ast.unparse(step)} is no assignment to one name")
    if not isinstance(last, ast.Expr):
        raise SyntaxError("a formula ends with an expression")
    formula: ast.expr = reader.visit(last.value)
    return formula


def names_in(node: ast.AST, repeated: frozenset[str]) -> set[str]:
    """The names that it reads. `self` reads those of `repeated` that it does not replace."""
    match node:
        case ast.Name(name):
            return {name}
        case ast.Call(ast.Name(name), args, keywords):
            own = repeated - {each.arg for each in keywords} if name == "self" else ()
            return set(own).union(*(names_in(each, repeated) for each in (*args, *keywords)))
    return set().union(*(names_in(each, repeated) for each in ast.iter_child_nodes(node)))


class Evaluator(ABC):
    """Walks formulas. A subclass says what names and calls mean."""

    def __init__(self) -> None:
        self._calls: dict[str, Any] = {}

    @abstractmethod
    def look_up(self, name: str) -> Any: ...

    @abstractmethod
    def call(self, name: str, /, *args: Any, **keywords: Any) -> Any: ...

    @abstractmethod
    def widen(self, operand: Any) -> Any:
        """The operand, as arithmetic takes it."""

    def value_of(self, node: ast.expr | None) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.look_up(name)
            case ast.BinOp(left, sign, right):
                return self._apply(sign, left, right)
            case ast.Compare(left, [relation], [right]):
                return self._apply(relation, left, right)
            case ast.UnaryOp(negation, operand):
                return self._apply(negation, operand)
            case ast.IfExp(condition, yes, no):
                return self.value_of(yes if self.value_of(condition) else no)
            case ast.Subscript(indexed, index):
                return self.value_of(indexed)[self.value_of(index)]
            case ast.Slice(start, stop, step):
                return slice(*map(self.value_of, (start, stop, step)))
            case ast.Tuple(items):
                return tuple(map(self.value_of, items))
            case ast.Call(ast.Name(name)):
                return self._call_once(name, node)
        return None

    def _apply(self, sign: ast.AST, *operands: ast.expr) -> Any:
        return _OPERATORS[type(sign)](*(self.widen(self.value_of(each)) for each in operands))

    def _call_once(self, name: str, node: ast.Call) -> Any:
        text = _spelling_of(node)
        if text not in self._calls:
            keywords = {str(each.arg): self.value_of(each.value) for each in node.keywords}
            self._calls[text] = self.call(name, *map(self.value_of, node.args), **keywords)
        return self._calls[text]


_spelling_of = functools.cache(ast.dump)
