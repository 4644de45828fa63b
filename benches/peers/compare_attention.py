"""Times ridgewalk's flash kernel beside PyTorch's fused attention, for one sequence with a cold KV cache."""

import argparse
import sys

import command
import tables
from contender import OURS, Contender
from race import race

PEERS = ["pytorch", "pytorch_expanded"]


def flags() -> argparse.ArgumentParser:
    parser = command.parser("run.sh attention", __doc__)
    parser.add_argument("--context", metavar="LIST", default="1k,4k,32k", help="tokens in the cache")
    parser.add_argument("--format", metavar="LIST", default="f32,f16,bf16", help="KV formats; q8_0 has no peer")
    parser.add_argument("--phase", metavar="LIST", help="decode or prefill; without it both, but prefill only up to 4k")
    parser.add_argument("--heads", metavar="N", type=int, default=32, help="query heads")
    parser.add_argument("--kv-heads", metavar="N", type=int, default=8, help="heads in the cache")
    parser.add_argument("--head-dim", metavar="N", type=int, default=128, help="values in a head")
    parser.add_argument("--patience", metavar="SECONDS", type=float, default=6, help="a slow point takes fewer rounds")
    return parser


def compare(contenders: dict[str, Contender], args: argparse.Namespace) -> None:
    layer = {"heads": args.heads, "kv_heads": args.kv_heads, "head_dim": args.head_dim}
    lists = {"contexts": args.context, "formats": args.format, "phases": args.phase}
    phases: dict[str, list[tables.AttentionRace]] = {}
    for step in contenders[OURS].ask("attention_steps", **layer, **lists):
        case = {key: step[key] for key in ("phase", "format", "context")}
        print("Timing {phase} in {format} at context {context}".format(**case), file=sys.stderr)
        problem = {"kind": "attention", **layer, **case}
        samples = race(list(contenders.values()), problem, [1], args.rounds, args.patience)[1]
        phases.setdefault(step["phase"], []).append((step, samples))
    for phase, races in phases.items():
        print(f"### {phase.title()}, {args.heads}:{args.kv_heads} heads of {args.head_dim}, threads: {args.threads}\n")
        print(tables.attention(phase, races))


if __name__ == "__main__":
    command.run(flags(), PEERS, compare)
