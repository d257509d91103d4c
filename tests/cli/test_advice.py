"""The library's errors name no flags, and the command line adds a note that does."""

import re
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
BLIS = f"{MATMUL} examples/matmul/blis.sketch"
RUN = f"run {MATMUL} --size m=1,n=1,k=1"
STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


def test_no_string_of_the_library_names_a_flag(sketchsat, root):
    commands = re.findall(r"^  ([a-z]+) ", sketchsat("--help").stdout, re.MULTILINE)
    helps = "".join(sketchsat(f"{command} --help").stdout for command in commands)
    flag = re.compile("|".join(f"{name}\\b" for name in set(re.findall(r"--[a-z][a-z-]+", helps))))
    assert flag.search("--time-limit")
    library = root / "src" / "sketchsat"
    naming = [
        f"{file.relative_to(library)}: {string}"
        for file in library.rglob("*")
        if file.suffix in (".cc", ".h") and file.relative_to(library).parts[0] != "cli"
        for string in STRING.findall(file.read_text())
        if flag.search(string)
    ]
    assert not naming


@pytest.mark.parametrize(
    ("words", "env", "exits", "flag"),
    [
        (f"opt {BLIS} --time-limit 0", {}, 1, "--time-limit"),
        (f"opt {BLIS} --node-limit 5", {}, 1, "--node-limit"),
        (f"opt {BLIS} --node-limit 5 --no-guides", {}, 1, "--no-guides"),
        (f"opt {MATMUL} root.sketch", {}, 1, "--rules"),
        (f"opt {MATMUL} --name main", {}, 2, "--name"),
        (f"opt {MATMUL} --name clFinish --emit opencl-host", {}, 2, "--name"),
        (f"opt {MATMUL} examples/opencl/global.sketch", {}, 2, "--emit opencl"),
        (f"opt {MATMUL} private.sketch --emit opencl", {}, 2, "--size"),
        (f"run {MATMUL}", {}, 2, "--size"),
        (RUN, {"CC": "no-such-compiler"}, 3, "--target interp"),
        (f"{RUN} --target opencl", {"OCL_ICD_VENDORS": "."}, 3, "--target interp"),
    ],
)
def test_a_note_names_the_flag_that_helps(sketchsat, words, env, exits, flag):
    Path("root.sketch").write_text("stage root using mapFusion = contains(sqrt(?))")
    Path("private.sketch").write_text("mapGlobal(0) m: store private { map k: a } map n: ?")
    note = sketchsat(words, env=env, exits=exits).stderr.splitlines()[-1]
    assert note.startswith("note: ") and flag in note
