"""The results of races, as Markdown."""

import math
from pathlib import Path
from statistics import geometric_mean, median

from contender import OURS
from race import Samples, lead

# Our speed over the fastest peer's: as a geometric mean over the batches, and at any one of them.
# The peers use AVX-512 unevenly, so a CPU that has it has targets of its own.
HAS_AVX512 = "avx512f" in Path("/proc/cpuinfo").read_text()
MEAN_TARGETS = dict(
    zip(["f32", "f16", "bf16", "q8_0", "q4_0"], [1.1, 1.6, 1.15, 2.1, 2.5] if HAS_AVX512 else [1.3, 1.6, 1.7, 2.1, 2.3])
)
POINT_TARGET = 0.98
ATTENTION_TARGET = 2
# Here the memory roof allows little more.
F32_DECODE_TARGET = 1.7

# For each batch.
Race = dict[int, Samples]
# A step, as ours answers `attention_steps`, and its times.
AttentionRace = tuple[dict, Samples]


def markdown(header: list, rows: list[list]) -> str:
    cells = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * (width - 1) + ":" for width in widths])
    return "".join("| " + " | ".join(map(str.rjust, row, widths)) + " |\n" for row in cells)


def times(ratio: float) -> str:
    return "no peer" if math.isnan(ratio) else f"{ratio:.2f}×"


def against(ratio: float, target: float) -> list[str]:
    return [times(ratio), "" if math.isnan(ratio) else f"{target}× {'ok' if ratio >= target else 'MISSED'}"]


def speeds(races: dict[str, Race], flops_per_row: int) -> str:
    """GFLOP/s of every contender, and our lead, for each format and batch."""
    rows = []
    for format, race in races.items():
        for name in next(iter(race.values())):
            rates = (flops_per_row * batch / median(samples[name]) / 1e9 for batch, samples in race.items())
            rows.append([format, name, *(f"{rate:.0f}" for rate in rates)])
        rows.append([format, "**ours / fastest**", *(times(lead(samples)) for samples in race.values())])
    return markdown(["Format", "GFLOP/s at batch", *next(iter(races.values()))], rows)


def summary(shapes: dict[str, dict[str, Race]]) -> str:
    """One row for each shape and format, beside the targets."""
    rows = []
    for shape, races in shapes.items():
        for format, race in races.items():
            leads = {batch: lead(samples) for batch, samples in race.items()}
            worst = min(leads, key=leads.get)
            mean = against(geometric_mean(leads.values()), MEAN_TARGETS[format])
            rows.append([shape, format, *mean, *against(leads[worst], POINT_TARGET), worst])
    return markdown(["Shape", "Format", "Geometric mean", "Target", "Minimum", "Target", "At batch"], rows)


def attention(phase: str, races: list[AttentionRace]) -> str:
    """One row for each format and context: the speed of every contender, and our lead beside its target."""
    work, unit, digits = ("kv_cache_bytes", "GB/s", 1) if phase == "decode" else ("flops", "GFLOP/s", 0)
    names = list(dict.fromkeys(name for _, samples in races for name in samples))
    rows = []
    for step, samples in races:
        rates = (f"{step[work] / median(samples[name]) / 1e9:.{digits}f}" if name in samples else "" for name in names)
        target = F32_DECODE_TARGET if (phase, step["format"]) == ("decode", "f32") else ATTENTION_TARGET
        rows.append([step["format"], step["context"], *rates, *against(lead(samples), target), len(samples[OURS])])
    return markdown(["Format", "Context", *(f"{name} {unit}" for name in names), "Ours / fastest", "Target", "Rounds"], rows)


def accuracy(errors: dict[str, dict[str, float]], formats: list[str]) -> str:
    rows = [[name, *(f"{each[format]:.2e}" for format in formats)] for name, each in errors.items()]
    return markdown(["Relative error", *formats], rows)
