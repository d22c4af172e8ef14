"""Real PyTorch on the CPU, with gloo, and a fake GPU that follows the script's phases."""
import sys

import pytest

from fake_gpu import FakeDriver, geforce
from support import JOBMETER, ROOT, conda_python, jobmeter, report

sys.path.insert(0, str(ROOT / "tests" / "hardware"))
from hardware_check import planted_cases, planted_stage  # noqa: E402

pytestmark = pytest.mark.optin


def with_fake_gpu(tmp_path, case):
    script = tmp_path / "start.py"
    script.write_text("import planted, following_gpu\nplanted.main(following_gpu.FollowingGpu)\n")
    ranks = planted_cases.CASES[case].ranks if case in planted_cases.CASES else 1
    driver = FakeDriver(tmp_path, [geforce() for _ in range(ranks)])
    env = {**driver.env, "PYTHONDONTWRITEBYTECODE": "1",
           "PYTHONPATH": f"{planted_cases.SCRIPT.parent}:{ROOT / 'tests' / 'e2e'}"}
    return script, env


def run(tmp_path, case, *options, status=0):
    script, env = with_fake_gpu(tmp_path, case)
    result = jobmeter("run", "-o", "job.jsonl", "-i", "0.5", *planted_cases.HANG_OPTIONS, "--",
                      *planted_cases.launcher(conda_python("torch"), case), script, case, *options,
                      env=env, status=status, timeout=200)
    print(result.stderr)
    return report("job.jsonl"), result.stderr


@pytest.mark.parametrize("case", planted_cases.CASES)
def test_the_planted_problem_is_the_only_finding_and_has_its_line(tmp_path, case):
    expected = planted_cases.CASES[case].finding
    hangs = expected == "possible_hang"
    job, stderr = run(tmp_path, case, status=124 if hangs else 0)
    assert planted_cases.complaint(case, job) is None
    assert [finding["id"] for finding in job["findings"]] == [expected]
    assert job["verdict"] == ("failed" if hangs else "findings")
    assert stderr.count("jobmeter: no progress for") == hangs
    assert (job["gpu_time"]["hung_s"] >= 5 * len(job["gpus"])) == hangs


@pytest.mark.parametrize("case", planted_cases.CASES)
def test_its_healthy_twin_gets_no_finding(tmp_path, case):
    job, stderr = run(tmp_path, case, "--healthy")
    assert job["findings"] == [] and "no progress" not in stderr


def test_a_crash_is_not_healthy(tmp_path):
    job, stderr = run(tmp_path, "crash", status=1)
    assert job["verdict"] == "failed" and "healthy" not in stderr and "last seen at" in stderr


def test_the_hardware_check_judges_a_case_and_its_twin(tmp_path, monkeypatch):
    script, env = with_fake_gpu(tmp_path, "no_workers")
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    rows = planted_stage.rows(JOBMETER, conda_python("torch"), script, "no_workers", tmp_path)
    assert [row.agrees for row in rows] == [True, True]
