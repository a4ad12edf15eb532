"""Timing, and the rows of the table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

RUNDIFF = str(Path(sys.executable).with_name("rundiff"))


@dataclass(frozen=True)
class Row:
    measure: str
    figures: str
    ratio: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self) -> str:
        if self.ratio is None:
            return f"| {self.measure} | {self.figures} | | |"
        met = self.ratio <= self.at_most if self.at_most else self.ratio >= (self.at_least or 0)
        target = f"at most {self.at_most:g}" if self.at_most else f"at least {self.at_least:g}"
        return f"| {self.measure} | {self.figures} | {self.ratio:.2f} | {target}: {'met' if met else 'missed'} |"


def fastest(*jobs: Callable[[], object], rounds: int) -> list[float]:
    """Each job's best time in seconds. They take turns, so that a busy spell hits all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def run(*command: str | Path, cores: Collection[int] | None = None) -> None:
    """Run a command to its end. Status 1 and 3 are verdicts."""
    pin = (lambda: os.sched_setaffinity(0, cores)) if cores else None
    done = subprocess.run(command, stdout=subprocess.DEVNULL, preexec_fn=pin)
    if done.returncode not in (0, 1, 3):
        raise subprocess.CalledProcessError(done.returncode, command)
