"""The usual ways to install, each from a fresh clone, and the build for Arm."""
import json
import os
import shutil
from pathlib import Path

import pytest
from bare_root import bare_root
from installs import (assert_measures_a_job, assert_nothing_loads_from_the_working_folder,
                      elf_files, need_conda, need_from_apt, output, packages)
from support import JOBMETER, ROOT

pytestmark = pytest.mark.optin


def clone(folder):
    output("git", "clone", "--quiet", ROOT.as_uri(), folder)
    return folder


def build(source, folder, *options):
    output("cmake", "-S", source, "-B", folder, *options)
    output("cmake", "--build", folder, "-j", os.cpu_count())


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """An install, a .deb and an RPM, whose sources and build are gone."""
    need_from_apt("dpkg-dev", "file", "rpm")
    folder = tmp_path_factory.mktemp("made")
    source = clone(folder / "source")
    build(source, source / "build")
    output("cmake", "--install", source / "build", "--prefix", folder / "installed")
    output("cpack", "-B", folder / "deb", cwd=source / "build")
    output("cpack", "-G", "RPM", "-B", folder / "rpm", cwd=source / "build")
    shutil.rmtree(source)
    return folder


def test_an_install_outlives_its_sources_and_can_be_moved(made):
    prefix = (made / "installed").rename(made / "moved here")
    assert_measures_a_job(output, prefix / "bin" / "jobmeter")


def test_the_deb_brings_all_that_it_needs(made, tmp_path):
    deb, = (made / "deb").glob("jobmeter_*.deb")
    with bare_root(tmp_path / "root") as root:
        shutil.copy(deb, root.folder / "tmp")
        root.run("apt-get", "update", user=0)
        root.run("apt-get", "install", "-y", "--no-install-recommends", f"/tmp/{deb.name}", user=0)
        assert_measures_a_job(root.run, "jobmeter")
        assert "libjobmeter.so.1" in root.run("ldconfig", "-p")
        root.run("ls", "/usr/share/man/man1/jobmeter.1.gz", "/usr/share/doc/jobmeter/copyright",
                 "/usr/share/zsh/vendor-completions/_jobmeter")


def test_the_rpm_holds_a_working_program_and_the_examples(made):
    rpm, = (made / "rpm").glob("jobmeter-*.rpm")
    assert "libjansson.so" in output("rpm", "-qp", "--requires", rpm)
    output("sh", "-c", 'rpm2cpio "$0" | cpio -id', rpm)
    assert_measures_a_job(output, "usr/bin/jobmeter")
    output("ls", "usr/share/jobmeter/examples/prometheus/jobmeter-record.service")


def test_the_conda_package_installs_and_measures_a_job(tmp_path):
    conda = need_conda()
    assert packages('conda_install "$PWD/.deps/rattler" rattler-build').returncode == 0
    output(ROOT / ".deps/rattler/bin/rattler-build", "build", "--recipe", "packaging/conda",
           "--channel", "conda-forge", "--output-dir", tmp_path / "channel",
           cwd=clone(tmp_path / "source"))
    shutil.rmtree(tmp_path / "source")
    output(conda, "create", "-y", "-p", tmp_path / "env", "--override-channels",
           "-c", (tmp_path / "channel").as_uri(), "-c", "conda-forge", "jobmeter")
    assert_measures_a_job(output, tmp_path / "env" / "bin" / "jobmeter")
    assert_nothing_loads_from_the_working_folder(elf_files(tmp_path / "env/libexec/jobmeter"))


def test_it_cross_compiles_for_aarch64_and_runs_there(tmp_path):
    need_from_apt("gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross", "mmdebstrap", "qemu-user")
    sysroot = tmp_path / "sysroot"
    libraries = [name for name in packages('echo "${APT_BUILD[@]}"').stdout.split()
                 if name.endswith("-dev")]
    output("mmdebstrap", "--variant=extract", "--architectures=arm64",
           f"--include={','.join(libraries)}", "bookworm", sysroot)
    for link in sysroot.rglob("*.so*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(sysroot / target.relative_to("/"))
    build(ROOT, "build", f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/packaging/aarch64.cmake",
          f"-DCMAKE_SYSROOT={sysroot}", "-DJOBMETER_WERROR=ON")
    output("cmake", "--install", "build", "--prefix", "arm")
    files = elf_files("arm")
    assert {file.name.partition(".")[0] for file in files} == {
        "jobmeter", "libjobmeter", "gpu-worker", "stack-worker", "plot"}
    assert Path("arm/share/man/man1/jobmeter.1").exists()
    assert all("AArch64" in output("readelf", "--file-header", file) for file in files)

    # Emulated, it cannot start its helpers; a report needs none, and must be the same as here.
    output(JOBMETER, "run", "-o", "job.jsonl", "--", "sh", "-c", "sleep 1 # größe")
    reports = [json.loads(output(*program, "report", "--json", "job.jsonl"))
               for program in ([JOBMETER], ["qemu-aarch64", "-L", sysroot, "arm/bin/jobmeter"])]
    assert reports[0] == reports[1]
    shutil.rmtree(sysroot)
