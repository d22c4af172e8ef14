"""libjobmeter as it is installed, and then moved: its symbols, package files and example."""
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from fake_gpu import FakeDriver, h100
from recordings import write_node
from support import BUILD, ROOT, environment, require_program, wait_for

EXAMPLE = ROOT / "examples" / "library"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZED = "JOBMETER_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
FLAGS = ["-fsanitize=address,undefined"] * SANITIZED


def output(*command, env=None):
    result = subprocess.run(command, env=environment(env), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def example(prefix):
    # pkg-config 0.29, unlike its successor, splits the folder of a .pc file at spaces.
    flags = output(require_program("pkgconf"), "--cflags", "--libs", "jobmeter",
                   env={"PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")})
    output("cc", *STRICT, *FLAGS, EXAMPLE / "gpu_usage.c", *shlex.split(flags),
           f"-Wl,-rpath,{prefix}/lib", "-o", prefix.parent / "gpu_usage")
    return prefix.parent / "gpu_usage"


def symbols(prefix, kind):
    listing = output("nm", "--dynamic", kind, prefix / "lib" / "libjobmeter.so.1")
    return {line.split()[-1] for line in listing.splitlines() if " A " not in line}


def test_it_exports_the_header_and_nothing_else(prefix):
    header = (prefix / "include" / "jobmeter" / "jobmeter.h").read_text()
    declared = re.findall(r"^\w[\w *]*\b(jobmeter_\w+)\(", header, re.MULTILINE)
    added = {"jobmeter_answer_figure": "1.1", "jobmeter_figure_name": "1.1", "jobmeter_pids": "1.1",
             "jobmeter_version": "1.1", "jobmeter_count": "1.2", "jobmeter_phase": "1.2"}
    assert symbols(prefix, "--defined-only") == {
        f"{name}@@JOBMETER_{added.get(name, '1.0')}" for name in declared}


def test_it_holds_no_call_that_would_disturb_its_host(prefix):
    called = {name.split("@")[0] for name in symbols(prefix, "--undefined-only")}
    assert "posix_spawn" in called
    assert not called & {"stdout", "stderr", "printf", "puts", "perror", "exit", "_exit", "abort",
                         "signal", "sigaction", "wait", "fork", "setlocale", "setenv", "setrlimit",
                         "chdir", "dlopen"}


def test_it_needs_only_jansson_and_zlib(prefix):
    dynamic = output("readelf", "--dynamic", prefix / "lib" / "libjobmeter.so")
    assert "soname: [libjobmeter.so.1]" in dynamic
    needed = set(re.findall(r"Shared library: \[lib(\w+)", dynamic))
    assert needed - {"c", "m", "pthread", "asan", "ubsan"} == {"jansson", "z"}


@pytest.mark.parametrize("language, standard", [("c", "c99"), ("c++", "c++11")])
def test_the_header_stands_alone(prefix, language, standard):
    Path("user").write_text("#include <jobmeter/jobmeter.h>\n"
                            "int main(void) { jobmeter_close(NULL); return 0; }\n")
    output(require_program("clang"), *STRICT, "-x", language, f"-std={standard}", "user",
           f"-I{prefix}/include", f"-L{prefix}/lib", "-ljobmeter", "-Wl,--allow-shlib-undefined")


def test_the_example_watches_a_process_to_its_end(tmp_path, example):
    driver = FakeDriver(tmp_path, [h100(sm_clock_mhz=1755)], log=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as job:
        driver.place(job.pid, 0, sm_util_pct=75)
        watcher = subprocess.Popen([example, str(job.pid)], env=environment(driver.env),
                                   stdout=subprocess.PIPE, text=True)
        wait_for(lambda: driver.calls().count("nvmlDeviceGetUtilizationRates") > 3, "samples")
    text = watcher.communicate(timeout=60)[0]
    assert watcher.returncode == 0 and text.startswith(f"cat ({job.pid}) on GPU 0")
    assert re.search(r"process +SM utilisation +75.0 %", text)
    assert re.search(r"device +SM clock +1755.0 MHz", text)


def test_the_example_builds_with_cmake_and_reads_a_recording(tmp_path, prefix):
    output("cmake", "-S", EXAMPLE, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}",
           f"-DCMAKE_C_FLAGS={' '.join(FLAGS)}")
    output("cmake", "--build", "build")
    recording = write_node(tmp_path / "job.jsonl")
    assert output("build/gpu_usage", "1000", recording).startswith("python (1000) on GPU 0")


def test_a_library_without_its_worker_says_so(tmp_path, prefix, example):
    shutil.copytree(prefix / "lib", tmp_path / "lib", symlinks=True)
    result = subprocess.run([example, "1"], capture_output=True, text=True,
                            env=environment({"LD_LIBRARY_PATH": str(tmp_path / "lib")}))
    assert result.returncode == 1 and "gpu-worker is missing" in result.stderr
