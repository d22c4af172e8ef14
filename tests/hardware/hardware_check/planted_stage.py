"""Runs a job with a planted problem and its healthy twin, and judges what jobmeter says of each."""
import json
import os
import shutil
import subprocess

from . import planted_cases
from .judge import Row
from .programs import output_of, started

SECONDS = 20
# A healthy job on a real card may still be told of its kernels, but never of these.
CAUSES = {case.finding for case in planted_cases.CASES.values()} | {"communication_bound"}


def report_of(jobmeter, command, recording):
    jobmeter = os.path.abspath(shutil.which(jobmeter) or jobmeter)  # the job runs elsewhere
    with recording.with_suffix(".txt").open("w") as log:
        with started([jobmeter, "run", "-i", 0.5, "-o", recording, *planted_cases.HANG_OPTIONS,
                      "--", *command], stdout=log, stderr=subprocess.STDOUT,
                     cwd=recording.parent) as program:
            program.wait()
    return json.loads(output_of([jobmeter, "report", "--json", recording]))


def rows(jobmeter, python, script, case, folder):
    command = [*planted_cases.launcher(python, case), script, case, "--seconds", SECONDS]
    planted = report_of(jobmeter, command, folder / f"{case}.jsonl")
    complaint = planted_cases.complaint(case, planted)
    expected = planted_cases.CASES[case].finding
    yield Row("the cause and its line", complaint or expected, expected, complaint is None)

    twin = report_of(jobmeter, [*command, "--healthy"], folder / f"{case}-healthy.jsonl")
    alarms = sorted(CAUSES & {finding["id"] for finding in twin["findings"]})
    yield Row("its healthy twin", " ".join(alarms) or twin["verdict"], "no false alarm",
              not alarms and twin["verdict"] != "failed")
