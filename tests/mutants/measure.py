"""Measure the audit on code that it was not written for: one-site mutants of LIBSVM.

Run it with `tox -e mutants`. docs/auditing.md has the method and the figures.
The held-out half takes about 10 CPU minutes.
"""

import argparse
import gc
import json
import os
import random
import subprocess
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from forking import Job, first_bad
from library import TYPES, build, download, trainer_of
from mutating import CALIBRATION, OTHER_WORK, functions, mutated, parsable
from ordinary import ordinary_request

from svm_verify.auditing.hanging import hangs
from svm_verify.auditing.root_causes import attributed
from svm_verify.auditing.trials import PATIENCE, Trial, by_type, run_cases
from svm_verify.cases.catalogue import cases_in
from svm_verify.core.findings import Finding, Result, Status, Verdict
from svm_verify.report import digest
from svm_verify.targets.functions import Trainer
from svm_verify.targets.running import run_request
from svm_verify.targets.session import DEFAULT_TIMEOUT, open_target
from svm_verify.tolerances.bar import Bar

# For each type. Those that the original does not pass, or takes long over, are left out.
ORDINARY_INPUTS, LONGEST_INPUT = 84, 0.02
# Lines of source that are shown on each side of a mutant.
CONTEXT = 4
PASSED = Finding("run", Status.PASS, "")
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


def trials_of(subject, jobs, *grace):
    """Yield the trials of an audit of the mutant, until it has been too slow too often in a row."""
    start = late = 0
    while start < len(jobs) and late < PATIENCE:
        index, findings = subject(jobs, start, *grace) or (len(jobs), None)
        for job in jobs[start:index]:
            late = 0
            yield Trial(
                job.case, (replace(PASSED, case=job.case.name),), job.request, seconds=job.seconds
            )
        if findings:
            job = jobs[index]
            findings = tuple(replace(finding, case=job.case.name) for finding in findings)
            yield (trial := Trial(job.case, findings, job.request, seconds=DEFAULT_TIMEOUT))
            late = late + 1 if trial.status is Status.TIMEOUT else 0
        start = index + 1


def outcome_of(subject, jobs, inputs):
    """One word for what became of a mutant, and the trial or the finding that decided it."""
    trials = []
    for trial in trials_of(subject, jobs):
        if trial.failed:
            return "caught", trial
        trials.append(trial)
    late = [trial for trial in trials if trial.status is Status.TIMEOUT]
    if late and "heavy" not in late[0].case.tags:
        # If it hangs, it does not pass. If it ends at LIBSVM's cap on steps, it may.
        return "stalled", late[0]
    if not (harm := subject(inputs)):
        return "harmless", None
    # Before it counts as missed, give it as long for each heavy case as an audit does.
    on_time = [trial for trial in trials if trial not in late]
    heavy = [job for job in jobs if job.case in [trial.case for trial in late]]
    for trial in trials_of(subject, heavy, DEFAULT_TIMEOUT):
        if trial.failed:
            return "caught", trial
        if trial.status is Status.TIMEOUT:
            if hangs([*on_time, trial]):
                return "stalled", trial
            break  # An audit runs no harder case.
    return "missed", (harm[0], next(f for f in harm[1] if f.status is not Status.PASS))


def first_words(subject, jobs):
    """The first thing that the report of the whole audit says is wrong."""
    groups = by_type(list(trials_of(subject, jobs))).values()
    findings = tuple(f for own in groups for trial in attributed(own) for f in trial.findings)
    result = Result("mutant", Verdict.FAIL, findings)
    first = digest.root_causes(result)[0].first
    lines = {"cases": digest.summary(result), first.status: digest.headline(first)}
    lines |= {"found": first.message, "likely": first.cause or "(no cause is given)"}
    return first.status, "".join(f"\n    {label:7}{text}" for label, text in lines.items())


def in_context(source, mutant):
    """The mutated line, marked, between its neighbours."""
    lines = enumerate(source.splitlines(), 1)
    near = [(n, line) for n, line in lines if abs(n - mutant.line) <= CONTEXT and line.strip()]
    return "".join(
        f"\n    {'>' if n == mutant.line else ' '} {n} {line.expandtabs(2)}" for n, line in near
    )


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
            if why.status is Status.FAIL and causes < options.causes:
                status, words = first_words(subject, jobs)
                if status is Status.FAIL:  # A report that leads with a crash gives no cause.
                    causes += 1
                    detail += f"; cause {causes}{in_context(source, mutant)}{words}"
        tally[outcome] += 1
        print(f"{outcome} {mutant.number} {mutant} [{owners[0]}] {detail}", flush=True)
    print(f"tried {tally.total()} of this half's {len(half)} mutants: {dict(tally)}")
    print(f"harmful mutants caught: {share(tally['caught'], tally['caught'] + tally['missed'])}")
    print(f"{cpu_minutes():.1f} CPU minutes")


if __name__ == "__main__":
    main()
