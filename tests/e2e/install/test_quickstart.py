"""scripts/quickstart on a machine that has nothing."""
import shutil

import pytest
from bare_root import HOME, USER, bare_root
from installs import (JOB, JOB_BYTES, assert_nothing_loads_from_the_working_folder, elf_files,
                      output, packages)
from support import ROOT, require_program

pytestmark = pytest.mark.optin
CHECKOUT = "my work/jobmeter"
QUICKSTART = f"{HOME}/{CHECKOUT}/scripts/quickstart"


@pytest.fixture
def root(tmp_path):
    with bare_root(tmp_path / "root") as root:
        output("git", "clone", "--quiet", ROOT.as_uri(), root.home / CHECKOUT)
        output("chown", "-R", f"{USER}:{USER}", root.home)
        yield root


def assert_builds_and_runs_a_job(root, **options):
    result = root.attempt(QUICKSTART, "sh", "-c", JOB, **options)
    assert (result.returncode, result.stdout) == (0, f"{JOB_BYTES}\n"), result.stderr
    assert "Memory" in result.stderr

    again = root.attempt(QUICKSTART, "printenv", "PATH", "CC", **options)
    assert "installing" not in again.stderr and again.stdout == root.run("printenv", "PATH")

    recording = min(root.home.glob("jobmeter-*.jsonl")).name
    root.run(f"{CHECKOUT}/build/bin/jobmeter", "plot", recording, **options)
    assert (root.home / "overview.png").exists()
    assert_nothing_loads_from_the_working_folder(elf_files(root.home / CHECKOUT / "build/libexec"))


def test_root_gets_what_is_missing_from_apt(root):
    assert_builds_and_runs_a_job(root, user=0)


def test_a_user_gets_it_from_conda(root):
    shutil.copy(require_program("micromamba"), root.folder / "usr/local/bin")
    assert_builds_and_runs_a_job(root)


def test_a_user_without_conda_is_told_the_packages(root):
    result = root.attempt(QUICKSTART)
    assert (result.returncode, result.stdout) == (1, "")
    names = packages('echo "${APT_BUILD[@]}" "${CONDA_BUILD[@]}"').stdout.split()
    assert "libcairo2-dev" in names and set(names) <= set(result.stderr.split())
