"""Times ridgewalk beside OpenBLAS, PyTorch, prepacked oneDNN, native ggml and ONNX Runtime, with cold weights."""

import argparse
import math
import sys

import command
import tables
from contender import OURS, Contender
from race import race

PEERS = ["openblas", "pytorch", "onednn", "ggml", "onnxruntime"]


def flags() -> argparse.ArgumentParser:
    parser = command.parser("run.sh", __doc__)
    parser.epilog = "For attention, see run.sh attention --help."
    parser.add_argument("--shape", metavar="LIST", default="4096x4096", help="outputs by inputs")
    parser.add_argument("--format", metavar="LIST", default="all", help="weight formats")
    parser.add_argument("--batch", metavar="LIST", default="1-128x2,512", help="rows of X")
    return parser


def compare(contenders: dict[str, Contender], args: argparse.Namespace) -> None:
    lists = {"shapes": args.shape, "formats": args.format, "batches": args.batch}
    shapes, formats, batches = contenders[OURS].ask("read_lists", **lists)
    results = {shape: {} for shape in shapes}
    for shape, races in results.items():
        for format in formats:
            print(f"Timing {shape} in {format}", file=sys.stderr)
            problem = {"kind": "matmul", "shape": shape, "format": format}
            races[format] = race(list(contenders.values()), problem, batches, args.rounds)
        print(f"### {shape}, threads: {args.threads}\n")
        print(tables.speeds(races, 2 * math.prod(map(int, shape.split("x")))), flush=True)
    print("### Our speed over the fastest peer's\n")
    print(tables.summary(results))

    question = {"shape": "2048x4096", "formats": formats, "batch": 4}
    errors = {name: contenders[name].ask("accuracy", **question) for name in (OURS, "ggml")}
    print("### Accuracy\n\nEach draws its own normal inputs, so differences under 3% are chance.\n")
    print(tables.accuracy(errors, formats))


if __name__ == "__main__":
    command.run(flags(), PEERS, compare)
