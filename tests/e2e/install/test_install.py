"""cmake --install, moved elsewhere afterwards."""
import re
from pathlib import Path

import pytest
from installs import (assert_measures_a_job, assert_nothing_loads_from_the_working_folder,
                      elf_files, output)
from support import BUILD, JOBMETER, ROOT, require

MODULES = Path("/usr/share/modules/init/bash")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_it_measures_a_job_through_a_symbolic_link(tmp_path, prefix):
    (tmp_path / "link").symlink_to(prefix / "bin" / "jobmeter")
    assert_measures_a_job(output, tmp_path / "link")


def test_no_run_path_names_the_working_folder(prefix):
    built = [file for folder in ("bin", "lib", "libexec") for file in elf_files(BUILD / folder)]
    assert_nothing_loads_from_the_working_folder(built + elf_files(prefix))


def test_nor_does_it_with_libraries_outside_the_systems_folders(tmp_path):
    """That is when CMake pads a run path with empty entries, unless it is told not to."""
    found = output("pkg-config", "--variable=libdir", "jansson").strip()
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libjansson.so").symlink_to(Path(found, "libjansson.so"))
    (tmp_path / "jansson.pc").write_text(
        f"Name: jansson\nDescription: elsewhere\nVersion: 2.14\nLibs: -L{tmp_path}/lib -ljansson\n")
    output("cmake", "-S", ROOT, "-B", "build", "-G", "Unix Makefiles",
           env={"PKG_CONFIG_PATH": str(tmp_path)})
    links = "".join(path.read_text() for path in Path("build").rglob("link.txt"))
    entries = ":".join(re.findall(r"-Wl,-rpath,(\S*)", links)).split(":")
    assert f"{tmp_path}/lib" in entries and "" not in entries


def test_it_holds_the_pages_the_completions_and_the_licences(prefix):
    for name in ("man/man1/jobmeter.1", "man/man1/jobmeter-run.1",
                 "bash-completion/completions/jobmeter", "zsh/site-functions/_jobmeter",
                 "doc/jobmeter/LICENSE", "doc/jobmeter/third-party/uplot/LICENSE",
                 "jobmeter/check-hardware"):
        assert (prefix / "share" / name).stat().st_size > 0


@pytest.mark.parametrize("linked", [False, True])
def test_the_modulefile_finds_its_install(tmp_path, prefix, linked):
    require(MODULES.exists(), "Environment Modules is not installed")
    modulefile, = (prefix / "share" / "jobmeter" / "modulefiles").glob("jobmeter/*")
    if linked:
        (tmp_path / "jobmeter").symlink_to(modulefile)

    def with_module(*command):
        return output("bash", "-c", f'source {MODULES}; module load jobmeter && "$@"', "-",
                      *command,
                      env={"MODULEPATH": str(tmp_path if linked else modulefile.parents[1]),
                           "MANPATH": "/usr/share/man", "LD_LIBRARY_PATH": "/as/before"})

    assert with_module("type", "-P", "jobmeter") == f"{prefix}/bin/jobmeter\n"
    assert with_module("printenv", "MANPATH", "LD_LIBRARY_PATH").splitlines() == [
        f"{prefix}/share/man:/usr/share/man", "/as/before"]
    if not linked:
        assert_measures_a_job(with_module, "jobmeter")


def test_the_conda_recipe_has_the_programs_version():
    version = output(JOBMETER, "--version").split()[1]
    assert f"\n  version: {version}\n" in (ROOT / "packaging/conda/recipe.yaml").read_text()
