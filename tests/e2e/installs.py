"""What the tests of installs and packages share."""
import fcntl
import json
import re
import subprocess
from pathlib import Path

from support import ROOT, environment, require

# Holds 64 MiB in one process for two seconds, beside two others. Any Linux has what it takes.
JOB = "dd if=/dev/zero bs=64M count=1 status=none | (sleep 2; wc -c)"
JOB_BYTES = 64 * 1024 * 1024


def output(*command, env=None, **options):
    result = subprocess.run([*map(str, command)], env=environment(env), capture_output=True,
                            stdin=subprocess.DEVNULL, text=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result.stdout


def packages(script, *arguments):
    """Runs shell commands with the lists and functions of scripts/packages.bash."""
    return subprocess.run(["bash", "-c", f"source scripts/packages.bash && {script}", "tests",
                           *map(str, arguments)], cwd=ROOT, stdout=subprocess.PIPE, text=True)


def need_from_apt(*names):
    """Tests run side by side, and apt refuses to run twice, so they take turns."""
    with open(__file__) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        require(packages('apt_install "$@"', *names).returncode == 0, f"cannot install {names}")


def need_conda():
    conda = packages("find_conda").stdout.strip()
    require(conda, "conda, mamba or micromamba is not installed")
    return conda


def elf_files(folder):
    def is_elf(path):
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return [path for path in Path(folder).rglob("*")
            if path.is_file() and not path.is_symlink() and is_elf(path)]


def run_path(file):
    lists = re.findall(r"Library r(?:un)?path: \[(.*)\]", output("readelf", "--dynamic", file))
    return [entry for entries in lists for entry in entries.split(":")]


def assert_nothing_loads_from_the_working_folder(files):
    assert files
    for file in files:
        assert all(entry.startswith(("/", "$ORIGIN")) for entry in run_path(file)), file


def assert_measures_a_job(run, jobmeter):
    """run(*command) returns the command's output, and keeps to one working folder."""
    assert re.fullmatch(r"jobmeter \d+\.\d+\.\d+\n", run(jobmeter, "--version"))
    assert run(jobmeter, "run", "-i", "0.2", "-o", "job.jsonl", "--", "sh", "-c",
               JOB) == f"{JOB_BYTES}\n"
    report = json.loads(run(jobmeter, "report", "--json", "job.jsonl"))
    assert report["job"]["end"]["exit_code"] == 0 and report["job"]["duration_s"] >= 2
    assert JOB_BYTES <= report["memory"]["peak_bytes"] < 2 * JOB_BYTES
    assert {"dd", "sleep"} <= {process["name"] for process in report["processes"]}
    # Only a worker that was found, and that ran, can say this.
    assert "libnvidia-ml" in run("cat", "job.jsonl") or report["gpus"]

    run(jobmeter, "plot", "job.jsonl")
    assert run("od", "-An", "-c", "-j1", "-N3", "overview.png").split() == ["P", "N", "G"]
    run(jobmeter, "report", "--html", "job.html", "job.jsonl")
    assert "uPlot" in run("cat", "job.html")
