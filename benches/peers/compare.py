"""Times ridgewalk beside OpenBLAS, PyTorch, prepacked oneDNN and native ggml, with cold weights."""

import argparse
import contextlib
import math
import signal
import sys

import tables
from contender import OURS, PEERS, Contender, physical_cores
from race import race


def arguments(cores: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser("run.sh", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--shape", metavar="LIST", default="4096x4096", help="outputs by inputs")
    parser.add_argument("--format", metavar="LIST", default="all", help="weight formats")
    parser.add_argument("--batch", metavar="LIST", default="1-128x2,512", help="rows of X")
    parser.add_argument("--threads", metavar="N", type=int, default=cores, help="one on each core")
    parser.add_argument("--rounds", metavar="N", type=int, default=11, help="samples of each contender at each point")
    args = parser.parse_args()
    if not 1 <= args.threads <= cores or args.rounds < 1:
        parser.error(f"--threads must be from 1 to {cores}, and --rounds at least 1")
    return args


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


def main() -> None:
    cores = physical_cores()
    args = arguments(len(cores))
    # A frozen worker cannot see its input close, so the way out must lead through the clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with contextlib.ExitStack() as stack:
        contenders = {
            name: stack.enter_context(contextlib.closing(Contender(name, cores[: args.threads])))
            for name in (OURS, *PEERS)
        }
        compare(contenders, args)


if __name__ == "__main__":
    main()
