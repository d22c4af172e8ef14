"""What the end-to-end tests share: where things are, and how to run them."""
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JOBMETER_BUILD", ROOT / "build"))
JOBMETER = str(BUILD / "bin" / "jobmeter")
WORKLOAD = str(BUILD / "tests" / "workload")
FAKES = BUILD / "tests" / "fakes"
FIXTURES = ROOT / "tests" / "fixtures"
SHARED_DATA = Path(os.environ.get("JOBMETER_SHARED", ROOT.parent / "shared")) / "data"
# The conda-forge environment that scripts/test makes: nvml.h, nvidia-ml-py and gpustat.
CONDA_TOOLS = Path(os.environ.get("JOBMETER_CONDA_TOOLS", ROOT / ".deps" / "tools"))

MIB = 1024 * 1024
GIB = 1024 * MIB


def require(condition, reason):
    """Skips for a user who lacks something optional. CI has everything, so there it fails."""
    if condition:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def require_program(name):
    path = shutil.which(name)
    require(path, f"{name} is not installed")
    return path


def conda_python(name):
    """The interpreter of one of the environments that scripts/test makes."""
    path = Path(os.environ.get("JOBMETER_PYTHONS", ROOT / ".deps" / "pythons"), name, "bin/python")
    require(path.exists(), f"the environment {name} from conda-forge is not installed")
    return path


def environment(extra=None):
    return {**os.environ, **(extra or {})}


def preloading(fake):
    """What to add to the environment to put that library of tests/fakes before the C library."""
    return {"LD_PRELOAD": str(FAKES / f"lib{fake}.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def jobmeter(*arguments, status=0, env=None, timeout=120, **options):
    """Runs jobmeter to its end and checks its exit status, unless that is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(
        [JOBMETER, *map(str, arguments)],
        capture_output=True, text=True, env=environment(env), timeout=timeout, **options,
    )
    assert status is None or result.returncode == status, result.stderr
    return result


def report(*arguments, **options):
    """The JSON report of one job."""
    return json.loads(jobmeter("report", "--json", *arguments, **options).stdout)


def wait_for(condition, what, timeout=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def run_in_guest(script, folder):
    """Runs a bash script on a real kernel in QEMU, with jobmeter as $1, and `folder` as /share."""
    require(os.uname().machine == "x86_64", "the guest runs this machine's x86-64 programs")
    require_program("qemu-system-x86_64")
    folder.chmod(0o777)
    result = subprocess.run([ROOT / "tests" / "cgroup2-guest", "-s", folder, "--", "bash", script,
                             JOBMETER], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return folder
