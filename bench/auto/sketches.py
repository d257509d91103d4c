"""Random sketches, good and bad, for some of the kernels."""

from collections.abc import Callable
from random import Random


def product(random: Random, packed: str) -> str:
    """Tiles, order, lanes and packing for m by n sums of k terms, which read the array `packed`."""
    rows, lanes = random.choice([1, 2, 3, 6, 12]), random.choice([4, 8, 16, 32, 64])
    tile = f"mapUnroll {rows}: mapVec {lanes}: ? + ? * ?"
    down, across, depth = f"map m/{rows}:", f"map n/{lanes}:", "reduceSeq k:"
    block = random.choice([20, 48, 128])
    panel = f"store {{ map k: mapVec {lanes}: {packed} }}"
    scalar = " ".join(random.sample(["map m:", "map n:", depth], 3))
    return random.choice(
        [
            f"{scalar} ? + ? * ?",
            f"{' '.join(random.sample([down, across, depth], 3))} {tile}",
            f"{down} {across} {depth} {tile}",
            f"{across} {down} {depth} {tile}",
            f"{across} {panel} {down} {depth} {tile}",
            f"{down} {across} {panel} {depth} {tile}",
            f"store {{ {across} map k: mapVec {lanes}: {packed} }} {down} {across} {depth} {tile}",
            f"reduceSeq k/{block}: {across} {down} reduceSeq {block}: {tile}",
            f"{down} map n: reduceSeq k/{lanes}: {tile}",
        ]
    )


def convolution(random: Random) -> str:
    columns, lanes = random.choice([1, 2, 7, 14]), random.choice([4, 8, 16, 32])
    taps = random.choice(["reduceSeq 3: reduceSeq 3:", "reduceSeq 3: reduceSeqUnroll 3:"])
    steps = random.choice([f"{taps} reduceSeq ci:", f"reduceSeq ci: {taps}"])
    padded = random.choice(["store { map ci: map 2*h+1: map 2*w+1: xp } ", "inline xp: "])
    weights = random.choice([f"store {{ map ci: map 3: map 3: mapVec {lanes}: f }} ", ""])
    tile = f"{steps} mapUnroll {columns}: mapVec {lanes}: ? + ? * ?"
    return padded + random.choice(
        [
            f"map co/{lanes}: {weights}map h: map w/{columns}: {tile}",
            f"map co/{columns}: map h: map w/{lanes}: {tile}",
        ]
    )


def matrix_vector(random: Random) -> str:
    """The two products of bicg: one sums down the columns, and one along the rows."""
    rows, lanes = random.choice([1, 2, 5, 10]), random.choice([4, 8, 16, 32, 64])
    vector = f"mapVec {lanes}: ?"
    down = [
        f"reduceSeq m/{rows}: map n/{lanes}: reduceSeqUnroll {rows}: {vector}",
        f"reduceSeq m: map n/{lanes}: {vector}",
        f"map n/{lanes}: reduceSeq m: {vector}",
        "map n: reduceSeq m: ?",
    ]
    along = [
        f"map m/{rows}: reduceSeq n/{lanes}: mapUnroll {rows}: {vector}",
        f"map m: reduceSeq n/{lanes}: {vector}",
        f"map m/{lanes}: reduceSeq n: {vector}",
        f"map m/{rows}: reduceSeq n: mapUnroll {rows}: ?",
    ]
    return f"{{ {random.choice(down)}; {random.choice(along)} }}"


def row_passes(random: Random) -> str:
    """The lanes of each of the four passes of softmax."""

    def sweep(loop: str, leaf: str) -> str:
        lanes = random.choice([1, 4, 8, 16, 64])
        return f"{loop} n: {leaf}" if lanes == 1 else f"{loop} n/{lanes}: mapVec {lanes}: {leaf}"

    passes = [("reduceSeq", "max(?, ?)"), ("map", "e"), ("reduceSeq", "? + ?"), ("map", "? / ?")]
    return f"map m: {{ {'; '.join(sweep(*one) for one in passes)} }}"


def stages(random: Random) -> str:
    """Where the stages of unsharp are computed, and in how many lanes."""
    rows, lanes = random.choice([2, 10, 40]), random.choice([1, 4, 8, 16, 32])

    def line(width: str, leaf: str) -> str:
        if lanes == 1:
            return f"map {width}: {leaf}"
        return f"map ({width})/{lanes}: mapVec {lanes}: {leaf}"

    g, by, ratio, out = line("w+4", "g"), line("w+4", "by"), line("w", "ratio"), line("w", "?")
    row = f"store {{ {by} }} store {{ {ratio} }} map 3: {out}"
    return random.choice(
        [
            f"{{ map h+4: {g}; map h: {by}; map h: {ratio}; map 3: map h: {out} }}",
            f"store {{ map h+4: {g} }} map h: {row}",
            f"map h/{rows}: store {{ map {rows + 4}: {g} }} map {rows}: {row}",
            f"map h: store {{ map 5: {g} }} {row}",
            f"inline g: map h: {row}",
            f"store {{ map h+4: {g} }} inline by: map h: store {{ {ratio} }} map 3: {out}",
            f"store {{ map h+4: {g} }} inline by: inline ratio: map 3: map h: {out}",
        ]
    )


FAMILIES: dict[str, Callable[[Random], str]] = {
    "matmul-256": lambda random: product(random, "b"),
    "linear_gelu": lambda random: product(random, "w"),
    "conv_nchw": convolution,
    "bicg": matrix_vector,
    "softmax": row_passes,
    "unsharp": stages,
}


def draw(kernel: str, count: int, seed: int) -> list[str]:
    """Distinct sketches: fewer than `count` only if the family has no more."""
    random = Random(f"{kernel} {seed}")
    return list(dict.fromkeys(FAMILIES[kernel](random) for _ in range(20 * count)))[:count]
