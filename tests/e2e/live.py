"""Starting jobmeter in the background, and looking at processes and raw recordings."""
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from support import BUILD, JOBMETER, environment, require, wait_for

NOBODY = 65534


def python(code):
    return [sys.executable, "-c", code]


def lines_of(path):
    """The whole lines of a recording that may still be written, as JSON values."""
    text = Path(path).read_text() if Path(path).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def objects(path, kind):
    return [line for line in lines_of(path) if isinstance(line, dict) and line["type"] == kind]


def events(path, kind):
    return [event for event in objects(path, "event") if event["kind"] == kind]


def ticks(path):
    """Reads a recording by docs/format.md alone: a dict for each tick, of time_ms and of each row
    by (scope, *ids), with values in the units of their names."""
    header, *lines = lines_of(path) or [None]
    result, last = [], {}
    for tag, *cells in (line for line in lines if isinstance(line, list)):
        if tag == "t":
            result.append({"time_ms": cells[0]})
            continue
        layout = header["rows"][tag]
        key = (layout["scope"], *cells[:len(layout["ids"])])
        row = dict(last.get(key, {})) if layout["repeats"] else {}
        for column, cell in zip(layout["columns"], cells[len(layout["ids"]):]):
            row[column["name"]] = None if cell is None else cell * column["scale"]
        result[-1][key] = last[key] = row
    return result


def series(path, name, *key):
    """One metric over the ticks that have it. Without a key, the job's."""
    rows = (tick.get(key or ("job",), {}) for tick in ticks(path))
    return [row[name] for row in rows if row.get(name) is not None]


def wait_for_ticks(path, more):
    wanted = len(ticks(path)) + more
    wait_for(lambda: len(ticks(path)) >= wanted, f"{more} more ticks")


def state_of(pid):
    """The state letter, or None when the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return None


def has_ended(pid):
    return state_of(pid) in (None, "Z")


def child_named(parent, name):
    def find():
        for listing in Path(f"/proc/{parent}/task").glob("*/children"):
            for pid in map(int, listing.read_text().split()):
                with contextlib.suppress(OSError):
                    if Path(f"/proc/{pid}/comm").read_text().strip() == name:
                        return None if has_ended(pid) else pid
        return None

    return wait_for(find, f"{name} below {parent}")


@contextlib.contextmanager
def started(*command, env=None, **options):
    """A process in a session of its own. What is left of its group is killed afterwards."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), text=True, start_new_session=True,
                          env=environment(env), **{**streams, **options}) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def running(*arguments, **options):
    return started(JOBMETER, *arguments, **options)


@contextlib.contextmanager
def ordinary_user():
    """Yields (a folder with bin/jobmeter and workload, options for subprocess). Root becomes
    nobody, who may not be able to reach the build folder."""
    with tempfile.TemporaryDirectory() as folder:
        folder = Path(folder)
        for part in ("bin", "libexec"):
            shutil.copytree(BUILD / part, folder / part)
        shutil.copy(BUILD / "tests" / "workload", folder)
        folder.chmod(0o777)
        identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        yield folder, {"cwd": folder, **(identity if os.geteuid() == 0 else {})}


def in_namespaces(*kinds):
    """Words to put before a command, so that it has mounts or pids of its own to meddle with."""
    words = ["unshare", *(() if os.geteuid() == 0 else ("--map-root-user",)), *kinds]
    allowed = subprocess.run([*words, "true"], capture_output=True).returncode == 0
    require(allowed, "namespaces cannot be made here")
    return words


def with_own_proc():
    return in_namespaces("--pid", "--fork", "--kill-child", "--mount-proc")


def run_with_a_pid_that_a_job_had(command, env):
    """Runs a shell command beside a job, in a shell that has the pid of its former process.

    Returns its output. The job's recorder is stopped meanwhile, and its recording is job.jsonl.
    """
    script = f"""
        mkfifo gate
        {JOBMETER} run -q -i 0.1 -o job.jsonl -- \\
            sh -c 'sleep 100 & echo $! > old; wait; read _ < gate' & job=$!
        until grep -qs '"name":"sleep"' job.jsonl && [ -s old ]; do sleep 0.02; done
        old=$(cat old)
        kill $old
        until [ $(sed -n '/process_end/,$p' job.jsonl | grep -c '^."t') -ge 2 ]; do sleep 0.02; done
        recorder=$(sed -n '1s|.*"recorder":"[^"]*/\\([0-9]*\\)".*|\\1|p' job.jsonl)
        kill -STOP $recorder || exit 8
        echo $((old - 1)) > /proc/sys/kernel/ns_last_pid
        sh -c "[ \\$\\$ = $old ] || exit 9; $1; kill -CONT $recorder; echo > gate
               while [ -e /proc/$recorder/cwd ]; do sleep 0.02; done" && wait $job"""
    # A network of its own hides the sockets of other tests' recorders.
    return subprocess.run([*with_own_proc(), "--net", "sh", "-c", script, "sh", command],
                          env=environment(env), check=True, timeout=60, text=True,
                          stdout=subprocess.PIPE).stdout
