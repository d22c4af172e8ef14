"""The tarball, used by an ordinary user where nothing else is installed."""
import platform
import re
import shlex
import shutil
from pathlib import Path

import pytest
from bare_root import HOME, Root, bare_root
from installs import assert_measures_a_job, elf_files, need_conda, output, packages, run_path
from support import BUILD, ROOT
from tmux_screen import Screen

pytestmark = pytest.mark.optin
FOLDER = "my tools/job meter"
LINK = f"{HOME}/link"


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    need_conda()
    return Path(output(ROOT / "packaging" / "make-tarball", tmp_path_factory.mktemp("out")).strip())


def unpack(tarball, root):
    (root.home / FOLDER).mkdir(parents=True)
    output("tar", "-xzf", tarball, "-C", root.home / FOLDER, "--strip-components=1")
    (root.home / "link").symlink_to(f"{FOLDER}/bin/jobmeter")


@pytest.fixture(scope="module")
def root(tarball, tmp_path_factory):
    with bare_root(tmp_path_factory.mktemp("tarball") / "root") as root:
        for name in "lib/terminfo", "usr/share/terminfo":
            shutil.rmtree(root.folder / name)
        installed = root.run("ldconfig", "-p")
        assert not re.search("jansson|cairo|fontconfig|libevent|ncurses", installed)
        unpack(tarball, root)
        yield root


@pytest.fixture(scope="module")
def prefix(root):
    return root.home / FOLDER


def test_it_is_under_ten_megabytes(tarball):
    assert tarball.stat().st_size < 10_000_000


def test_it_measures_a_job_through_a_symbolic_link(root):
    assert root.run("id", "-u") != "0\n"
    assert_measures_a_job(root.run, LINK)
    assert root.attempt(f"{HOME}/{FOLDER}/bin/jobmeter", "plot", "job.jsonl").stderr == ""


@pytest.mark.parametrize("terminal", ["xterm-256color", "screen", "tmux-256color", "xterm-kitty"])
def test_top_draws_without_the_systems_terminfo(root, terminal):
    with Screen("exec " + shlex.join(root.command(LINK, "top", env={"TERM": terminal}))) as screen:
        screen.until(lambda text: "CPU" in text and screen.state("alternate_on") == "1", "the view")
        screen.press("q")
        assert screen.status() == 0


def test_it_puts_nothing_into_the_jobs_environment(root):
    assert root.run(LINK, "run", "-q", "--", "env") == root.run("env")


def test_its_libraries_come_before_those_of_the_jobs_modules(root, prefix):
    (root.home / "module").mkdir()
    for library in (prefix / "lib" / "jobmeter").iterdir():
        (root.home / "module" / library.name).write_text("a build that does not suit")
    env = {"LD_LIBRARY_PATH": f"{HOME}/module"}
    root.run(LINK, "record", "-d", "1", "-o", "node.jsonl", env=env)
    assert "overview.png" in root.run(LINK, "plot", "-o", "node", "node.jsonl", env=env)


def test_it_takes_only_glibc_from_the_machine(root, prefix):
    for file in elf_files(prefix):
        assert all(entry.startswith("$ORIGIN/") for entry in run_path(file)), file
        loaded = root.run("ldd", "-r", Path("/", file.relative_to(root.folder)))
        assert "undefined" not in loaded
        outside = {name for name, path in re.findall(r"lib(\S+?)\.so\S* => (.*)", loaded)
                   if FOLDER not in path}
        assert outside <= {"c", "m", "dl", "rt", "pthread", "resolv"}, file


def test_no_file_needs_a_glibc_above_2_28(prefix):
    versions = re.findall(r"GLIBC_([\w.]+)", output("objdump", "-p", *elf_files(prefix)))
    assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 28)


def test_it_runs_on_glibc_2_28_itself(tarball, tmp_path):
    """In a root that holds the sysroot's glibc and nothing else, so the job is jobmeter too."""
    toolchain = Path(packages('toolchain_folder tarball').stdout.strip())
    sysroot = toolchain / f"{platform.machine()}-conda-linux-gnu" / "sysroot"
    shutil.copytree(sysroot / "lib64", tmp_path / "root" / "lib64", symlinks=True,
                    ignore=shutil.ignore_patterns("*.a", "gconv", "locale"))
    (tmp_path / "root" / "lib").symlink_to("lib64")
    root = Root(tmp_path / "root")
    unpack(tarball, root)
    assert "release version 2.28" in root.run("/lib64/libc.so.6")
    root.run(LINK, "run", "-o", "job.jsonl", "--", LINK, "record", "-d", "2")
    root.run(LINK, "plot", "job.jsonl")
    root.run(LINK, "report", "--html", "job.html", "job.jsonl")
    assert "CPU" in root.run(LINK, "top", "--once")
    assert (root.home / "overview.png").stat().st_size and (root.home / "job.html").stat().st_size


def test_it_holds_all_of_an_install_and_no_path_of_the_builders(prefix, tmp_path):
    output("cmake", "--install", BUILD, "--prefix", tmp_path)
    # CMake names one file after the build type.
    missing = [path for path in tmp_path.rglob("*") if "jobmeterConfig-" not in path.name
               and not (prefix / path.relative_to(tmp_path)).exists()]
    assert not missing
    assert not [path for path in prefix.rglob("*")
                if path.is_file() and bytes(ROOT) in path.read_bytes()]


def test_everything_from_others_is_credited_with_its_licence(prefix):
    documents = prefix / "share" / "doc" / "jobmeter"
    notices = (documents / "THIRD-PARTY-NOTICES").read_text()
    shipped = [*(prefix / "lib/jobmeter").iterdir(), *(prefix / "share/jobmeter/fonts").iterdir(),
               prefix / "share/jobmeter/terminfo"]
    assert {str(path.relative_to(prefix)) for path in shipped} <= set(notices.split())
    credited = re.findall(r"^(\S+) .*\n  Licence: ", notices, re.MULTILINE)
    assert {"uplot", "cairo", "jansson"} <= set(credited)
    for name in credited:
        texts = (documents / "third-party" / name).iterdir()
        assert any(text.stat().st_size > 500 for text in texts), name
