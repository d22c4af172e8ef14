"""--from and --to."""
import pytest

from logs import RESOURCE_HEADER, figures, read_log, refusal, warnings, write_log
from recordings import Recording
from support import GIB, jobmeter, report


@pytest.fixture
def job_file():
    """Four cores and 8 GiB for 35 s, then one core and 1 GiB but for a spike to 2 GiB at 60 s."""
    with Recording("job.jsonl") as out:
        out.record("limits", node_cpus=8, millicpus=8000)
        out.record("source", scope="job", metric="cpu_time_s", text="cgroup")
        out.record("missing", scope="gpu", metric="temp_c", gpu=0, text="has no sensor")
        out.gpu(0)
        out.process(0)
        out.process(1, name="setup")
        for s in range(101):
            early = s <= 35
            cpu_s = 4 * s if early else 105 + s
            memory = 8 * GIB if early else 2 * GIB if s == 60 else GIB
            out.tick(s)
            out.row("j", cpu_time_s=cpu_s, memory_bytes=memory, rss_bytes=memory,
                    peak_memory_bytes=9 * GIB, read_bytes=1000 * s)
            out.row("g", 0, util_pct=s, power_w=100, energy_j=5000 + 100 * s)
            out.row("u", 0, 0, memory_bytes=memory, peak_memory_bytes=8 * GIB, sm_util_pct=50)
            if s % 10 == 0:
                out.row("p", 0, cpu_time_s=cpu_s, rss_bytes=memory,
                        peak_rss_bytes=9 * GIB if s > 30 else 8 * GIB)
            if s == 5:
                out.row("p", 1, cpu_time_s=0)
                out.record("process_end", id=1, time_ms=5000)
            if s in (20, 50, 80):
                out.event(s, "xid", gpu=0, code=s)
        out.end(100, reason="exit", exit_code=3)
    return "job.jsonl"


def test_window_holds_only_its_own_totals_and_peaks(job_file):
    job = report("--from", 37, "--to", 65, job_file)
    assert job["job"]["start"] == "2026-01-05T15:32:55.250+01:00"
    assert (job["job"]["duration_s"], job["job"]["samples"]) == (28, 29)
    assert job["job"]["end"]["reason"] == "stopped"
    assert (job["cpu"]["time_s"], job["cpu"]["source"]) == (28, "cgroup")
    assert job["memory"]["peak_bytes"] == 2 * GIB
    assert figures(job, "util_pct", "min", "max") == [(37, 65)]
    assert (job["gpus"][0]["energy_j"], job["gpus"][0]["missing"]["temp_c"]) == (
        2800, "has no sensor")
    assert [(e["time_s"], e["code"]) for e in job["events"] if e["kind"] == "xid"] == [(13, 50)]
    [process] = job["processes"]
    assert process["cpu_time_s"] == pytest.approx(28, abs=0.05)
    assert process["peak_rss_bytes"] == process["gpus"][0]["peak_memory_bytes"] == 2 * GIB
    assert "estimate" in warnings(job)


def test_process_shows_its_work_in_a_window_between_its_samples(job_file):
    [process] = report("--from", 32, "--to", 37, job_file)["processes"]
    assert process["cpu_time_s"] == pytest.approx(3 * 4 + 2, abs=0.05)


def test_adjoining_windows_add_up_to_the_whole(job_file):
    first, second = report("--to", 44, job_file), report("--from", 44, job_file)
    assert first["cpu"]["time_s"] + second["cpu"]["time_s"] == 205
    assert first["gpus"][0]["energy_j"] + second["gpus"][0]["energy_j"] == 10000
    assert first["memory"]["peak_bytes"] == 9 * GIB
    assert second["job"]["end"]["exit_code"] == 3


def test_window_around_everything_changes_nothing(job_file):
    whole, wide = report(job_file), report("--from", 0, "--to", "1d", job_file)
    for key in ("job", "cpu", "memory", "gpus", "processes", "events"):
        assert wide[key] == whole[key]


@pytest.mark.parametrize("start, stop", [
    ("42s", "1m12s"), ("0.7m", "0.02h"), ("15:33", "15:33:30.25"),
    ("2026-01-05T15:33", "2026-01-05 15:33:31"), ("2026-01-05T14:33:00Z", "72")])
def test_times_may_be_spelled_in_many_ways(job_file, start, stop):
    assert figures(report("--from", start, "--to", stop, job_file), "util_pct", "min", "max") == [
        (42, 72)]


@pytest.mark.parametrize("options", [
    ["--from", "soon"], ["--from", "-5"], ["--to", "1h30"], ["--to", "nan"], ["--to", ""],
    ["--from", "1/2/2026 10:00"], ["--from", "20", "--to", "10"], ["--interval", "0"]])
def test_bad_time_is_a_usage_error(job_file, options):
    assert options[-2] in jobmeter("report", *options, job_file, status=2).stderr


def test_empty_window_says_what_there_is(job_file):
    result = jobmeter("report", "--from", "1h", job_file, status=1)
    assert "no sample" in result.stderr and "1m 40s" in result.stderr


def test_window_on_a_log():
    lines = ["# gpu sm"] + [f"0 {n}" for n in range(50)]
    job = read_log(lines, "--interval", 2, "--from", 10, "--to", 20)
    assert figures(job, "util_pct", "count", "min", "max") == [(6, 5, 10)]
    assert "assumed" in warnings(read_log(lines, "--from", 10))
    assert "no clock" in refusal(lines, "--from", "10:00")


def test_window_by_the_clock_may_pass_midnight():
    lines = ["#Time gpu sm"] + [f"{hour % 24:02}:00:00 0 {hour}" for hour in range(20, 30)]
    job = read_log(lines, "--from", "23:00", "--to", "02:00")
    assert figures(job, "util_pct", "min", "max") == [(23, 26)]


def test_window_on_a_log_of_cpu_and_memory_exports_its_own_rows():
    rows = [f"2026-01-05T10:00:{s}0,{100.5 * s},{900.0 - s},4,900.0,3000.0,25.0,N/A,N/A,N/A,N/A"
            for s in range(6)]
    options = ["--from", 20, "--to", 40, write_log([RESOURCE_HEADER] + rows)]
    job = report(*options)
    assert (job["cpu"]["time_s"], job["memory"]["peak_bytes"]) == (70.35, 898 << 20)
    assert jobmeter("export", "--format", "resource-csv", *options).stdout.split()[1:] == rows[2:5]
