"""The definitions of `prelude.rise`, by name."""

import re
from importlib import resources

_TEXT = resources.files(__package__).joinpath("prelude.rise").read_text()
_DEFINITIONS = {
    match[1]: match[0] for match in re.finditer(r"^def (\w+).*\n(?:  .*\n)*", _TEXT, re.MULTILINE)
}

# What the user's names must not hide.
WORDS = frozenset(_DEFINITIONS) | frozenset(
    re.findall(
        r"\w+",
        """def let in if then else true false inf bool f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64
        add mul min max abs floor round sqrt pow exp log sin cos tanh erf size mod require
        out generate scan lookup reduceByIndex
        shiftLeft shiftRight bitAnd bitOr bitXor bitNot""",
    )
)


def needed_by(body: str) -> str:
    """The definitions that the text uses, directly or not."""
    words, needed = set(re.findall(r"\w+", body)), ""
    for name, definition in reversed(_DEFINITIONS.items()):
        if name in words:
            words.update(re.findall(r"\w+", definition))
            needed = definition + needed
    return needed + "\n" * bool(needed)
