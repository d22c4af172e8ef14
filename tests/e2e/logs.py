"""What the tests of foreign logs share."""
from pathlib import Path

from support import jobmeter, report

RESOURCE_HEADER = ("timestamp,process_cpu_percent,process_memory_mb,process_threads,"
                   "system_memory_used_mb,system_memory_available_mb,system_memory_percent,gpu_ids,"
                   "gpu_memory_used_mb,gpu_memory_free_mb,gpu_utilization_percent")
GPU_HEADER = "timestamp,gpu,uuid,pwr,gtemp,sm,mem,enc,dec,mclk,pclk"


def write_log(content, name="log"):
    """Takes bytes, text or lines."""
    if isinstance(content, list):
        content = "".join(f"{line}\n" for line in content)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read_log(content, *options):
    return report(*options, write_log(content))


def refusal(content, *options):
    return jobmeter("report", *options, write_log(content), status=1).stderr


def warnings(job):
    return " | ".join(event["message"] for event in job["events"] if event["kind"] == "warning")


def figures(job, metric, *keys):
    """For each GPU, those figures of the metric; None where it has no value."""
    found = [gpu["metrics"].get(metric) for gpu in job["gpus"]]
    return [stat and (stat[keys[0]] if len(keys) == 1 else tuple(stat[key] for key in keys))
            for stat in found]
