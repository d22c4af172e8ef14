"""Real Docker, Podman and bubblewrap, on a kernel with cgroup v2 in a QEMU guest."""
from pathlib import Path

import pytest

from installs import need_from_apt
from live import objects
from support import MIB, report, run_in_guest

pytestmark = pytest.mark.optin


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    need_from_apt("docker.io", "podman", "crun", "bubblewrap")
    return run_in_guest(Path(__file__).with_name("container_cases.sh"),
                        tmp_path_factory.mktemp("guest"))


@pytest.mark.parametrize("runtime", ["docker", "podman", "bubblewrap"])
def test_the_work_its_limit_and_its_oom_kill_are_the_containers(share, runtime):
    job, said = report(share / f"{runtime}.jsonl"), (share / f"{runtime}.txt").read_text()
    assert job["job"]["end"]["reason"] == "oom", said
    assert job["cpu"]["time_s"] > 1.5 and 20 * MIB < job["memory"]["peak_bytes"] < 130 * MIB, said
    assert objects(share / f"{runtime}.jsonl", "limits")[-1]["memory_bytes"] == 100 * MIB


def test_a_detached_container_is_not_reported_idle_and_can_be_recorded(share):
    assert report(share / "detached.jsonl")["cpu"]["time_s"] is None
    assert "detached" in (share / "detached.txt").read_text()
    assert "sh" in {each["name"] for each in report(share / "watched.jsonl")["processes"]}
