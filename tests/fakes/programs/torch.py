"""The little of PyTorch that the hardware check uses. It makes the fake GPU look the part."""
import json
import os
import time
from pathlib import Path
from types import SimpleNamespace

FOLDER = Path(os.environ["FAKE_GPU_FOLDER"])
float32, float16, bfloat16 = "float32", "float16", "bfloat16"

_ACTIVITY = ("sm_active_pct", "tensor_active_pct", "dram_active_pct", "fp32_active_pct")
_state = SimpleNamespace(allocated=0, doing=None)


def _publish(path, content):
    draft = FOLDER / "torch-draft"
    draft.write_text(json.dumps(content))
    os.utime(draft, ns=(time.time_ns(),) * 2)
    draft.replace(path)


def _show(util_pct, *activity):
    _publish(FOLDER / "processes" / f"{os.getpid()}.0", {
        "gpu": 0, "memory_bytes": _state.allocated + 500 * 2**20, "sm_util_pct": util_pct})
    scenario = json.loads((FOLDER / "scenario.json").read_text())
    scenario["gpus"][0].update(zip(_ACTIVITY, activity))
    _publish(FOLDER / "scenario.json", scenario)


def _work(*activity):
    if _state.doing != activity:
        _state.doing = activity
        _show(100, *activity)
    time.sleep(0.002)


def randn(rows, columns, device, dtype):
    tensor = SimpleNamespace(dtype=dtype, size=rows * columns * (4 if dtype == float32 else 2))
    return empty_like(tensor)


def empty_like(tensor):
    _state.allocated += tensor.size
    _show(0, 0, 0, 0, 0)
    return tensor


def mm(first, second, out):
    _work(*((97, 0, 10, 80) if first.dtype == float32 else (96, 85, 25, 2)))


def mul(tensor, factor, out):
    _work(90, 0, 88, 3)


backends = SimpleNamespace(cuda=SimpleNamespace(matmul=SimpleNamespace(allow_tf32=True)))
cuda = SimpleNamespace(get_device_capability=lambda: (9, 0), synchronize=lambda: None,
                       memory_allocated=lambda: _state.allocated)
