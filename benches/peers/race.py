"""Times contenders in turn, so closely that each round sees one state of the machine."""

import math
import time
from statistics import median

from contender import OURS, Contender

SAMPLE_SECONDS = 0.01
# Past this, waking the threads is lost in a step, and a warm-up would only spread the round out.
LONG_STEP_SECONDS = 0.25
# The fewest whose median ignores one disturbed round.
FEWEST_ROUNDS = 3

# For each contender, the seconds of one step in each round.
Samples = dict[str, list[float]]


def lead_over(samples: Samples, peer: str) -> float:
    return median(theirs / ours for theirs, ours in zip(samples[peer], samples[OURS]))


def lead(samples: Samples) -> float:
    """Our speed over that of the fastest peer. NaN where no peer has the problem."""
    return min((lead_over(samples, peer) for peer in samples if peer != OURS), default=math.nan)


def sample(contender: Contender, expected_step: float) -> float:
    steps = max(1, round(SAMPLE_SECONDS / expected_step))
    warm_up = math.ceil(steps / 4) if expected_step < LONG_STEP_SECONDS else 0
    return contender.ask("time", warm_up=warm_up, steps=steps)


def race_point(entrants: list[Contender], batch: int, rounds: int, patience: float) -> Samples:
    expected = {}
    for each in entrants:
        each.ask("select", batch=batch)
        expected[each.name] = each.ask("time", warm_up=0, steps=1)
    samples: Samples = {each.name: [] for each in entrants}

    def is_slow_and_beaten(name: str) -> bool:
        return name != OURS and expected[name] > LONG_STEP_SECONDS and lead_over(samples, name) > 3 * lead(samples)

    deadline = time.monotonic() + patience
    for number in range(rounds):
        if number >= FEWEST_ROUNDS and time.monotonic() > deadline:
            break
        first = number % len(entrants)
        for each in entrants[first:] + entrants[:first]:
            samples[each.name].append(sample(each, expected[each.name]))
            expected[each.name] = min(samples[each.name])
        entrants = [each for each in entrants if not is_slow_and_beaten(each.name)]
    return samples


def race(
    contenders: list[Contender], problem: dict, batches: list[int], rounds: int, patience: float = math.inf
) -> dict[int, Samples]:
    """A point whose rounds have taken `patience` seconds ends early."""
    entrants = [each for each in contenders if each.ask("prepare", problem=problem, batches=batches)]
    results = {batch: race_point(entrants, batch, rounds, patience) for batch in batches}
    for each in entrants:
        each.ask("release")
    return results
