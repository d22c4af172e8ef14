"""Under `run` a job is as it would be without jobmeter."""
import contextlib
import os
import pty
import select
import signal
import subprocess
from pathlib import Path

import pytest

from live import child_named, has_ended, python, running, state_of, wait_for_ticks
from support import JOBMETER, jobmeter, report, wait_for

RUN = [JOBMETER, "run", "-q", "--"]

# Prints each signal that it gets, until a line comes on stdin.
LISTENER = python("""
import os, signal, sys
reader, writer = os.pipe()
os.set_blocking(writer, False)
signal.set_wakeup_fd(writer)
for name in "INT", "TERM", "HUP", "USR1", "USR2", "QUIT", "RTMIN":
    signal.signal(getattr(signal, "SIG" + name), lambda *_: None)
print("ready", flush=True)
while (number := os.read(reader, 1)[0]) != signal.SIGRTMIN:
    print("got", signal.Signals(number).name, flush=True)
""")


def test_streams_pass_untouched():
    result = jobmeter("run", "-q", "--", "sh", "-c", "cat; echo err >&2", input="in\n")
    assert (result.stdout, result.stderr) == ("in\n", "err\n")


def test_the_summary_and_the_recordings_name_go_to_stderr():
    result = jobmeter("run", "echo", "-n", "out")
    recording, = Path().glob("jobmeter-*.jsonl")
    assert result.stdout == "out"
    assert "Exited with code 0" in result.stderr and recording.name in result.stderr


@pytest.mark.parametrize("code", [0, 3, 255])
def test_the_exit_code_is_the_jobs(code):
    jobmeter("run", "-o", "job.jsonl", "--", "sh", "-c", f"exit {code}", status=code)
    end = report("job.jsonl")["job"]["end"]
    assert (end["reason"], end["exit_code"], end["signal"]) == ("exit", code, None)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGINT, signal.SIGPIPE])
def test_death_by_signal_looks_so_from_outside(number):
    jobmeter("run", "-o", "job.jsonl", "--", "sh", "-c", f"ulimit -c 0; kill -{number:d} $$",
             status=-number)
    end = report("job.jsonl")["job"]["end"]
    assert (end["reason"], end["exit_code"], end["signal"]) == ("signal", None, number)


@pytest.mark.parametrize("arguments, status, cause", [
    (["--", "no-such-command"], 127, "No such file"),
    (["--", "/etc/passwd"], 126, "Permission denied"),
    ([], 125, "name a command"),
    (["--frobnicate", "true"], 125, "--frobnicate"),
    (["-o", "/dev/stdout", "true"], 125, "the job's streams"),
    (["-o", "/dev/fd/63", "true"], 125, "the job's streams"),
    (["-i", "nan", "true"], 125, "'nan'"),
    (["-i", "-1", "true"], 125, "'-1'"),
])
def test_what_cannot_start_exits_as_env_does_and_leaves_no_file(arguments, status, cause):
    assert cause in jobmeter("run", *arguments, status=status).stderr
    assert not list(Path().iterdir())


def test_descriptors_limits_signals_and_environment_are_inherited_exactly():
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    def look(*wrapper):
        probes = ["ls /proc/self/fd", "grep ^Sig[BI] /proc/self/status", "cat /proc/self/limits",
                  "env -u _"]
        return [subprocess.run(["sh", "-c", 'ulimit -Sn 200; exec "$@" 7</dev/null <&-', "sh",
                                *wrapper, *probe.split()],
                               capture_output=True, preexec_fn=prepare, check=True).stdout
                for probe in probes]

    assert look(*RUN) == look("env")


def test_closed_stdout_and_stderr_do_not_spoil_the_recording():
    script = f"{JOBMETER} run -o job.jsonl -- sh -c 'echo x; echo y >&2; exit 4' >&- 2>&-"
    assert subprocess.run(["sh", "-c", script]).returncode == 4
    assert report("job.jsonl")["job"]["end"]["exit_code"] == 4


def test_a_stderr_that_nobody_reads_does_not_change_the_status():
    with running("run", "--", "sh", "-c", "read _; exit 5") as run:
        run.stderr.close()
        run.stdin.close()
        assert run.wait(30) == 5


def test_a_pipe_that_the_job_closes_is_closed():
    with running("run", "-q", "--", "sh", "-c", "exec >&-; read _") as run:
        assert run.stdout.read() == ""
        assert run.poll() is None


def test_run_returns_with_the_command_and_leaves_its_daemon_be():
    result = jobmeter("run", "-q", "--", "sh", "-c", "sleep 100 >&- 2>&- & echo $!", timeout=30)
    daemon = int(result.stdout)
    assert not has_ended(daemon)
    os.kill(daemon, signal.SIGKILL)


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to jobmeter", "to the group"])
def test_each_signal_reaches_the_job_once(send):
    names = ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGQUIT", "SIGUSR1"]
    with running("run", "-q", "-o", "job.jsonl", "--", *LISTENER) as run:
        assert run.stdout.readline() == "ready\n"
        wait_for_ticks("job.jsonl", 1)
        for count, name in enumerate(names, 1):
            send(run.pid, getattr(signal, name))
            assert run.stdout.readline() == f"got {name}\n"
            wait_for(lambda: Path("job.jsonl").read_text().count('"kind":"signal"') == count, name)
        os.kill(run.pid, signal.SIGRTMIN)
        assert run.stdout.read() == ""
        assert run.wait() == 0


@contextlib.contextmanager
def listener_with_a_stopped_recorder():
    with running("run", "-q", "-o", "job.jsonl", "--", *LISTENER) as run:
        assert run.stdout.readline() == "ready\n"
        wait_for_ticks("job.jsonl", 1)
        recorder = child_named(run.pid, "jm-recorder")
        os.kill(recorder, signal.SIGSTOP)
        wait_for(lambda: state_of(recorder) == "T", "the recorder to stop")
        yield run


def test_signals_arrive_once_even_when_the_recorder_cannot_answer():
    with listener_with_a_stopped_recorder() as run:
        for send in os.killpg, os.kill:
            send(run.pid, signal.SIGUSR1)
            assert run.stdout.readline() == "got SIGUSR1\n"
            os.kill(run.pid, signal.SIGUSR2)
            assert run.stdout.readline() == "got SIGUSR2\n"
        os.kill(run.pid, signal.SIGRTMIN)
        assert run.stdout.read() == ""


def test_a_job_that_is_stopped_and_continued_alone_still_ends_run():
    with running("run", "-q", "--", "sh", "-c", "kill -STOP $$; exit 6") as run:
        wait_for(lambda: state_of(run.pid) == "T", "jobmeter to stop with the job")
        os.kill(child_named(run.pid, "sh"), signal.SIGCONT)
        assert run.wait(30) == 6


class Terminal:
    def __init__(self, fd):
        self.fd, self.unread = fd, ""

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, text):
        """Returns what came before it."""
        def arrived():
            while select.select([self.fd], [], [], 0)[0]:
                self.unread += os.read(self.fd, 4096).decode()
            return text in self.unread

        wait_for(arrived, f"{text!r} on the terminal")
        before, _, self.unread = self.unread.partition(text)
        return before


@contextlib.contextmanager
def shell():
    pid, fd = pty.fork()
    if pid == 0:
        os.execvpe("bash", ["bash", "--norc", "--noediting"], {**os.environ, "PS1": "> "})
    try:
        terminal = Terminal(fd)
        terminal.type("stty -echo; echo se''t\n")
        terminal.expect("set\r\n")
        yield terminal, pid
    finally:
        os.close(fd)
        os.waitpid(pid, 0)


def test_ctrl_c_arrives_once_and_ctrl_z_suspends():
    Path("listener.py").write_text(LISTENER[2])
    with shell() as (terminal, shell_pid):
        terminal.type(f"{JOBMETER} run -q -o job.jsonl -- {LISTENER[0]} listener.py\n")
        terminal.expect("ready")
        run = child_named(shell_pid, "jobmeter")
        terminal.type("\x03")
        terminal.expect("got SIGINT")
        for _ in range(2):
            terminal.type("\x1a")
            assert "got" not in terminal.expect("Stopped")
            terminal.type("fg\n")
            wait_for(lambda: state_of(run) != "T", "the job to go on")
            os.kill(run, signal.SIGUSR1)
            assert "got" not in terminal.expect("got SIGUSR1")
        os.kill(run, signal.SIGRTMIN)
        terminal.type("echo status $?\n")
        assert "got" not in terminal.expect("status 0")


@pytest.mark.parametrize("rest", ["", "| cat"], ids=["given the terminal", "passed on"])
def test_the_terminals_keys_reach_all_of_a_job_that_makes_its_own_group(rest):
    Path("job.py").write_text("import os, subprocess\nos.setpgid(0, 0)\n"
                              "subprocess.run('echo ready; exec sleep 100', shell=True)")
    with shell() as (terminal, shell_pid):
        terminal.type(f"{JOBMETER} run -q -o job.jsonl -- {LISTENER[0]} job.py {rest}\n")
        terminal.expect("ready")
        run = child_named(shell_pid, "jobmeter")
        sleeper = child_named(child_named(run, Path(LISTENER[0]).name), "sleep")
        terminal.type("\x1a")
        wait_for(lambda: state_of(sleeper) == "T", "the grandchild to stop")
        terminal.expect("Stopped")
        terminal.type("fg\n")
        wait_for(lambda: state_of(sleeper) == "S", "the grandchild to go on")
        terminal.type("\x03")
        wait_for(lambda: has_ended(sleeper) and has_ended(run), "all to end")


@pytest.mark.parametrize("command", ["timeout 100 sh asker.sh", f"{LISTENER[0]} leader.py"])
def test_a_job_that_makes_its_own_group_reads_the_terminal(command):
    Path("asker.sh").write_text(
        'echo "I am $$"; for i in 1 2; do read word; echo "heard $word"; done; exit 7')
    Path("leader.py").write_text("import os\nos.setpgid(0, 0)\nos.execlp('sh', 'sh', 'asker.sh')")
    with shell() as (terminal, shell_pid):
        terminal.type(f"{JOBMETER} run -o job.jsonl -- {command}\none\n")
        before = terminal.expect("heard one")
        asker = int(before.partition("I am ")[2].split()[0])
        assert "Stopped" not in before
        terminal.type("\x1a")
        terminal.expect("Stopped")
        # Until it has stopped, its pending read would take the first key meant for the shell.
        wait_for(lambda: state_of(asker) == "T", "the reader to stop")
        terminal.type("fg\ntwo\n")
        assert "Stopped" not in terminal.expect("heard two")
        terminal.expect("Exited with code 7")
        terminal.type("echo status $?\n")
        terminal.expect("status 7")


@pytest.mark.parametrize("reader", ["| sh -c 'read _; sleep 0.5; head -n 1 /dev/tty'",
                                    "& sh -c 'sleep 0.5; head -n 1'"])
def test_such_a_job_takes_the_terminal_from_no_other_command(reader):
    with shell() as (terminal, shell_pid):
        terminal.type(f"{JOBMETER} run -q -- timeout 100 sh -c 'echo; sleep 2' {reader}\nword\n")
        assert "Stopped" not in terminal.expect("word")


def test_an_interactive_shell_has_job_control():
    with shell() as (terminal, shell_pid):
        terminal.type(f"{JOBMETER} run -- bash --norc --noediting\n")
        inner = child_named(child_named(shell_pid, "jobmeter"), "bash")
        terminal.type("sleep 100\n")
        child_named(inner, "sleep")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.type("disown; exit 7\n")
        terminal.expect("Exited with code 7")
        terminal.type("echo status $?\n")
        terminal.expect("status 7")
