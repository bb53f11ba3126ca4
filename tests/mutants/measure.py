"""Measure the audit on code that it was not written for: one-site mutants of LIBSVM.

Run it with `tox -e mutants`. docs/auditing.md has the method and the figures.
The held-out half takes about 6 CPU minutes.
"""

import argparse
import gc
import json
import os
import random
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

from forking import Job, first_bad
from library import TYPES, build, download, trainer_of
from mutating import CALIBRATION, OTHER_WORK, functions, mutated, parsable
from ordinary import ordinary_request

from svm_verify.auditing.root_causes import attributed, root_causes
from svm_verify.auditing.trials import PATIENCE, Trial, run_cases
from svm_verify.cases.catalogue import cases_in
from svm_verify.core.findings import Finding, Status
from svm_verify.targets.functions import Trainer
from svm_verify.targets.running import run_request
from svm_verify.targets.session import open_target
from svm_verify.tolerances.bar import Bar

# For each type. Those that the original does not pass, or takes long over, are left out.
ORDINARY_INPUTS, LONGEST_INPUT = 84, 0.02
# CPU seconds for a mutant that was too slow on a heavy case and does harm elsewhere.
SECOND_CHANCE = 5
GCOV_HOOK = """
extern "C" void __gcov_dump();
extern "C" void __gcov_reset();
extern "C" void write_counts() { __gcov_dump(); __gcov_reset(); }
"""
# In the order in which they claim a line: each later one has only the code that is its own.
OWNERS = ["c-svc", "nu-svc", "epsilon-svr", "one-class", "nu-svr"]


def battery(library, svm_type):
    """The requests of a real audit of the original, which must pass it."""
    with open_target(trainer_of(library), type=svm_type, jobs=0) as session:
        trials = run_cases(session, cases_in("core", [svm_type]), Bar())
    if failed := [trial.case.name for trial in trials if trial.failed]:
        raise SystemExit(f"LIBSVM itself fails {failed}")
    return [Job(trial.request, trial.optimum, trial.case) for trial in trials if trial.request]


def ordinary_jobs(adapter, svm_type):
    jobs = []
    for number in range(ORDINARY_INPUTS):
        job = Job(ordinary_request(svm_type, number))
        findings = job.judged(job.learn(adapter))
        if job.seconds < LONGEST_INPUT and all(f.status is Status.PASS for f in findings):
            jobs.append(job)
    return jobs


def line_counts(source, headers, batteries, folder):
    """For each type, how often its audit executes each line of svm.cpp, by gcov."""
    library = build(source + GCOV_HOOK, headers, folder / "counted.so", "--coverage")
    adapter, counts = Trainer(trainer_of(library)), {}
    data = folder / "counted.so-counted.gcda"
    for name, jobs in batteries.items():
        for job in jobs:
            if "heavy" not in job.case.tags:  # Too slow without optimisation.
                run_request(adapter, job.request)
        data.unlink(missing_ok=True)
        library.write_counts()
        command = ["gcov", "--json-format", "--stdout", data]
        files = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["files"]
        counts[name] = Counter()
        for line in next(f for f in files if f["file"].endswith("counted.cpp"))["lines"]:
            counts[name][line["line_number"]] += line["count"]
    return counts


def report_lines(source, counts):
    spans = [
        (name, node.start_point[0] + 1, node.end_point[0] + 1)
        for name, node in functions(parsable(source))
    ]
    spans = [span for span in spans if not OTHER_WORK.search(span[0])]
    without = [span for span in spans if not CALIBRATION.search(span[0])]
    for title, own in (("train, predict, save and load", without), ("with calibration too", spans)):
        lines = [n for n in counts["c-svc"] if any(first <= n <= last for _, first, last in own)]
        missed = [n for n in lines if not any(by_type[n] for by_type in counts.values())]
        print(f"lines executed, {title}: {share(len(lines) - len(missed), len(lines))}")
        if own is without:
            print(f"  not executed: {sorted(missed)}")


def not_passed(subject, jobs, *grace):
    """Yield each trial that the mutant does not pass, until it has been too slow too often."""
    start = late = 0
    while start < len(jobs) and late < PATIENCE and (bad := subject(jobs, start, *grace)):
        job, start = jobs[bad[0]], bad[0] + 1
        yield (trial := Trial(job.case, tuple(bad[1]), job.request))
        late += trial.status is Status.TIMEOUT


def outcome_of(subject, jobs, inputs):
    """One word for what became of a mutant, and the trial or the finding that decided it."""
    late = []
    for trial in not_passed(subject, jobs):
        if trial.failed:
            return "caught", trial
        late.append(trial)
    if late and "heavy" not in late[0].case.tags:
        # If it hangs, it does not pass. If it ends at LIBSVM's cap on steps, it may.
        return "stalled", late[0]
    if not (harm := subject(inputs)):
        return "harmless", None
    # A heavy case that is too slow prevents no pass, so see whether it ends with a failure.
    heavy = [job for job in jobs if late and job.case is late[0].case]
    if failed := [trial for trial in not_passed(subject, heavy, SECOND_CHANCE) if trial.failed]:
        return "caught", failed[0]
    return "missed", (harm[0], next(f for f in harm[1] if f.status is not Status.PASS))


def first_cause(subject, jobs, first):
    """The cause that a report gives first: of the small cases alone, if one of those fails."""
    jobs = [job for job in jobs if "small" in job.case.tags or "small" not in first.case.tags]
    bad = [first, *not_passed(subject, jobs[[job.case for job in jobs].index(first.case) + 1 :])]
    if bad[-1].status is Status.TIMEOUT:
        jobs = jobs[: [job.case for job in jobs].index(bad[-1].case)]
    by_case, passed = {trial.case: trial for trial in bad}, (Finding("run", Status.PASS, ""),)
    trials = attributed([by_case.get(job.case) or Trial(job.case, passed) for job in jobs])
    example = root_causes(trials)[0].example
    return f"{len(bad)} of {len(jobs)} not passed; {example.mistake}: {example.cause}"


def cpu_minutes():
    return sum(os.times()[:4]) / 60


def share(part, whole):
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["tuning", "report"], default="report")
    parser.add_argument("--minutes", type=float, default=60, help="stop after this much CPU time")
    parser.add_argument("--causes", type=int, default=50, help="list this many first causes")
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of some mutants")
    parser.add_argument("--folder", type=Path, default=Path("mutants"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    headers = download(options.folder)
    source = (headers / "svm.cpp").read_text()
    code, mutants = mutated(source)
    library = build(code, headers, options.folder.resolve() / "mutants.so", "-O2")
    adapter = Trainer(trainer_of(library))
    batteries = {name: battery(library, name) for name in TYPES}
    for jobs in batteries.values():
        for job in jobs:
            job.learn(adapter)
    ordinary = {name: ordinary_jobs(adapter, name) for name in TYPES}
    print("ordinary inputs:", {name: len(jobs) for name, jobs in ordinary.items()})
    counts = line_counts(source, headers, batteries, options.folder.resolve())
    report_lines(source, counts)
    gc.freeze()  # So that a fork does not copy our memory.

    # Shuffled, so that a run that is cut short is a random sample of its half.
    shuffled = random.Random(0).sample(mutants, len(mutants))
    half = shuffled[options.half == "report" :: 2]
    tally, causes = Counter(), 0
    for mutant in [mutants[number] for number in options.only or ()] or half:
        if cpu_minutes() > options.minutes:
            break
        # A line that no audit executes may be any type's.
        owners = [name for name in OWNERS if counts[name][mutant.line]][:1] or OWNERS
        jobs = [job for name in owners for job in batteries[name]]
        subject = partial(first_bad, library, adapter, mutant.number)
        outcome, why = outcome_of(subject, jobs, [job for name in owners for job in ordinary[name]])
        detail = ""
        if outcome == "missed":
            detail = f"{why[1].status} on ordinary input {why[0]}: {why[1].message}"
        elif why:
            detail = f"{why.status} on {why.case.name}"
            if why.status is Status.FAIL and (causes := causes + 1) <= options.causes:
                detail += f"\n    {first_cause(subject, jobs, why)}"
        tally[outcome] += 1
        print(f"{outcome} {mutant.number} {mutant} [{owners[0]}] {detail}", flush=True)
    print(f"tried {tally.total()} of this half's {len(half)} mutants: {dict(tally)}")
    print(f"harmful mutants caught: {share(tally['caught'], tally['caught'] + tally['missed'])}")
    print(f"{cpu_minutes():.1f} CPU minutes")


if __name__ == "__main__":
    main()
