"""A program on a real terminal: a private tmux server with one pane."""
import contextlib
import shlex
import subprocess
import uuid
from pathlib import Path

import psutil

from support import JOBMETER, environment, require_program, wait_for

BEFORE = "what the terminal showed before"
AT_WORK = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class Screen:
    """Runs a shell command. Its pid, exit status and the terminal's modes are kept in files."""

    def __init__(self, command, columns=80, lines=24, env=None):
        self.folder = Path.cwd()
        # Relative, since the path of a socket must be short.
        self.tmux = [require_program("tmux"), "-u", "-f", "/dev/null", "-S",
                     f"tmux-{uuid.uuid4().hex[:8]}"]
        settings = {"LC_ALL": "C.UTF-8", "TERM": "screen-256color", "NO_COLOR": "", **(env or {})}
        exports = " ".join(shlex.quote(f"{name}={value}") for name, value in settings.items())
        (self.folder / "program.sh").write_text(
            f"export {exports}\necho $$ > pid\n{command}\n")
        script = (f"trap : INT QUIT; ulimit -c 0; echo {BEFORE}; stty -g > modes.before; "
                  "bash program.sh; echo $? > status.new; stty -g > modes.after; "
                  "mv status.new status; exec sleep 600")
        (self.folder / "status").unlink(missing_ok=True)
        self.run("new-session", "-d", "-x", columns, "-y", lines, "-c", self.folder,
                 "bash", "-c", script, ";", "set", "status", "off", ";",
                 "resize-window", "-x", columns, "-y", lines)
        self.shell = psutil.Process(int(self.state("pane_pid")))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run("kill-server")

    def run(self, *arguments):
        return subprocess.run(
            [*self.tmux, *map(str, arguments)], cwd=self.folder, check=True, capture_output=True,
            env=environment({"LC_ALL": "C.UTF-8"}), encoding="utf-8").stdout

    def capture(self, styles=False):
        return self.run("capture-pane", "-p", *(["-e"] if styles else []))

    def may_be_drawing(self):
        for process in self.shell.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.name() == "jobmeter" and process.status() in AT_WORK:
                    return True
        return False

    def whole_frame(self, styles=False):
        """None if it may be torn: ncurses writes a frame line by line, and load can pause it."""
        text = self.capture(styles)
        return text if not self.may_be_drawing() and self.capture(styles) == text else None

    def text(self, styles=False):
        return wait_for(lambda: self.whole_frame(styles), "a whole frame")

    def state(self, name):
        """One of tmux's formats, such as alternate_on."""
        return self.run("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys):
        self.run("send-keys", "--", *keys)

    def resize(self, columns, lines):
        self.run("resize-window", "-x", columns, "-y", lines)

    def until(self, condition, what):
        """Returns the first whole frame that meets the condition."""
        try:
            return wait_for(lambda: (text := self.whole_frame()) and condition(text) and text, what)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.capture()}") from None

    def shows(self, *parts, without=()):
        return self.until(
            lambda text: all(part in text for part in parts)
            and not any(part in text for part in without), f"{parts} without {without}")

    def pid(self):
        """The program's, if the command starts with exec."""
        return int((self.folder / "pid").read_text())

    def status(self):
        self.until(lambda _: (self.folder / "status").exists(), "the program to end")
        return int((self.folder / "status").read_text())

    def assert_restored(self):
        self.status()
        self.shows(BEFORE)
        modes = [(self.folder / f"modes.{when}").read_text() for when in ("before", "after")]
        assert modes[0] == modes[1]
        flags = [self.state(name) for name in ("alternate_on", "cursor_flag", "keypad_cursor_flag")]
        assert flags == ["0", "1", "0"]


def top(*arguments):
    """The shell command that runs jobmeter top on a Screen."""
    return shlex.join(["exec", JOBMETER, "top", *map(str, arguments)])


def row(text, start):
    """The words of the first line that starts so."""
    return next(words for line in text.splitlines()
                if (words := line.split())[:len(start.split())] == start.split())
