"""Sets up the fake nsys in tests/fakes/nsys/."""
import os
import sys
from pathlib import Path

from support import ROOT

# Three quarters of the time is tensor-core work.
KERNELS = '''\
Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name
75.0,3000000000,120,25000000.0,25000000.0,1,2,0.0,ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_tn
25.0,1000000000,900,1111111.1,1111111.0,1,2,0.0,"void add<(int)4, ""x"">(int, T2)"
'''


class FakeNsys:
    def __init__(self, folder, kernels=KERNELS):
        self.folder = Path(folder).resolve() / "fake-nsys"
        self.folder.mkdir()
        (self.folder / "kernels.csv").write_text(kernels)
        (self.folder / "calls.log").touch()
        path = [ROOT / "tests" / "fakes" / "nsys", Path(sys.executable).parent, os.environ["PATH"]]
        self.env = {"FAKE_NSYS_FOLDER": str(self.folder), "PATH": ":".join(map(str, path))}

    def fail(self, command):
        (self.folder / f"fail-{command}").touch()

    def hold(self, command):
        """Returns the file that keeps the command waiting."""
        (path := self.folder / f"hold-{command}").touch()
        return path

    def calls(self):
        return (self.folder / "calls.log").read_text().split()

    def sessions(self):
        return list(self.folder.glob("session-*"))

    def agent(self):
        return int((self.folder / "agent.pid").read_text())
