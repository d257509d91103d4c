"""Einstein's notation, for `einsum` and for the tracer."""

import itertools
import math
import re
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from sketchsat._core import Error

Shape = tuple[int, ...]
Label = TypeVar("Label", bound=Hashable)

_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


def parse(subscripts: str, shapes: list[Shape]) -> tuple[list[list[str]], list[str]]:
    """The labels of each operand and of the result. `...` is e0, e1 and so on, from the right."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    texts = left.split(",")
    if len(texts) != len(shapes):
        raise Error(f"'{subscripts}' is for {len(texts)} operands, not {len(shapes)}")

    def labels(text: str, dots: int) -> list[str]:
        match = _TERM.fullmatch(text)
        if not match:
            raise Error(f"'{text}' in '{subscripts}' is not letters with at most one '...'")
        return [*match[1], *(f"e{i}" for i in reversed(range(dots)) if match[2]), *match[3]]

    terms = []
    for i, (text, shape) in enumerate(zip(texts, shapes, strict=True)):
        terms.append(labels(text, len(shape) - len(labels(text, 0))))
        if len(terms[-1]) != len(shape):
            raise Error(f"operand {i} has the shape {shape}, which does not fit '{text}'")
    every = [label for term in terms for label in term]
    dots = len({label for label in every if len(label) > 1})
    if not arrow:
        right = "..." + "".join(sorted(x for x in every if len(x) == 1 and every.count(x) == 1))
    result = labels(right, dots)
    if dots and "..." not in right:
        raise Error(f"the result of '{subscripts}' needs a '...' for those of the operands")
    for label in result:
        if label not in every or result.count(label) > 1:
            fault = "twice" if label in every else "but no operand has it"
            raise Error(f"the result of '{subscripts}' has '{label}' {fault}")
    return terms, result


def cheapest_pair(
    terms: Sequence[Sequence[Label]], result: Sequence[Label], lengths: Mapping[Label, int]
) -> tuple[tuple[int, int], list[Label]] | None:
    """The two terms to contract first, and the labels that their product keeps. They take the least
    work of those that sum something away, and less than one nest over all the terms."""
    best, least = None, math.prod(int(lengths[label]) for label in set().union(*terms))
    for pair in itertools.combinations(range(len(terms)), 2):
        own = list(dict.fromkeys([*terms[pair[0]], *terms[pair[1]]]))
        needed = set(result).union(*(term for i, term in enumerate(terms) if i not in pair))
        work = math.prod(int(lengths[label]) for label in own)
        if work < least and not needed.issuperset(own):
            best, least = (pair, [label for label in own if label in needed]), work
    return best
