"""Running other programs, none of which may outlast the check."""
import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path


class CannotRun(Exception):
    pass


@contextlib.contextmanager
def started(command, **options):
    """Ends the program, and all that it started, when the block is left."""
    with subprocess.Popen([str(word) for word in command], universal_newlines=True,
                          start_new_session=True, **options) as program:
        try:
            yield program
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(program.pid, signal.SIGKILL)


def output_of(command, text=""):
    with started(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE) as program:
        output, errors = program.communicate(text)
    if program.returncode != 0:
        last_line = (output + errors).strip().rpartition("\n")[2]
        raise CannotRun(f"{Path(command[0]).name} exited with {program.returncode}: {last_line}")
    return output


def load_command(name):
    return [sys.executable, Path(__file__).with_name("loads.py"), name]
