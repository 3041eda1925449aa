"""Parses and evaluates the formulas of docs/derivatives.md. Nothing here executes their text."""

import ast
import functools
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from ._descriptors import Form, Op, Param, ParamFlag, Role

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

_PLACEMENT = ("key", "shape", "at", "origin", "dtype", "version")
_ELEMENT_WISE: dict[str, Callable[[float], float]] = {
    "abs": abs,
    "exp": math.exp,
    "expm1": math.expm1,
    "log": math.log,
}


class Framework(NamedTuple):
    arrays: Any
    """A module of NumPy's functions and dtypes: torch or jax.numpy."""
    ops: Mapping[str, Callable[..., Any]]
    """Each op's function, with the signature that it has in `samebits`."""
    cast: Callable[[Any, Any], Any]
    """From a tensor and a dtype."""
    add_at: Callable[[Any, Any, Any], Any]
    """A copy of a vector, given indices and the values to add there."""


class Spec(NamedTuple):
    """What a gradient must look like. A tensor serves as well."""

    shape: tuple[Any, ...]
    dtype: Any


def _loss_formula(op: Op, param: Param) -> str | None:
    flag, upstream = op.name_with(Role.GRADIENT), op.name_with(Role.UPSTREAM)
    choices = next((each.choices for each in op.params if each.name == "wrt"), ())
    position = op.params.index(param)
    if param.role == Role.WEIGHTS:
        terms = f"self({param.name}=None, {op.name_with(Role.REDUCTION)}='none', {flag}=False)"
        return f"weights_gradient(grad, {op.outputs[0].name}, {param.name}, {terms})"
    if not flag or not upstream:
        return None
    if param.name in choices or position < min(len(choices), 2):
        wrt = param.name if param.name in choices else choices[position]
        return f"self({flag}=True, {upstream}=grad, wrt={wrt!r})[1]"
    return f"self({flag}=True, {upstream}=grad)[1]" if position == 0 else None


class _Rule(NamedTuple):
    formula: ast.expr
    reads: frozenset[str]


@functools.cache
def _rule_of(op: Op, name: str) -> _Rule | None:
    param = op.param_named(name)
    if not param or ParamFlag.DIFFERENTIABLE not in param.flags:
        return None
    text = param.derivative or _loss_formula(op, param)
    if not text:
        return None
    try:
        formula = parse(text)
    except SyntaxError as error:
        raise ValueError(f"{op.name}: the derivative for {name} is invalid: {error}") from None
    repeated = frozenset(_defaults_of(op))
    return _Rule(formula, frozenset(names_in(formula, repeated)))


def has_derivative(op: Op, name: str) -> bool:
    return _rule_of(op, name) is not None


def names_read(op: Op, wanted: Collection[str]) -> frozenset[str]:
    """The arguments and outputs that `pull_back` needs for the gradients of `wanted`."""
    rules = (_rule_of(op, name) for name in wanted)
    return frozenset().union(*(rule.reads for rule in rules if rule))


@functools.cache
def _defaults_of(op: Op) -> dict[str, Any]:
    """Of all that `self` repeats."""
    defaults: dict[str, Any] = dict.fromkeys(_PLACEMENT)
    for param in op.params:
        has_default = not param.flags & (ParamFlag.OPTIONAL | ParamFlag.REQUIRED)
        defaults[param.name] = param.default if has_default else None
    return defaults


def _is_tensor(value: object) -> bool:
    return hasattr(value, "shape")


class _Backward(Evaluator):
    """The backward pass of one call."""

    def __init__(
        self, framework: Framework, op: Op, values: Mapping[str, Any], grads: Mapping[str, Any]
    ) -> None:
        super().__init__()
        self.framework, self.arrays, self.op, self.grads = framework, framework.arrays, op, grads
        self.values = _defaults_of(op) | {n: v for n, v in values.items() if v is not None}
        for param in op.params:
            if param.choices and isinstance(position := self.values[param.name], int):
                self.values[param.name] = param.choices[position]

    def spellings(self, output: str) -> set[str]:
        return {f"grad_{output}", *(["grad"] if output == self.op.outputs[0].name else [])}

    def look_up(self, name: str) -> Any:
        for output in self.op.outputs:
            if name in self.spellings(output.name):
                return self.grads.get(output.name, 0.0)
        if name not in (*self.values, *(each.name for each in self.op.outputs)):
            raise ValueError(f"{self.op.name}: a derivative reads the unknown name {name}")
        return self.values.get(name)

    def wide_type(self, dtype: Any) -> Any:
        arrays = self.arrays
        return arrays.float32 if dtype in (arrays.float16, arrays.bfloat16) else dtype

    def widen(self, operand: Any) -> Any:
        if not _is_tensor(operand):
            return operand
        return self.framework.cast(operand, self.wide_type(operand.dtype))

    def call(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        if name in _ELEMENT_WISE:
            function = getattr(self.arrays, name) if _is_tensor(args[0]) else _ELEMENT_WISE[name]
            return function(self.widen(*args))
        function = getattr(self, f"call_{name}", None) or self.framework.ops.get(name)
        if not function:
            raise ValueError(f"{self.op.name}: a derivative calls the unknown op {name}")
        return function(*args, **keywords)

    def call_self(self, **replaced: Any) -> Any:
        op = self.op
        arguments = {name: self.values[name] for name in _defaults_of(op)} | replaced
        grad = next(iter(self.grads.values()))
        inputs = (arguments[param.name] for param in op.params if param.role == Role.INPUT)
        if "dtype" not in replaced and not any(map(_is_tensor, inputs)):
            arguments["dtype"] = self.wide_type(grad.dtype)
        if op.form == Form.ELEMENTS and arguments["shape"] is None:
            arguments["shape"] = tuple(grad.shape)  # a replaced tensor may have given it
        if op.form == Form.ELEMENTS and arguments["origin"] is not None and not arguments["at"]:
            arguments["at"] = tuple(slice(0, extent) for extent in grad.shape)  # likewise
        given = {name: value for name, value in arguments.items() if value is not None}
        return self.framework.ops[op.name](**given)

    def call_where(self, condition: Any, yes: Any, no: Any) -> Any:
        if not _is_tensor(condition):
            return yes if condition else no
        return self.arrays.where(condition, yes, no)

    def call_sum(self, x: Any, axis: int | tuple[int, ...] = -1) -> Any:
        return self.arrays.sum(x, axis=axis, keepdims=True, dtype=self.wide_type(x.dtype))

    def call_shape(self, x: Any) -> Any:
        return tuple(x.shape)

    def call_positions(self, x: Any) -> Any:
        ones = self.arrays.ones_like(x, dtype=int).reshape(-1)
        if ones.shape[0] > self.arrays.iinfo(ones.dtype).max:
            raise ValueError(f"{self.op.name}: a gradient this large needs 64-bit indices")
        return (ones.cumsum(0) - 1).reshape(x.shape)

    def call_scatter(self, values: Any, positions: Any, x: Any) -> Any:
        values = self.arrays.where(positions < 0, 0, self.widen(values)).reshape(-1)
        zeros = self.arrays.zeros_like(x, dtype=values.dtype).reshape(-1)
        return self.framework.add_at(zeros, positions.reshape(-1), values).reshape(x.shape)

    def call_weights_gradient(self, grad: Any, loss: Any, weights: Any, terms: Any) -> Any:
        arrays = self.arrays
        reduction = self.values[self.op.name_with(Role.REDUCTION)]
        terms = arrays.where((weights == 0) & ~arrays.isfinite(terms), 0, terms)
        if reduction in ("none", "sum"):
            return grad * terms
        shares = self._row_shares(arrays.ones_like(terms))
        if reduction == "mean":
            terms, total = terms - loss * shares, arrays.sum(weights * shares)
        else:
            total = arrays.sum(weights * shares != 0, dtype=terms.dtype)
        return terms * arrays.where(total == 0, 0, grad / total)

    def _row_shares(self, shares: Any) -> Any:
        """What multiplies each row's weight in the denominator of a mean."""
        labels = [each.name for each in self.op.params if each.example.kind == 1]
        if not labels or "ignore_index" not in self.values:
            return shares
        label = self.values[labels[0]]
        counts = (shares > 0) & (label != self.values["ignore_index"])
        table = self.values.get(self.op.name_with(Role.COLUMNS))
        if table is not None:
            shares = shares * table[self.arrays.clip(counts * label, 0, len(table) - 1)]
        return shares * counts

    def fit(self, gradient: Any, spec: Spec) -> Any:
        """Sums over the axes along which the parameter was broadcast."""
        arrays, shape = self.arrays, tuple(spec.shape)
        if tuple(gradient.shape) == shape:
            return self.framework.cast(gradient, spec.dtype)
        extra = len(gradient.shape) - len(shape)
        axes = [axis for axis in range(-len(gradient.shape), 0) if axis < -len(shape)]
        axes += [
            axis
            for axis in range(-min(len(shape), len(gradient.shape)), 0)
            if shape[axis] == 1 and gradient.shape[axis] != 1
        ]
        if axes:
            gradient = self.call_sum(gradient, tuple(axes))
        if extra > 0:
            gradient = gradient.reshape(gradient.shape[extra:])
        if tuple(gradient.shape) != shape:
            gradient = arrays.broadcast_to(gradient, shape)
        return self.framework.cast(gradient, spec.dtype)

    def gradient(self, name: str, spec: Spec) -> Any:
        rule = _rule_of(self.op, name)
        for output in self.grads:
            if rule and not self.spellings(output) & rule.reads:
                raise NotImplementedError(f"{self.op.name}: {output} has no derivative for {name}")
        gradient = self.value_of(rule.formula) if rule else None
        if gradient is None:
            raise NotImplementedError(f"{self.op.name}: there is no derivative for {name}")
        return self.fit(gradient, spec)
