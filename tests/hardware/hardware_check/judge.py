"""Compares one of jobmeter's reports with the references, a row for each comparison."""
import functools
import operator
from collections import namedtuple
from statistics import mean

from .smi import GPM_IDS, MIB

# `agrees` is None where there is nothing to judge by.
Row = namedtuple("Row", "check ours reference agrees")

# By the end of a metric's name: the share of the reference, or the amount, that it may differ by.
TOLERANCES = {"_pct": (0, 5), "_w": (0.05, 3), "_c": (0, 3), "_mhz": (0.05, 15),
              "_bytes": (0.01, 16 * MIB), "_per_s": (0.2, 16 * MIB), "_s": (0.2, 0.5),
              "_errors": (0, 0)}
POINTS_FROM_WORK = 0, 15
PCIE_TOLERANCE = 0.35, 0  # packet headers and acknowledgements add to the bytes that are copied

# Dense half-precision FLOP for each SM and cycle, from NVIDIA's architecture papers.
TENSOR_FLOP_PER_CYCLE = {70: 1024, 80: 2048, 90: 4096}

# A load's true tensor verdict, the findings of which it must get one, and those that it must not.
Expected = namedtuple("Expected", "verdict findings wrong_findings")
EXPECTED = {
    "idle": Expected("no", {"idle_gpu"}, {"tensor_unused", "memory_bound"}),
    "fp32": Expected("no", {"tensor_unused"}, {"idle_gpu", "memory_bound"}),
    "bf16": Expected("yes", set(), {"idle_gpu", "tensor_unused", "small_kernels"}),
    "copy": Expected("no", {"memory_bound"}, {"idle_gpu", "tensor_unused"}),
    "pcie": Expected("no", set(), {"tensor_unused", "memory_bound"}),
    "training": Expected("no", {"slow_input", "low_utilization", "cpu_bound"},
                         {"idle_gpu", "possible_hang"}),
}
ALWAYS_WRONG = {"shared_gpu", "hardware_errors"}


def compare(check, ours, reference, tolerance):
    def text(value):
        return "missing" if value is None else f"{value:.5g}"

    share, least = tolerance
    if ours is None or reference is None:
        agrees = None if reference is None else False
    else:
        agrees = abs(ours - reference) <= max(share * reference, least)
    return Row(check, text(ours), text(reference), agrees)


def figure(gpu, metric, statistic="mean"):
    return gpu["metrics"].get(metric, {}).get(statistic)


def compare_flags(gpu, values):
    """Either program may catch a brief reason that the other misses, but not a steady one."""
    ours = figure(gpu, "clock_reasons", "max")
    if ours is None:
        return Row("clock_reasons", "missing", hex(values[0]), False)
    always, ever = (functools.reduce(join, values) for join in (operator.and_, operator.or_))
    agrees = ours & always == always and (ours == ever or always != ever)
    return Row("clock_reasons", hex(ours), hex(ever), agrees)


def with_its_board(gpu, report):
    """An MI250's first die has the power of both, which jobmeter gives to their board."""
    board = next(each for each in report["gpus"]
                 if each["index"] == gpu["index"] and each["mig"] is None)
    return {**board, "metrics": {**board["metrics"], **gpu["metrics"]}}


def compare_with_smi(gpu, logged):
    for metric, values in logged.items():
        if metric == "clock_reasons":
            yield compare_flags(gpu, values)
        elif metric != "max_sm_clock_mhz":
            tolerance = next(each for end, each in TOLERANCES.items() if metric.endswith(end))
            is_counter = metric.endswith(("_violation_s", "_errors"))
            yield compare(metric, figure(gpu, metric, "total" if is_counter else "mean"),
                          values[-1] - values[0] if is_counter else mean(values), tolerance)
    if "power_w" in logged:
        yield compare("energy_j", gpu["energy_j"],
                      mean(logged["power_w"]) * (gpu["energy_covers_s"] or 0), (0.1, 0))


def has_counters(did, logged):
    if did["is_amd"]:
        return False
    return did["capability"] >= 90 or any(metric in logged for metric in GPM_IDS)


def compare_with_work(name, gpu, did, logged):
    """With what the load is known to have computed and moved."""
    def share_pct(done, clock, per_cycle):
        known = per_cycle and clock in logged
        return 100 * done / (mean(logged[clock]) * 1e6 * per_cycle) if known else None

    def counter_row(check, ours, reference):
        can_be_read = ours is not None or has_counters(did, logged)
        return compare(check, ours, reference if can_be_read else None, POINTS_FROM_WORK)

    if name == "bf16":
        per_cycle = TENSOR_FLOP_PER_CYCLE.get(did["capability"], 0) * did["sm_count"]
        yield counter_row("tensor_active_pct, by FLOP/s", figure(gpu, "tensor_active_pct"),
                          share_pct(did["flop_per_s"], "sm_clock_mhz", per_cycle))
        yield counter_row("share of peak, by FLOP/s", gpu["estimated_tensor_peak_pct"],
                          share_pct(did["flop_per_s"], "max_sm_clock_mhz", per_cycle))
    if name == "copy":
        bytes_per_cycle = 2 * (did["bus_bits"] or 0) / 8
        yield counter_row("dram_active_pct, by bytes", figure(gpu, "dram_active_pct"),
                          share_pct(did["dram_bytes_per_s"], "mem_clock_mhz", bytes_per_cycle))
    if name == "pcie" and not did["is_amd"]:
        for metric in "pcie_rx_bytes_per_s", "pcie_tx_bytes_per_s":
            yield compare(metric, figure(gpu, metric), did[metric], PCIE_TOLERANCE)


def use_of(report, pid):
    uses = [use for each in report["processes"] if each["pid"] == pid for use in each["gpus"]]
    return uses[0] if uses else None


def judge_tensor_verdict(use, verdict):
    tensor = use["tensor"]
    return Row("tensor verdict", f"{tensor['verdict']} ({tensor['basis']})", verdict,
               tensor["verdict"] == verdict if tensor["basis"] == "counter" else None)


def judge_process(name, report, did, logged):
    use = use_of(report, did["pid"])
    if not use:
        yield Row("process seen on the GPU", "no (in a container?)", "yes", False)
        return
    held, card_used = use["peak_memory_bytes"] or 0, max(logged.get("mem_used_bytes", [2**63]))
    yield Row("process memory", f"{held:.5g}", f"{did['memory_bytes']:.5g} to the card's",
              did["memory_bytes"] <= held <= card_used + 16 * MIB)
    for check, ours, theirs in [("process SM use", "sm_util_pct", "util_pct"),
                                ("process memory use", "mem_util_pct", "mem_util_pct")]:
        # Utilisation counts time in copies, and a process's SM use does not.
        is_comparable = theirs in logged and name != "pcie" and not did["is_amd"]
        reference = mean(logged[theirs]) if is_comparable else None
        yield compare(check, use[ours], reference, POINTS_FROM_WORK)
    yield judge_tensor_verdict(use, EXPECTED[name].verdict)


def judge_findings(name, report, can_be_found):
    found, expected = {finding["id"] for finding in report["findings"]}, EXPECTED[name]
    agrees = not found & (expected.wrong_findings | ALWAYS_WRONG)
    if agrees and expected.findings and not found & expected.findings:
        agrees = False if can_be_found else None
    return Row("findings", " ".join(sorted(found)) or "none",
               " or ".join(sorted(expected.findings)) or "no false alarm", agrees)


def judge_pair(report, gpu, dids):
    """Two equal loads take turns on the card, so each has about half of its energy."""
    for did in dids:
        use = use_of(report, did["pid"])
        half_j = gpu["energy_j"] and gpu["energy_j"] / 2
        yield compare("energy of one of two", use and use["energy_j"], half_j, (0.3, 0))
