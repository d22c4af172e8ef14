"""Input past a stated limit is refused, and a job without end grows nothing without bound."""
import gzip
import json
import resource
from pathlib import Path

import psutil
import pytest
from live import child_named, objects, python, running
from recordings import Recording
from support import MIB, jobmeter, report


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (192 * MIB, 192 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def long_line(path):
    """A gigabyte, of which the file holds a thousandth."""
    with Recording(path):
        pass
    path.write_bytes(gzip.compress(path.read_bytes()) + gzip.compress(b"1" * MIB) * 1024)


def deep_header(path):
    path.write_text('{"format":"jobmeter","format_version":1,"rows":' + "[" * 400000 + "]" * 400000
                    + "}\n")


def many_columns(path):
    with Recording(path):
        pass
    header = json.loads(path.read_text())
    header["rows"]["g"]["columns"] = [{"name": f"c{i}", "scale": 1} for i in range(513)]
    path.write_text(json.dumps(header) + "\n")


def many_gpus(path):
    with Recording(path) as out:
        for gpu in range(1025):
            out.gpu(gpu)
        out.tick(0)


def many_processes(path):
    with Recording(path) as out:
        for process in range(70000):
            out.process(process)
        out.tick(0)


PAST_A_LIMIT = {
    long_line: "longer than the limit of 1048576 bytes",
    deep_header: "nested deeper than the limit of 2048",
    many_columns: "513 columns; the limit is 512",
    many_gpus: "1024 GPUs",
    many_processes: "65536 live processes",
}
READERS = [["report"], ["export", "--format", "csv"], ["top", "--once"], ["plot", "-o", "plots"]]


@pytest.mark.parametrize("write", PAST_A_LIMIT)
def test_a_recording_past_a_limit_is_refused_by_every_reader(write):
    write(Path("job.jsonl"))
    for reader in READERS:
        message = jobmeter(*reader, "job.jsonl", status=1, preexec_fn=cap).stderr
        assert message.startswith("jobmeter: job.jsonl") and PAST_A_LIMIT[write] in message, reader


@pytest.mark.parametrize("line", [
    '{"type":"later","x":' + "[" * 400000 + "]" * 400000 + "}",
    '["later",' + "[" * 400000 + "]" * 400001,
    '["g",0' + ",1" * 400000 + "]",
], ids=["deep object", "deep row", "wide row"])
def test_one_line_past_a_limit_is_damage_and_the_rest_is_read(line):
    with Recording("job.jsonl") as out:
        out.tick(0)
        out.file.write(line + "\n")
        out.tick(1)
    result = jobmeter("report", "--json", "job.jsonl", preexec_fn=cap)
    assert "skipped 1 damaged line" in result.stderr
    assert json.loads(result.stdout)["job"]["samples"] == 2


# Batches of children that each live for more than a tick, so that the recorder sees them.
BROOD = """
import os, sys, time
for line in sys.stdin:
    for _ in range(int(line) // 500):
        children = [os.posix_spawnp("sleep", ["sleep", "0.2"], os.environ) for _ in range(500)]
        for child in children:
            os.waitpid(child, 0)
    print(flush=True)
"""


@pytest.mark.parametrize("count", [1000, pytest.param(100000, marks=pytest.mark.optin)])
def test_short_processes_grow_neither_the_recorder_nor_the_recording(count):
    def start(processes):
        print(processes, file=run.stdin, flush=True)
        assert run.stdout.readline() == "\n"
        # One that is first seen before its exec is declared again after it.
        ids = {process["id"] for process in objects("job.jsonl", "process")}
        return recorder.memory_info().rss, len(ids)

    with running("run", "-i", "0.1", "-o", "job.jsonl", "--", *python(BROOD)) as run:
        recorder = psutil.Process(child_named(run.pid, "jm-recorder"))
        rss_before, _ = start(2500)
        rss_after, declared = start(count)
        run.stdin.close()
        assert run.wait(30) == 0
    seconds = report("job.jsonl")["job"]["duration_s"]
    assert rss_after < rss_before + MIB
    # The first 2,048 are listed, and then one every five seconds.
    assert 1000 < declared <= 2048 + 1 + seconds / 5
    assert Path("job.jsonl").stat().st_size < MIB + seconds * 4096
