"""The logs that people really have: screens, other vendors' tools, and names of their own."""
from pathlib import Path

import pytest

from logs import figures, read_log, refusal, warnings
from support import MIB, jobmeter, report

FIELD = Path(__file__).parents[2] / "field"


def findings_of(job):
    return [finding["id"] for finding in job["findings"]]


@pytest.mark.parametrize("name, origin, vendor, duration_s, watts", [
    ("table-loop.log", "nvidia-smi table", "nvidia", 180, 200),
    ("gpustat-loop.txt", "gpustat", "nvidia", 60, 200),
    ("wandb-events.jsonl", "W&B system metrics", "nvidia", 90, 200),
    ("amd-smi-metric.csv", "amd-smi metric", "amd", 3, 200),
    ("xpu-smi-dump.csv", "xpu-smi dump", "intel", 3, 300),
])
def test_each_tool_is_read_under_its_own_name(name, origin, vendor, duration_s, watts):
    job = report(FIELD / name)
    assert [job["job"][key] for key in ("origin", "samples", "duration_s")] == [
        origin, 4, duration_s]
    assert job["gpus"][0]["vendor"] == vendor
    assert figures(job, "util_pct", "mean", "max")[0] == (60, 90)
    assert figures(job, "power_w", "mean")[0] == watts


@pytest.mark.parametrize("card, vendor", [
    ("AMD Instinct MI250X", "amd"), ("Radeon RX 7900 XTX", "amd"),
    ("Intel(R) Data Center GPU Max 1550", "intel"), ("Tesla V100-SXM2-16GB", "nvidia")])
def test_a_scripts_own_log_has_the_vendor_of_the_card_that_it_names(card, vendor):
    rows = "".join(f"{second},{card},90,200\n" for second in range(4))
    Path("own.csv").write_text("elapsed_sec,gpu_name,GPU_Usage,GPU Power (W)\n" + rows)
    assert report("own.csv")["gpus"][0]["vendor"] == vendor


def test_a_loop_of_tables_gives_each_gpu_and_the_date():
    job = report(FIELD / "table-loop.log")
    assert job["job"]["start"].startswith("2026-03-02T10:00:00")
    assert figures(job, "mem_used_bytes", "max") == [9500 * MIB, 4 * MIB]
    assert findings_of(job) == ["idle_gpu"]


OLD_TABLE = """\
Loading the data set
Tue Jun  5 10:00:00 2018
+-----------------------------------------------------------------------------+
| NVIDIA-SMI 390.48                 Driver Version: 390.48                    |
|-------------------------------+----------------------+----------------------+
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
| Fan  Temp  Perf  Pwr:Usage/Cap|         Memory-Usage | GPU-Util  Compute M. |
|===============================+======================+======================|
|   0  GeForce GTX 108...  Off  | 00000000:02:00.0  On |                  N/A |
| 23%   61C    P2   212W / 250W |   9000MiB / 11178MiB |     97%      Default |
+-------------------------------+----------------------+----------------------+
|   1  GeForce GT 710      Off  | 00000000:03:00.0 N/A |                  N/A |
| 40%   35C    P8    N/A /  N/A |     12MiB /  2000MiB |     N/A      Default |
+-------------------------------+----------------------+----------------------+

+-----------------------------------------------------------------------------+
| Processes:                                                       GPU Memory |
|    0      4242      C   python                                      8990MiB |
+-----------------------------------------------------------------------------+
epoch 1: loss 0.3
"""


def test_one_old_table_amid_a_jobs_output_is_one_sample():
    job = read_log(OLD_TABLE)
    assert job["job"]["samples"] == 1
    assert figures(job, "util_pct", "max") == [97, None]
    assert figures(job, "power_w", "max") == [212, None]
    assert figures(job, "temp_c", "max") == [61, 35]


def test_rocm_smi_in_a_loop():
    header = "device,Temperature (Sensor edge) (C),Average Graphics Package Power (W),GPU use (%)"
    job = read_log([header, "card0,40.0,100.0,20", "card1,41.0,90.0,0"] * 2 +
                   [header, "card0,40.0,250.0,80", "card1,41.0,90.0,0"], "--interval", "5")
    assert (job["job"]["origin"], job["job"]["duration_s"]) == ("rocm-smi", 10)
    assert figures(job, "util_pct", "mean") == [40, 0]
    assert figures(job, "power_w", "max") == [250, 90]


@pytest.mark.parametrize("respell", [str, str.upper])
def test_amd_smis_mem_is_a_temperature(respell):
    job = read_log(respell((FIELD / "amd-smi-metric.csv").read_text()))
    assert figures(job, "mem_temp_c", "max") == [45]


@pytest.mark.parametrize("name, cell, metric, value", [
    ("vram_used_mb", 100, "mem_used_bytes", 100 * MIB),
    ("GPU Power (W)", 250, "power_w", 250),
    ("Power Used", 250, "power_w", 250),
    ("power_mw", 250000, "power_w", 250),
    ("gpuTemp", 61, "temp_c", 61),
    ("sm_active_pct", 12, "sm_active_pct", 12),
    ("sm_active", 0.12, "sm_active_pct", 12),
])
def test_a_column_is_known_by_its_words_and_unit(name, cell, metric, value):
    job = read_log([f"elapsed_sec,GPU_Usage,{name}", f"0,50,{cell}", f"2,70,{cell}"])
    assert job["job"]["duration_s"] == 2
    assert figures(job, "util_pct", "mean") == [60]
    assert figures(job, metric, "max") == [value]


def test_a_scripts_own_counters_lead_to_the_finding():
    job = report(FIELD / "unknown-counter-columns.csv")
    assert (job["energy"]["total_j"], findings_of(job)) == (4500, ["small_kernels"])
    assert "columns left out: stage" in warnings(job)


def test_elapsed_seconds_are_the_clock():
    job = report(FIELD / "elapsed-sec.csv")
    assert (job["job"]["duration_s"], findings_of(job)) == (35, ["low_utilization"])


def test_an_ambiguous_name_is_left_out_until_the_user_says_which():
    path = FIELD / "sm-util-is-nvml-util.csv"
    job = report(path)
    assert "'sm_util_pct' may be utilisation" in warnings(job)
    assert figures(job, "util_pct", "max") == figures(job, "sm_active_pct", "max") == [None]
    job = report("--columns", "sm_util_pct=utilization.gpu", path)
    assert figures(job, "util_pct", "mean") == [15]
    assert "low_utilization" in findings_of(job)


def test_a_name_in_columns_that_the_header_lacks_is_said():
    job = report("--columns", "watts=power.draw", FIELD / "gpu-usage-header.csv")
    assert "the header has no 'watts'" in warnings(job)


@pytest.mark.parametrize("name, cause", [
    ("tegrastats.log", "a log of tegrastats"),
    ("dcgm-exporter-scrape.txt", "one moment and no time"),
    ("labelled-text.log", "has a label before it"),
])
def test_a_refusal_gives_the_true_cause(name, cause):
    assert cause in jobmeter("report", FIELD / name, status=1).stderr


def test_the_advice_for_a_header_of_unknown_names_works():
    lines = ["wann,last", "0,50", "1,70"]
    assert "--columns" in refusal(lines)
    job = read_log(lines, "--columns", "wann=timestamp,last=utilization.gpu")
    assert figures(job, "util_pct", "mean") == [60]
