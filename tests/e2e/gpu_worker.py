"""Talks to the GPU worker as jobmeter does, and reads its replies by the format's own header."""
import json
import socket
import subprocess
import time
from dataclasses import dataclass, field

from support import BUILD, environment

WORKER = str(BUILD / "libexec" / "jobmeter" / "gpu-worker")
LEAST_INTERVAL_S = 0.1


@dataclass
class Reply:
    """Values are in the units that end their names, and absent when missing."""
    gpus: dict = field(default_factory=dict)  # by id
    processes: dict = field(default_factory=dict)  # by (GPU id, pid)
    objects: list = field(default_factory=list)


class Worker:
    def __init__(self, env, *arguments, **options):
        self.socket, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [WORKER, *arguments], stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL,
                env=environment(env), **options)
        self.socket.settimeout(30)
        self.lines = self.socket.makefile(encoding="utf-8")
        self.header = json.loads(self.lines.readline())
        self.declared = {}  # by id
        self.missing = {}  # by (GPU id, scope, metric)
        self.all_events = []
        self.ended = False
        self._last_rows = {}
        self._asked = 0

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        try:
            self.close()
        finally:
            self.process.kill()
            self.process.wait()

    def close(self):
        self.lines.close()
        self.socket.close()
        return self.process.wait(30)

    def ask(self):
        time.sleep(max(0, self._asked + LEAST_INTERVAL_S - time.monotonic()))
        self._asked = time.monotonic()
        self.socket.sendall(b"?")

    def tick(self):
        self.ask()
        return self.read()

    def until(self, condition, timeout=30):
        """Ticks until the condition holds for a reply, and returns that reply."""
        deadline = time.monotonic() + timeout
        while not condition(reply := self.tick()):
            assert time.monotonic() < deadline, f"gave up after {reply}"
        return reply

    def events(self, kind):
        return [event for event in self.all_events if event["kind"] == kind]

    def reason(self, gpu, metric, scope="gpu"):
        return self.missing.get((gpu, scope, metric))

    def read(self):
        """Reads to the end of a reply, or of the stream."""
        reply = Reply()
        while line := self.lines.readline().rstrip("\n"):
            record = json.loads(line)
            if isinstance(record, dict):
                reply.objects.append(record)
                self._take_object(record)
            elif record[0] != "t":
                self._take_row(reply, *record)
        return reply

    def _take_object(self, record):
        if record["type"] == "gpu":
            self.declared[record["id"]] = record
        elif record["type"] == "missing":
            self.missing[record["gpu"], record["scope"], record["metric"]] = record["text"]
        elif record["type"] == "event":
            self.all_events.append(record)
        self.ended = record["type"] == "end"

    def _take_row(self, reply, tag, gpu, *cells):
        assert gpu in self.declared
        if tag == "g":
            cells = self._last_rows[gpu] = cells + self._last_rows.get(gpu, ())[len(cells):]
            reply.gpus[gpu] = self._values(tag, cells)
        else:
            assert (gpu, cells[0]) not in reply.processes
            reply.processes[gpu, cells[0]] = self._values(tag, cells[1:])

    def _values(self, tag, cells):
        return {column["name"]: round(cell * column["scale"], 6)
                for column, cell in zip(self.header["rows"][tag]["columns"], cells)
                if cell is not None}
