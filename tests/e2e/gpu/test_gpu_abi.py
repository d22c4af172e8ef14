"""Our declarations against NVIDIA's own, and the fake against clients that we did not write."""
import csv
import json
import re
import subprocess

import pytest

from fake_gpu import TRAINING, FakeDriver, h100, process
from gpu_worker import Worker
from support import CONDA_TOOLS, GIB, MIB, ROOT, SHARED_DATA, environment, require

NVML_ABI = (ROOT / "src" / "gpu" / "nvidia" / "nvml_abi.h").read_text()
DCGM_ABI = (ROOT / "src" / "gpu" / "nvidia" / "dcgm_abi.h").read_text()

# Our struct: NVIDIA's, and its members in the order in which we declare ours.
NVML_STRUCTS = {
    "utilization": ("nvmlUtilization_t", "gpu memory"),
    "memory": ("nvmlMemory_t", "total free used"),
    "memory_v2": ("nvmlMemory_v2_t", "version total reserved free used"),
    "temperature": ("nvmlTemperature_t", "version sensorType temperature"),
    "violation": ("nvmlViolationTime_t", "referenceTime violationTime"),
    "process_v1": ("nvmlProcessInfo_v1_t", "pid usedGpuMemory"),
    "process": ("nvmlProcessInfo_v2_t", "pid usedGpuMemory gpuInstanceId computeInstanceId"),
    "process_sample": ("nvmlProcessUtilizationSample_t",
                       "pid timeStamp smUtil memUtil encUtil decUtil"),
    "accounting": ("nvmlAccountingStats_t", "gpuUtilization memoryUtilization maxMemoryUsage time "
                   "startTime isRunning reserved"),
    "field": ("nvmlFieldValue_t",
              "fieldId scopeId timestamp latencyUsec valueType nvmlReturn value"),
    "event": ("nvmlEventData_t", "device eventType eventData gpuInstanceId computeInstanceId"),
    "gpm_support": ("nvmlGpmSupport_t", "version isSupportedDevice"),
    "gpm_metric": ("nvmlGpmMetric_t", "metricId nvmlReturn value metricInfo"),
    "gpm_query": ("nvmlGpmMetricsGet_t", "version numMetrics sample1 sample2 metrics"),
}
NVML_HANDLES = {"device": "nvmlDevice_t", "event_set": "nvmlEventSet_t",
                "gpm_sample": "nvmlGpmSample_t"}
NVML_RENAMED = {"NVML_EVENT_TYPE_XID": "nvmlEventTypeXidCriticalError",
                "NVML_MEMORY_V2_VERSION": "nvmlMemory_v2",
                "NVML_TEMPERATURE_VERSION": "nvmlTemperature_v1"}

DCGM_STRUCTS = {
    "connection": ("dcgmConnectV2Params_v2",
                   "version persistAfterDisconnect timeoutMs addressIsUnixSocket"),
    "entity": ("dcgmGroupEntityPair_t", "entityGroupId entityId"),
    "value": ("dcgmFieldValue_v2",
              "version entityGroupId entityId fieldId fieldType status unused ts value"),
    "placement": ("dcgmMigEntityInfo_t", "gpuUuid nvmlGpuIndex nvmlInstanceId "
                  "nvmlComputeInstanceId nvmlMigProfileId nvmlProfileSlices"),
    "instance": ("dcgmMigHierarchyInfo_v2", "entity parent info"),
    "hierarchy": ("dcgmMigHierarchy_v2", "version count entityList"),
}
DCGM_RENAMED = {"DCGM_CONNECTION_VERSION": "dcgmConnectV2Params_version2",
                "DCGM_VALUE_VERSION": "dcgmFieldValue_version2",
                "DCGM_HIERARCHY_VERSION": "dcgmMigHierarchy_version2"}


def structs(header, prefix):
    """The names of each struct's members, in order."""
    found = {}
    for name, body in re.findall(rf"^struct {prefix}(\w+) {{(.*?)^}};", header, re.M | re.S):
        found[name] = re.findall(r"(\w+)(?:\[\w+\])?[,;]", re.sub(r"{.*}", "", body, flags=re.S))
    return found


def constants(header):
    return re.findall(r"(?:^    |#define )JM_((?:NVML|DCGM)_\w+) ", header, re.M)


def functions():
    return re.findall(r"X\((nvml\w+),\s*([^)]*)\)", NVML_ABI.replace("\\\n", ""))


def compile_checks(includes, checks, *flags):
    source = "".join(f"#include <{name}>\n" for name in ["stddef.h", *includes])
    source += "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
    result = subprocess.run(["cc", "-fsyntax-only", "-w", f"-I{ROOT / 'src'}", *flags, "-xc", "-"],
                            input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def size_of_member(struct, member):
    return f"sizeof((({struct} *)0)->{member})"


def test_nvml_declarations_agree_with_the_real_header():
    headers = list(CONDA_TOOLS.glob("targets/*/include/nvml.h"))
    require(headers, "conda-forge's cuda-nvml-dev is not installed")
    checks = [f"(long)JM_{name} == (long){NVML_RENAMED.get(name, name)}"
              for name in constants(NVML_ABI)]
    assert len(checks) > 60
    for name, members in structs(NVML_ABI, "jm_nvml_").items():
        ours, (theirs, their_members) = f"struct jm_nvml_{name}", NVML_STRUCTS[name]
        fits = ">=" if name == "gpm_query" else "=="
        checks.append(f"sizeof({ours}) {fits} sizeof({theirs})")
        assert len(members) == len(their_members.split())
        for member, other in zip(members, their_members.split()):
            checks += [f"offsetof({ours}, {member}) == offsetof({theirs}, {other})",
                       f"{size_of_member(ours, member)} {fits} {size_of_member(theirs, other)}"]
    for name, parameters in functions():
        parameters = re.sub(
            r"struct jm_nvml_(\w+) \*",
            lambda found: NVML_HANDLES.get(found[1]) or NVML_STRUCTS[found[1]][0] + " *",
            parameters)
        checks.append(f"__builtin_types_compatible_p(__typeof__({name}), "
                      f"nvmlReturn_t({' '.join(parameters.split())}))")
    compile_checks(["nvml.h", "gpu/nvidia/nvml_abi.h"], checks, f"-I{headers[0].parent}",
                   "-DNVML_NO_UNVERSIONED_FUNC_DEFS")


def test_real_drivers_export_every_function():
    lists = sorted(SHARED_DATA.glob("nvml-exports-*.txt"))
    require(lists, "the lists of real drivers' exports are not here")
    ours = {name for name, _ in functions()}
    assert len(ours) > 40
    for exports in lists:
        assert ours - set(exports.read_text().split()) == set()


def test_dcgm_declarations_agree_with_every_version():
    table = SHARED_DATA / "dcgm-abi.tsv"
    require(table.exists(), "the table of DCGM's layouts is not here")
    with table.open() as file:
        header, *rows = csv.reader(file, delimiter="\t")
    # A name that a later version dropped keeps its number.
    known = {(kind if kind.endswith(("size", "sizeof", "offset")) else "", name, member):
             set(values[:-1]) - {"-"} for kind, name, member, *values in rows if kind != "alignof"}

    def equals(ours, *key):
        return [f"{ours} == {value}" for value in known[key]]

    checks = []
    for name in constants(DCGM_ABI):
        checks += equals(f"JM_{name}", "", DCGM_RENAMED.get(name, name), "-")
    assert len(checks) > 40
    for name, members in structs(DCGM_ABI, "jm_dcgm_").items():
        ours, (theirs, their_members) = f"struct jm_dcgm_{name}", DCGM_STRUCTS[name]
        checks += equals(f"sizeof({ours})", "sizeof", theirs, "-")
        assert len(members) == len(their_members.split())
        for member, other in zip(members, their_members.split()):
            checks += equals(f"offsetof({ours}, {member})", "offset", theirs, other)
            checks += equals(size_of_member(ours, member), "membersize", theirs, other)
    compile_checks(["gpu/nvidia/dcgm_abi.h"], checks)


@pytest.fixture
def busy_card(tmp_path):
    """A driver whose readings all differ, and what the worker reads of its card and process."""
    driver = FakeDriver(tmp_path, [h100(**{
        **TRAINING, "energy_j": 123456.789, "encoder_pct": 11, "decoder_pct": 12, "jpeg_pct": 13,
        "ofa_pct": 14, "clock_reasons": 0x24, "ecc_single_bit_errors": 5, "pcie_replays": 7,
        "ecc_double_bit_errors": 6, "power_violation_s": 21, "thermal_violation_s": 22,
        "sync_boost_violation_s": 23, "board_limit_violation_s": 24, "tensor_imma_pct": 0.3,
        "low_utilization_violation_s": 25, "reliability_violation_s": 26, "tensor_dfma_pct": 0.4,
        "fp64_active_pct": 0.5, "nvlink_tx_bytes_per_s": 3 * MIB, "nvlink_rx_bytes_per_s": 4 * MIB,
        "accounting": True,
        "processes": [process(1, 3 * GIB, 61, mem_util_pct=17, peak_memory_bytes=5 * GIB)]})])
    with Worker(driver.env) as worker:
        first = worker.tick()
        reply = worker.until(lambda reply: "sm_active_pct" in reply.gpus[0])
    return driver, {**worker.declared[0], **first.gpus[0], **reply.gpus[0]}, reply.processes[0, 1]


def run_tool(driver, name, *arguments):
    tool = CONDA_TOOLS / "bin" / name
    require(tool.exists(), "conda-forge's nvidia-ml-py and gpustat are not installed")
    return json.loads(subprocess.run([tool, *arguments], env=environment(driver.env), check=True,
                                     stdout=subprocess.PIPE).stdout)


def test_nvidia_ml_py_reads_what_the_worker_reads(busy_card):
    driver, card, user = busy_card
    theirs = run_tool(driver, "python", ROOT / "tests" / "fakes" / "read_with_pynvml.py")
    assert theirs["gpu"] == pytest.approx({name: card[name] for name in theirs["gpu"]})
    assert set(card) - set(theirs["gpu"]) == {"type", "id", "index", "counters", "vendor",
                                              "max_sm_clock_mhz"}
    assert theirs["process"] == user


def test_gpustat_reads_what_the_worker_reads(busy_card):
    driver, card, user = busy_card
    theirs, = run_tool(driver, "gpustat", "--json")["gpus"]
    assert [theirs[key] for key in ("uuid", "name", "temperature.gpu", "utilization.gpu",
                                    "utilization.enc", "utilization.dec", "power.draw",
                                    "enforced.power.limit")] == [
        card[key] for key in ("uuid", "name", "temp_c", "util_pct", "encoder_pct", "decoder_pct",
                              "power_w", "power_limit_w")]
    assert theirs["memory.used"] * MIB == card["mem_used_bytes"]
    assert theirs["memory.total"] * MIB == card["memory_bytes"]
    assert [(each["pid"], each["gpu_memory_usage"] * MIB) for each in theirs["processes"]] == [
        (1, user["memory_bytes"])]
