#!/usr/bin/env python3
"""Estimates each tile loop's speed on CPUs that are not at hand, with llvm-mca. Exits 1 if a target is missed.

It needs llvm-mca and llvm-cxxfilt from LLVM 19 or later, and Rust's library for both targets. llvm-mca
models the pipes alone: all data is in L1, and its model of a CPU may be wrong.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
# llvm-mca's name for each CPU, its target, and the tokens of the routes that it takes.
CPUS = {
    "znver3": (X86, {"floats": "Avx2", "integers": "Avx2"}),
    "alderlake": (X86, {"floats": "Avx2", "integers": "AvxVnni"}),
    "apple-m1": (ARM, {"floats": "Neon", "integers": "NeonDot"}),
    "neoverse-v2": (ARM, {"floats": "Neon", "bf16": "NeonBf16", "integers": "NeonI8mm"}),
}
# The instructions that the roof probes repeat, and those that apply a block's scales.
ARITHMETIC = re.compile(r"(\{vex\}\s*)?(vfmadd|vpdp|vpmadd|vpsign|vpadd|fmla|sdot|smmla|bfmmla)")
STACK = re.compile(r"\(%r[sb]p\)|\[(sp|x29)\b")
# With a dot instruction these two loops come out alike, and the compiler keeps only one.
TWINS = {"q8_0": "q4_0, widened once", "q4_0, widened once": "q8_0"}
FORMATS = ["f32", "f16", "bf16", "q8_0", "q4_0", "q4_0, widened once"]
# The height of a roof probe's loop.
PROBE = 0
LEAST_BUSY = 80
ITERATIONS = 200


class Loop(NamedTuple):
    token: str
    format: str
    rows: int
    instructions: list[str]

    @property
    def is_integer(self) -> bool:
        return self.format.startswith("q")


def output(*command, text: str | None = None) -> str:
    return subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout


def assembly(target: str) -> str:
    """The library as the release build compiles it, with type names in its symbols."""
    with tempfile.TemporaryDirectory() as folder:
        file, manifest = Path(folder, "lib.s"), Path(__file__).parent.with_name("Cargo.toml")
        cargo = ["cargo", "rustc", "--manifest-path", manifest, "--release", "--lib", "--target", target]
        output(*cargo, "--", f"--emit=asm={file}", "-Ccodegen-units=1", "-Csymbol-mangling-version=v0")
        return file.read_text()


def hot_loop(lines: list[str]) -> list[str]:
    """Of the stretches from a label to a branch back to it, the one with the most arithmetic."""
    labels = {line[:-1]: at for at, line in enumerate(lines) if line.endswith(":")}
    bodies = [lines[start:end] for end, line in enumerate(lines, 1) if (start := labels.get(line.split()[-1], end)) < end]
    body = max(bodies, key=lambda body: (sum(map(bool, map(ARITHMETIC.match, body))), -len(body)))
    return [line for line in body[:-1] if not line.startswith(".")]


def format_of(tile: str) -> str | None:
    if bits := re.search(r"IntegerTile<.*?, (\d)(?:, (\d))?>", tile):
        return f"q{bits[1]}_0" + (", widened once" if bits[2] not in (None, bits[1]) else "")
    element = re.search(r"element::(F32|F16|Bf16)", tile)
    return element and element[1].lower()


def loops(text: str) -> list[Loop]:
    bodies = dict(re.findall(r"^(_R\w*4tile\w*):$(.*?)\.cfi_endproc", text, re.MULTILINE | re.DOTALL))
    found = []
    for name, body in zip(output("llvm-cxxfilt", text="\n".join(bodies)).splitlines(), bodies.values(), strict=True):
        tile = re.search(r"(?:Float|Integer)Tile<.*?simd::\w+::(\w+).*?>(?:, (\d+)>| as \S+Tile>::peak)", name)
        if tile and (format := format_of(tile[0])) and ARITHMETIC.search(body):
            lines = [line for line in map(str.strip, body.splitlines()) if line and not line.startswith(("#", "//", "/*"))]
            found.append(Loop(tile[1], format, int(tile[2] or PROBE), hot_loop(lines)))
    return found


def summary(cpu: str, instructions: list[str]) -> dict:
    command = ["llvm-mca", f"-mtriple={CPUS[cpu][0]}", f"-mcpu={cpu}", f"-iterations={ITERATIONS}", "--json"]
    return json.loads(output(*command, text="\n".join(instructions)))["CodeRegions"][0]["SummaryView"]


def busy(cpu: str, loop: Loop) -> float:
    """The percent of the loop's cycles that its arithmetic would take alone, at the pipes' full rate."""
    arithmetic = summary(cpu, list(filter(ARITHMETIC.match, loop.instructions)))["BlockRThroughput"]
    return 100 * arithmetic * ITERATIONS / summary(cpu, loop.instructions)["TotalCycles"]


def spills(loop: Loop) -> int:
    """Calls, and vectors kept on the stack, beyond the f32 totals of an integer tile on x86, whose 16 registers cannot hold them."""
    slots = {it.split(",")[-1] for it in loop.instructions if re.match(r"vmov\w+\s+%[xyz]mm|st(r|ur|p)\s+[qd]", it) and STACK.search(it)}
    calls = sum(bool(re.match(r"(bl|callq)\s", it)) for it in loop.instructions)
    return calls + max(0, len(slots) - (2 * loop.rows if loop.is_integer and loop.token.startswith("Avx") else 0))


def token_of(format: str, tokens: dict[str, str]) -> str:
    return tokens.get(format, tokens["integers" if format.startswith("q") else "floats"])


def row(cpu: str, name: str, alike: list[Loop], least_busy: float, pick=lambda loop: loop.rows) -> int:
    """Prints how busy one of the loops is and the most spills of any. Returns the count of missed targets."""
    share, spilled = busy(cpu, max(alike, key=pick)), max(map(spills, alike))
    print(f"| {cpu} | {name} | {share:.0f}%{' MISSED' * (share < least_busy)} | {spilled}{' MISSED' * bool(spilled)} |")
    return (share < least_busy) + bool(spilled)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    flags.add_argument("--cpu", nargs="+", choices=CPUS, default=list(CPUS))
    flags.add_argument("--assembly", type=Path, help="read this file, and build nothing")
    flags.add_argument("--show", metavar="FORMAT", help="print that format's tallest loop too")
    args = flags.parse_args()
    compiled, missed = {}, 0
    print("| CPU | Loop | Pipes busy | Spills at any height |\n|---|---|--:|--:|")
    for cpu in args.cpu:
        target, tokens = CPUS[cpu]
        if target not in compiled:
            compiled[target] = loops(args.assembly.read_text() if args.assembly else assembly(target))
        for format in FORMATS:
            token = token_of(format, tokens)
            own = [loop for loop in compiled[target] if loop.token == token and loop.rows != PROBE]
            heights = [it for it in own if it.format == format] or [it for it in own if it.format == TWINS.get(format)]
            if not heights:
                sys.exit(f"no loop of {format} on {token} was found")
            tallest = max(heights, key=lambda loop: loop.rows)
            # Where unpacking these is slow, large batches run the f32 loop or the widened one.
            may_widen = format in ("f16", "q4_0") or (format == "bf16" and format not in tokens)
            missed += row(cpu, f"{format}, {tallest.rows} rows", heights, 0 if may_widen else LEAST_BUSY)
            if format == args.show:
                print(*tallest.instructions, sep="\n")
        probes = [loop for loop in compiled[target] if loop.token == token_of(loop.format, tokens) and loop.rows == PROBE]
        missed += row(cpu, "the slowest probe", probes, LEAST_BUSY, pick=lambda loop: -busy(cpu, loop))
    sys.exit(f"{missed} missed" if missed else 0)


if __name__ == "__main__":
    main()
