"""Real Open MPI and MPICH on two pretend hosts, and a stand-in for torchrun."""
import os
import subprocess
from pathlib import Path

import pytest

from support import JOBMETER, WORKLOAD, environment, report, require, require_program

# Drops its options, takes the host's name, and runs the rest as ssh would.
SSH = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1; shift
exec unshare -u sh -c "hostname $host; $*"
"""
OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "plm_rsh_agent",
            "{ssh}", "--mca", "oob_tcp_if_include", "lo", "--host", "ha:2,hb:1", "-n", "3"]
MPICH = ["mpirun.mpich", "-launcher", "rsh", "-launcher-exec", "{ssh}", "-iface", "lo", "-hosts",
         "ha:2,hb:1", "-n", "3"]
SUMMARY = "jobmeter itself used"


@pytest.fixture(params=[OPEN_MPI, MPICH], ids=["openmpi", "mpich"])
def mpirun(request):
    require_program(request.param[0])
    require(os.geteuid() == 0, "only root can name a pretend host")
    Path("ssh").write_text(SSH)
    Path("ssh").chmod(0o755)
    return [word.format(ssh=Path("ssh").resolve()) for word in request.param]


def run(*command):
    result = subprocess.run(list(map(str, command)), env=environment(), stdin=subprocess.DEVNULL,
                            capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result


def test_ranks_share_one_recorder_a_node_and_one_summary(mpirun):
    rank = ("import os, time; 'PMI_FD' in os.environ and os.fstat(int(os.environ['PMI_FD'])); "
            "time.sleep(2)")
    result = run(*mpirun, JOBMETER, "run", "-i", 0.2, "-o", "out/", "--", "/usr/bin/python3", "-c",
                 rank)
    assert result.stderr.count(SUMMARY) == 1 and "2 nodes" in result.stderr
    assert len(os.listdir("out")) == 2
    job = report("out")
    assert (job["job"]["nodes"], job["job"]["expected_nodes"]) == (["ha", "hb"], 2)
    assert sorted((each["rank"], each["node"]) for each in job["processes"]
                  if each["rank"] is not None) == [(0, "ha"), (1, "ha"), (2, "hb")]
    assert report(*Path("out").glob("*hb*"))["job"]["expected_nodes"] > 1


def test_around_mpirun_it_says_that_it_sees_one_node(mpirun):
    stderr = run(JOBMETER, "run", "-i", 0.2, "--", *mpirun, "sleep", 2).stderr
    assert "sees only this one" in stderr and "mpirun [OPTIONS] jobmeter run --" in stderr


def test_around_a_local_mpirun_there_is_no_warning():
    require_program("mpirun.mpich")
    assert "other nodes" not in run(JOBMETER, "run", "-i", 0.2, "--", "mpirun.mpich", "-n", 2,
                                    "sleep", 1).stderr


def test_one_torchrun_on_each_node_makes_one_job():
    require(os.geteuid() == 0, "only root can name a pretend host")
    Path("torchrun").write_text(f"#!/bin/sh\n{WORKLOAD} burn 1\n")
    Path("torchrun").chmod(0o755)
    line = ("unshare -u sh -c 'hostname {0}; exec {1} run -o out/ -- ./torchrun --nnodes=2 "
            "--node_rank {2} --master-addr {3} train.py'")
    both = " & ".join([line.format("ha", JOBMETER, 0, "localhost"),
                       line.format("hb", JOBMETER, 1, "ha.example"), "wait"])
    assert run("sh", "-c", both).stderr.count(SUMMARY) == 1
    job = report("out")
    assert job["job"]["nodes"] == ["ha", "hb"] and job["cpu"]["time_s"] > 0
