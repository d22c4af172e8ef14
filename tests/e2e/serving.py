"""Runs `jobmeter serve` on a free loopback port, and reads its page."""
import contextlib
import itertools
import os
import re
import subprocess
import urllib.request
from pathlib import Path

from support import JOBMETER, environment, wait_for

_numbers = itertools.count()
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, **options):
    return _direct.open(urllib.request.Request(url, **options), timeout=30)


class Page:
    def __init__(self, text):
        self.text = text
        self.series = []
        for name, labels, value in re.findall(r"^jobmeter_(\w+)(?:{(.*)})? (\S+)$", text, re.M):
            pairs = re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)
            self.series.append((name, {key: re.sub(r"\\(.)", r"\1", text) for key, text in pairs},
                                float(value)))

    def find(self, name, /, **wanted):
        """(labels, value) of each series that has these labels; None asks for one's absence."""
        return [(labels, value) for each, labels, value in self.series
                if each == name and all(labels.get(key) == wanted[key] for key in wanted)]

    def value(self, name, /, **wanted):
        """Of the one such series, or None."""
        found = self.find(name, **wanted)
        assert len(found) <= 1, found
        return found[0][1] if found else None


class Server:
    def __init__(self, *arguments, env=None, listen="127.0.0.1:0", program=JOBMETER, **options):
        self.log = Path(f"serve-{next(_numbers)}.log").resolve()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [program, "serve", "--listen", listen, "-i", "0.1", *arguments],
                env=environment(env), stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)

    def __enter__(self):
        try:
            found = wait_for(lambda: re.search(r"serving (http://(\S+):(\d+)/metrics)",
                                               self.log.read_text()), "the server to listen")
        except AssertionError:
            self.process.kill()
            raise
        self.url, self.host, self.port = found[1], found[2], int(found[3])
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.wait(timeout=30) == 0, self.log.read_text()

    def scrape(self):
        with fetch(self.url) as response:
            return Page(response.read().decode())

    def await_page(self, condition):
        return wait_for(lambda: condition(page := self.scrape()) and page, "a page")

    def await_value(self, name, value, /, **labels):
        return self.await_page(lambda page: page.value(name, **labels) == value)


def new_job_id():
    """Every server sees the jobs of all the tests that run at the time."""
    return str(os.getpid() * 100 + next(_numbers) % 100)


@contextlib.contextmanager
def in_job(job_id, *command, given=None, **options):
    """A process with the variables of a Slurm task, or of no job. It is killed at the end."""
    variables = {"SLURM_JOB_ID": job_id, "SLURM_STEP_ID": "0"} if job_id else {}
    variables.update(given or {})
    with subprocess.Popen(command or ["sleep", "300"], env=environment(variables),
                          **options) as process:
        try:
            yield process
        finally:
            process.kill()
