"""For a job under test: makes the fake driver's GPU follow what the job does.

The card must derive its utilisation from its processes, as fake_gpu.py's do by default.
"""
import json
import os
import time


class FollowingGpu:
    def __init__(self):
        self.index = int(os.environ.get("LOCAL_RANK", 0))
        self.show(0)

    def show(self, util_pct):
        folder, pid = os.environ["FAKE_GPU_FOLDER"], os.getpid()
        with open(f"{folder}/draft-{pid}", "w") as draft:
            json.dump({"memory_bytes": 6 << 30, "sm_util_pct": util_pct, "gpu": self.index,
                       "instance": -1}, draft)
        os.utime(draft.name, ns=(time.time_ns(),) * 2)
        os.replace(draft.name, f"{folder}/processes/{pid}.{self.index}.-1")

    def work(self, seconds):
        self.show(100)
        time.sleep(seconds)
        self.show(0)

    def spin(self):
        """As NCCL's kernel does while it waits for another rank."""
        self.show(100)
