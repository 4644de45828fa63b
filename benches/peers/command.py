"""What every comparison shares: its usual flags, and starting and ending its contenders."""

import argparse
import contextlib
import signal
import sys
from collections.abc import Callable

from contender import OURS, Contender, physical_cores

CORES = physical_cores()


def parser(name: str, description: str) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(name, description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    flags.add_argument("--threads", metavar="N", type=int, default=len(CORES), help="one on each core")
    flags.add_argument("--rounds", metavar="N", type=int, default=11, help="samples of each contender at each point")
    return flags


def run(
    flags: argparse.ArgumentParser,
    peers: list[str],
    compare: Callable[[dict[str, Contender], argparse.Namespace], None],
) -> None:
    args = flags.parse_args()
    if not 1 <= args.threads <= len(CORES) or args.rounds < 1:
        flags.error(f"--threads must be from 1 to {len(CORES)}, and --rounds at least 1")
    # A frozen worker cannot see its input close, so the way out must lead through the clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with contextlib.ExitStack() as stack:
        contenders = {
            name: stack.enter_context(contextlib.closing(Contender(name, CORES[: args.threads])))
            for name in (OURS, *peers)
        }
        compare(contenders, args)
