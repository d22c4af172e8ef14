"""The GPU loads, as a program: loads.py NAME.

It works for as many seconds as each line of input says, and answers with what it did.
"""
import json
import os
import sys
import tempfile
import time

import torch

DEVICE = "cuda"
LOADER_S, CHECKPOINT_EVERY_STEPS = 0.05, 100


def half_type():
    return torch.bfloat16 if torch.cuda.get_device_capability()[0] >= 8 else torch.float16


def square(side, dtype=torch.float32):
    source = torch.randn(side, side, device=DEVICE, dtype=dtype)
    return source, torch.empty_like(source)


# Each load returns a function that queues one step, and the amounts of work in a step.

def idle():
    held = square(8192)
    return lambda: time.sleep(0.01) or held, {}


def multiply(side, dtype):
    source, result = square(side, dtype)
    return lambda: torch.mm(source, source, out=result), {"flop": 2 * side**3}


def copy():
    source, result = square(16384)
    return lambda: torch.mul(source, 1, out=result), {"dram_bytes": 2 * 4 * 16384**2}


def pcie():
    """Twice as much goes to the card as comes back, so that swapped directions show."""
    on_card, _ = square(4096)
    on_host = on_card.cpu().pin_memory()

    def step():
        on_card.copy_(on_host)
        on_card.copy_(on_host)
        on_host.copy_(on_card)
    return step, {"pcie_rx_bytes": 2 * 4 * 4096**2, "pcie_tx_bytes": 4 * 4096**2}


def load_batch():
    time.sleep(LOADER_S)
    return torch.randn(256, 2048)


def save_checkpoint(model):
    with tempfile.TemporaryFile() as file:
        torch.save(model.state_dict(), file)
        file.flush()
        os.fsync(file.fileno())


def training():
    """The loader is planted to keep the GPU waiting for most of each step."""
    layers = [each for _ in range(8) for each in (torch.nn.Linear(2048, 2048), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters())
    steps = iter(range(1, sys.maxsize))

    def step():
        batch = load_batch().to(DEVICE).repeat(8, 1)
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        if next(steps) % CHECKPOINT_EVERY_STEPS == 0:
            save_checkpoint(model)
    return step, {}


LOADS = {"idle": idle, "copy": copy, "pcie": pcie, "training": training,
         "fp32": lambda: multiply(8192, torch.float32),
         "bf16": lambda: multiply(8192, half_type()),
         "small": lambda: multiply(256, torch.float32)}


def work(step, amounts, seconds):
    start, steps = time.time(), 0
    while time.time() - start < seconds:
        for _ in range(10):
            step()
        torch.cuda.synchronize()
        steps += 10
    end = time.time()
    rate = steps / (end - start)
    card = torch.cuda.get_device_properties(0)
    return {"pid": os.getpid(), "start": start, "end": end, "rate": rate,
            "memory_bytes": torch.cuda.memory_allocated(),
            "capability": 10 * card.major + card.minor, "sm_count": card.multi_processor_count,
            "bus_bits": getattr(card, "memory_bus_width", None),
            **{f"{name}_per_s": amount * rate for name, amount in amounts.items()}}


def main():
    torch.backends.cuda.matmul.allow_tf32 = False
    step, amounts = LOADS[sys.argv[1]]()
    step()
    torch.cuda.synchronize()
    for line in sys.stdin:
        print(json.dumps(work(step, amounts, float(line))), flush=True)


if __name__ == "__main__":
    main()
