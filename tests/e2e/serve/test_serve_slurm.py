"""`jobmeter serve` beside a real Slurm, as root and as a user who owns none of the jobs."""
import pwd

import psutil
from fake_gpu import FakeDriver, h100
from live import NOBODY
from pytest import approx
from serving import Server
from slurm_cluster import slurm_cluster
from support import GIB, wait_for

STRANGER = {"user": NOBODY - 1, "group": NOBODY - 1, "extra_groups": []}
SCRIPT = """
echo ready
until [ -e go ]; do sleep 0.2; done
srun sh -c 'workload churn 2; exec sleep 271'
"""


def test_a_jobs_steps_are_counted_and_its_neighbour_is_not(tmp_path):
    driver = FakeDriver(tmp_path, [h100()])
    user = pwd.getpwuid(NOBODY).pw_name
    with slurm_cluster("cgroup") as cluster:
        job = cluster.submit("-w n1", SCRIPT)
        neighbour = cluster.submit("-w n1", "sleep 300")
        job.wait_for_output("ready")
        program = cluster.folder / "bin" / "jobmeter"
        with Server(env=driver.env) as as_root, Server(program=program, **STRANGER) as as_stranger:
            for server in (as_root, as_stranger):
                server.await_value("job_info", 1, slurm_job=job.id, user=user)
                server.await_value("job_info", 1, slurm_job=neighbour.id, user=user)
            (job.folder / "go").touch()
            [task] = wait_for(lambda: [each for each in psutil.process_iter(["cmdline"])
                                       if each.info["cmdline"] == ["sleep", "271"]], "the task")
            job.wait_for_output('"mode"')
            driver.place(task.pid, 0, memory_bytes=GIB)
            page = as_root.await_value("job_gpu_memory_bytes", GIB, slurm_job=job.id, user=user)
            assert page.value("job_read_bytes_total", slurm_job=job.id) > 0
            for server in (as_root, as_stranger):
                # The script and srun use a little too.
                page = server.await_page(
                    lambda page: page.value("job_cpu_time_seconds_total", slurm_job=job.id)
                    == approx(job.true_cpu_s() + 0.08, abs=0.12))
                assert page.value("job_cpu_time_seconds_total", slurm_job=neighbour.id) < 0.05
            assert page.value("job_read_bytes_total", slurm_job=job.id) is None
            cluster.run("scancel", job.id)
            as_stranger.await_page(lambda page: f'slurm_job="{job.id}"' not in page.text
                                   and page.find("job_info", slurm_job=neighbour.id))
