"""Timing, and Markdown tables printed a line at a time."""

import math
import time

# Quick runs are repeated for this many seconds, and the best counts.
REPEAT_FOR = 0.7
# Lets the last contestant's threads stop spinning.
PAUSE = 0.2


def timed(work):
    """The result and the best wall time."""
    time.sleep(PAUSE)
    best, end = math.inf, time.perf_counter() + REPEAT_FOR
    while (start := time.perf_counter()) < end:
        result = work()
        best = min(best, time.perf_counter() - start)
    return result, best


def heading(title, *columns):
    print(f"\n### {title}\n")
    line(*columns)
    print("|---" * len(columns) + "|")


def line(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def ratio(value):
    return f"{value:.1f}×" if value < 100 else f"{value:,.0f}×"
