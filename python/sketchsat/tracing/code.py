"""Scalar expressions of the array language, with no more brackets than they need."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from sketchsat._arrays import scalar_of

DType: TypeAlias = np.dtype[Any]

LOOSEST, PREFIX, ATOM = 0, 6, 7
_LEVELS = {"||": 1, "&&": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5}
_LEVELS |= dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], 3)


class Code:
    """Pieces of text, and of code with the loosest level that may stand there unbracketed."""

    def __init__(self, *parts: str | tuple[Code, int], level: int = ATOM) -> None:
        self.parts, self.level = parts, level
        self.bare: Code | None = None  # of a literal: how to write it where its type is known

    def text(self, level: int = LOOSEST) -> str:
        text = "".join(p if isinstance(p, str) else p[0].text(p[1]) for p in self.parts)
        return text if self.level >= level else f"({text})"


def value_type(dtype: DType) -> str:
    """The language only stores `f16`, so between loads and stores one is a rounded `f32`."""
    return "f32" if dtype == np.float16 else scalar_of(dtype)


def digits(value: Any) -> str:
    """A NumPy scalar as a literal."""
    if value.dtype.kind != "f":
        return str(value.item()).lower()
    if math.isnan(value):
        return "(inf - inf)"
    return str(np.float32(value)) if value.dtype.itemsize <= 4 else repr(float(value))


def literal(value: Any) -> Code:
    text = digits(value)
    if value.dtype.kind == "b":
        return Code(text)
    typed = Code(f"{value_type(value.dtype)}({text})")
    typed.bare = Code(text, level=PREFIX if text[0] == "-" else ATOM)
    return typed


def _of_one_type(operands: Sequence[Code]) -> list[Code]:
    """Leaves out the types of literals that another operand tells."""
    bare = [operand.bare or operand for operand in operands]
    return [operands[0], *bare[1:]] if all(operand.bare for operand in operands) else bare


def call(function: str, *arguments: Code) -> Code:
    parts: list[str | tuple[Code, int]] = []
    for argument in arguments:
        parts += [", ", (argument, LOOSEST)]
    return Code(f"{function}(", *parts[1:], ")")


def operation(name: str, *operands: Code) -> Code:
    """An operator or a function, on operands of one type."""
    first, *rest = _of_one_type(operands)
    if name in ("min", "max", "atLeast", "atMost"):
        return call(name, first, *rest)
    if name.isidentifier():  # a definition may not tie the types of its parameters together
        return call(name, *operands)
    if not rest:
        return Code(name, (first, ATOM), level=PREFIX)
    level = _LEVELS[name]
    left = level + 1 if level == _LEVELS["=="] else level
    return Code((first, left), f" {name} ", (rest[0], level + 1), level=level)


def choice(test: Code, yes: Code, no: Code) -> Code:
    yes, no = _of_one_type([yes, no])
    return Code("if ", (test, 1), " then ", (yes, 1), " else ", (no, LOOSEST), level=LOOSEST)
