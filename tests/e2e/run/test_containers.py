"""Containers whose work cannot be followed. test_real_containers.py has those that can."""
from pathlib import Path

import pytest

from support import jobmeter, report


@pytest.fixture(autouse=True)
def docker():
    Path("docker").symlink_to("/bin/sh")
    Path("run").write_text("sleep 0.7\n")
    Path("exec").symlink_to("run")


@pytest.mark.parametrize("arguments, env, cause", [
    (["run", "-itd", "image"], {}, "detached"),
    (["run", "--name", "d", "image", "ls", "-d"], {}, "was not found"),
    (["run", "image"], {"DOCKER_HOST": "ssh://elsewhere"}, "another machine"),
    (["exec", "name", "ls"], {}, "record --container")])
def test_it_says_so_and_gives_no_figures_of_the_client(arguments, env, cause):
    said = jobmeter("run", "-o", "job.jsonl", "--", "./docker", *arguments, env=env).stderr
    job = report("job.jsonl")
    assert cause in " ".join(said.split()) and job["verdict"] == "not_judged"
    assert (job["cpu"]["time_s"], job["memory"]["peak_bytes"]) == (None, None)


def test_docker_inside_a_script_gets_a_warning():
    said = jobmeter("run", "-i", "0.1", "--", "sh", "-c", "./docker run image; :").stderr
    assert "jobmeter run -- docker run" in said


def test_an_unknown_container_is_named():
    assert "'0123abc'" in jobmeter("record", "--container", "0123abc", status=1).stderr
