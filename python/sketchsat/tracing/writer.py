"""Writes a trace as a program.

An array whose elements are each read at one place becomes a part of its reader's expression. Any
other gets a `let`, and the optimizer decides where it lives.
"""

from __future__ import annotations

import itertools
import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sketchsat._arrays import scalar_of
from sketchsat.tracing import prelude
from sketchsat.tracing.code import LOOSEST, Code, call, choice, literal, value_type
from sketchsat.tracing.graph import Kind, Node, Place, Shape, Trace
from sketchsat.tracing.sizes import Call, Index, Name, apply, index

_MAP_INDICES, _FOLD_INDICES = "ijklmn", "pqrs"
_MOST_COPIES = 8  # of the code of an array whose readers each want other elements
_DEEPEST_VIEW = 40  # of views of views, past which one is stored
_LONGEST_OPERAND = 72  # characters, past which an element gets a name


@dataclass
class Program:
    text: str
    parameters: list[Node]
    sizes: dict[str, int]  # their values in the traced call
    unseen_sizes: dict[str, int]  # those that no parameter's shape tells


class Scope:
    """The body of a loop, or a branch of a test on indices."""

    def __init__(self, writer: Writer, loops: dict[Name, Index], guarded: bool = False) -> None:
        self._writer, self.loops, self.guarded = writer, loops, guarded
        self.lets: list[tuple[str, Code]] = []

    def read(self, node: Node, at: Sequence[Index | int]) -> Code:
        place = tuple(map(self._writer.resolve, at))
        if node.empty:  # then this is never reached
            return literal(node.dtype.type(0))
        if node.kind is Kind.VIEW and self._writer.open_views < _DEEPEST_VIEW and _is_wieldy(place):
            self._writer.open_views += 1
            code = node.element(self, place)
            self._writer.open_views -= 1
            return code
        if node.kind is Kind.INPUT:
            return self._writer.element_of(node, place)
        uses = self._writer.uses[node]
        use = uses.setdefault((self, place), Use())
        use.count += 1
        return use.code

    def look_up(self, node: Node, at: Sequence[Index | Code]) -> Code:
        """Reads at a place of which some parts are data."""
        return self._writer.element_of(node, at)

    def size(self, value: Index | int) -> Code:
        """A size or an index as an `i64`."""
        form = self._writer.resolve(value)
        if form.constant is not None:
            return literal(np.int64(form.constant))
        text = self._writer.spelled(form)
        return Code(text if form.name else f"size({text})")

    def loop(self, head: str, extent: int, body: Callable[[Scope, Index], Code]) -> Code:
        """`head(extent, \\i -> body)`"""
        name = self._index_name(_MAP_INDICES if head == "generate" else _FOLD_INDICES)
        length = self._writer.resolve(extent)
        inner = Scope(self._writer, self.loops | {name: length}, self.guarded)
        start = f"{head}({self._writer.spelled(length)}, \\{name.text} ->"
        return Code(start, (_Block(inner, body(inner, index(name)), opens=True), LOOSEST), ")")

    def loops_over(self, head: str, shape: Shape, body: Callable[[Scope, Place], Code]) -> Code:
        if not shape:
            return body(self, ())
        return self.loop(
            head,
            shape[0],
            lambda row, i: row.loops_over(head, shape[1:], lambda s, at: body(s, (i, *at))),
        )

    def choose(
        self,
        tests: Sequence[tuple[Index | int, str, Index | int]],
        yes: Callable[[Scope], Code],
        no: Callable[[Scope], Code],
    ) -> Code:
        """`yes` where all of the comparisons hold, which may be `<`, `>=` and `==`."""
        texts = []
        for left, relation, right in tests:
            a, b = self._writer.resolve(left), self._writer.resolve(right)
            gap = (a - b).constant
            if gap is None:
                texts.append(f"{self._operand(a)} {relation} {self._operand(b)}")
            elif not {"<": gap < 0, ">=": gap >= 0, "==": gap == 0}[relation]:
                return no(self)
        if not texts:
            return yes(self)
        first, second = (Scope(self._writer, self.loops, guarded=True) for _ in range(2))
        test = Code(" && ".join(texts))
        return choice(test, _Block(first, yes(first)), _Block(second, no(second)))

    def visits_once(self, place: Place) -> bool:
        """Whether the steps of the loops around this all read at different places."""
        unseen = {name for name, length in self.loops.items() if length.constant != 1}
        for part in place:
            unit_steps = [name for name in self.loops if abs(part.terms.get((name,), 0)) == 1]
            if len(unit_steps) > 1:  # a sliding window
                return False
            unseen -= set(part.names())
        return not unseen

    def divides_an_index(self, part: Index) -> bool:
        calls = [x for product in part.terms for x in product if isinstance(x, Call)]
        return any(name in self.loops for x in calls for name in x.operands[0].names())

    def keeps_apart(self, a: Place, b: Place) -> bool:
        """Whether no steps of the loops make these the same, as none do `2*i` and `2*j+1`."""
        for part, other in zip(a, b, strict=True):
            gap = (part - other).constant
            stride = math.gcd(*(c for product, c in part.terms.items() if product))
            if gap and (not stride or gap % stride):
                return True
        return False

    def _operand(self, form: Index) -> str:
        text = self._writer.spelled(form)
        return f"size({text})" if "floor(" in text or "mod(" in text else text

    def _index_name(self, letters: str) -> Name:
        taken = {name.text for name in self.loops}
        names = (f"{x}{number or ''}" for number in itertools.count() for x in letters)
        return Name(next(x for x in names if x not in taken and x not in self._writer.taken), -1)


def _is_wieldy(place: Place) -> bool:
    return not any(part.is_unwieldy for part in place)


class Use:
    """The reads of one element in one scope. Its code is filled in once all readers are known."""

    def __init__(self) -> None:
        self.count = 0
        self.code = Code()

    def becomes(self, code: Code) -> None:
        self.code.parts, self.code.level = (code.text(),), code.level


class _Block(Code):
    """A scope's `let`s and its value."""

    def __init__(self, scope: Scope, value: Code, opens: bool = False) -> None:
        super().__init__()
        self.scope, self.value, self.opens, self.bare = scope, value, opens, value.bare

    def text(self, level: int = LOOSEST) -> str:
        if not self.scope.lets:
            text = self.value.text(level)
            is_long = self.opens and len(text) > 48 and not text.startswith("generate(")
            return "\n" + _indented(text) if is_long else " " * self.opens + text
        lines = [_let(name, value.text()) for name, value in self.scope.lets]
        text = "\n" + _indented("\n".join([*lines, self.value.text()]))
        return text if level == LOOSEST else f"({text})"


def _indented(text: str) -> str:
    return textwrap.indent(text, "  ")


def _cleaned(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "", name)[:100].lstrip("_0123456789") or "t"


def _let(name: str, value: str) -> str:
    return f"let {name} = {value} in"


class Writer:
    def __init__(self, trace: Trace, clamped: bool) -> None:
        self.trace, self.clamped = trace, clamped
        self.uses: defaultdict[Node, dict[tuple[Scope, Place], Use]] = defaultdict(dict)
        self.names: dict[Node, str] = {}  # of the arrays that are inputs or have a `let`
        self.taken = set(prelude.WORDS)
        self.used_sizes: set[Name] = set()
        self.open_views = 0  # that are being spelled out, one within the other
        self.resolve = trace.resolve

    def fresh(self, wish: str) -> str:
        stem = _cleaned(wish)
        names = (f"{stem}{number}" if number > 1 else stem for number in itertools.count(1))
        name = next(name for name in names if name not in self.taken)
        self.taken.add(name)
        return name

    def local(self, wish: str) -> str:
        """A name that no loop has: some of those have been named already."""
        is_index = re.fullmatch(rf"[{_MAP_INDICES}{_FOLD_INDICES}]\d*", _cleaned(wish))
        return self.fresh(f"{wish}_" if is_index else wish)

    def spelled(self, form: Index) -> str:
        self.used_sizes.update(form.names())
        return form.text

    def name_of(self, node: Node) -> str:
        if node not in self.names:
            self.names[node] = self.local(node.name)
        return self.names[node]

    def element_of(self, node: Node, at: Sequence[Index | Code]) -> Code:
        code = Code(self.name_of(node))
        for part, extent in zip(at, node.shape, strict=True):
            if isinstance(part, Code):
                code = call("lookup", code, part)
                continue
            if self.clamped and not part.name:
                part = apply("max", 0, apply("min", part, extent - 1))
            code = Code((code, LOOSEST), f"[{self.spelled(self.resolve(part))}]")
        if node.kind is Kind.INPUT and node.dtype in (np.float16, np.bool_):
            return call(value_type(node.dtype), code)  # from a half, or from a byte
        return code

    def whole(self, node: Node) -> Code:
        top = Scope(self, {})
        depth = {Kind.ROWS: node.ndim - 1, Kind.TABLE: 0}.get(node.kind, node.ndim)
        value = top.loops_over("generate", node.shape[:depth], node.element)
        return _Block(top, value)

    def is_read_once(self, node: Node) -> bool:
        """Whether the node can be computed where it is read, at no extra work."""
        uses = self.uses[node]
        if node in self.names or node.kind is not Kind.COMPUTED:
            return False
        if not 0 < len(uses) <= (1 if node.reduced else _MOST_COPIES):
            return False
        for scope, place in uses:
            if not scope.visits_once(place) or not _is_wieldy(place):
                return False
            # The loops of a reduction can be tiled only if they stand clear of tests and quotients.
            if node.reduced and (scope.guarded or any(map(scope.divides_an_index, place))):
                return False
        pairs = itertools.combinations(uses, 2)
        return all(scope is other and scope.keeps_apart(a, b) for (scope, a), (other, b) in pairs)

    def body(self, results: Sequence[Node]) -> list[str]:
        # Readers come after what they read, so going backwards finds all of a node's uses first.
        arrays: dict[Node, Code] = {}
        inlined: list[tuple[Node, Scope, Use, Code]] = []
        for node in reversed(self.trace.nodes):
            if node.kind is Kind.INPUT:
                continue
            if node not in results and self.is_read_once(node):
                for (scope, place), use in self.uses[node].items():
                    inlined.append((node, scope, use, node.element(scope, place)))
            elif node in results or node in self.names or self.uses[node]:
                for (_, place), use in self.uses[node].items():
                    use.becomes(self.element_of(node, place))
                arrays[node] = self.whole(node)
        for node, scope, use, code in reversed(inlined):
            text = code.text()
            if use.count > 1 or len(text) > _LONGEST_OPERAND or (node.name and scope.loops):
                name = self.local(node.name)
                scope.lets.append((name, Code(text)))
                code = Code(name)
            use.becomes(code)
        if len(results) > 1:
            for node in results:
                self.name_of(node)
        texts = {node: _dedented(code.text()) for node, code in reversed(arrays.items())}
        lines = [_let(self.names[node], text) for node, text in texts.items() if node in self.names]
        return [*lines, _paired([self.names.get(node) or texts[node] for node in results])]


def _dedented(text: str) -> str:
    return textwrap.dedent(text).strip()


def _paired(parts: Sequence[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return f"({_paired(parts[:half])}, {_paired(parts[half:])})"


def write(
    trace: Trace, name: str, arguments: Sequence[Node], results: Sequence[Node], clamped: bool
) -> Program:
    """The program has all of `arguments`, and the other inputs that it reads.

    If `clamped`, each index is clamped to its array. That changes no value, and leaves nothing to
    prove.
    """
    writer = Writer(trace, clamped)
    for node in arguments:
        writer.names[node] = writer.fresh(node.name)
    for size in trace.sizes:
        size.text = writer.fresh(size.text)
    entry = writer.local(name)
    lines = writer.body(results)

    equations = ((trace.resolve(a), trace.resolve(b)) for a, b in trace.equations)
    tests = [
        f"size({writer.spelled(a)}) == size({writer.spelled(b)})" for a, b in equations if a != b
    ]
    body = "\n".join(lines)
    if tests:
        body = f"require({' && '.join(dict.fromkeys(tests))},\n{_indented(body)})"

    parameters = [node for node in trace.inputs if node in writer.names]
    shapes = {node: [trace.resolve(extent) for extent in node.shape] for node in parameters}
    declared = [
        f"{writer.names[node]}: "
        + "".join(f"[{writer.spelled(extent)}]" for extent in shapes[node])
        + ("u8" if node.dtype == np.bool_ else scalar_of(node.dtype))
        for node in parameters
    ]
    seen = {extent.name for shape in shapes.values() for extent in shape}
    sizes = [size for size in trace.sizes if size in writer.used_sizes]
    head = f"def {entry}"
    head += f"[{', '.join(size.text for size in sizes)}]" if sizes else ""
    head += f"({', '.join(declared)})" if declared else ""
    body = body.replace(" \n", "\n")
    return Program(
        f"{prelude.needed_by(body)}{head} =\n{_indented(body)}\n",
        parameters,
        {size.text: size.value for size in sizes},
        {size.text: size.value for size in sizes if size not in seen},
    )
