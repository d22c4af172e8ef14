"""What rocm-smi says, in the form in which smi.py gives nvidia-smi's."""
import contextlib
import json
import re
import threading
import time

from . import smi
from .programs import CannotRun, output_of

# Metric: patterns for its key in rocm-smi's JSON, in order of preference.
FIELDS = {
    "util_pct": [r"GPU use \(%\)"],
    "power_w": [r"(Average|Current Socket) Graphics Package Power"],
    "power_limit_w": [r"Max Graphics Package Power"],
    "temp_c": [r"Temperature \(Sensor edge\)", r"Temperature \(Sensor junction\)"],
    "mem_temp_c": [r"Temperature \(Sensor memory\)"],
    "sm_clock_mhz": [r"sclk clock speed"],
    "mem_used_bytes": [r"VRAM Total Used Memory"],
}
READINGS = ["--showuse", "--showpower", "--showmaxpower", "--showtemp", "--showclocks",
            "--showmeminfo", "vram"]


def query(*options):
    """Its JSON, by card. Warnings may come before it, and an unsupported reading fails the call."""
    text = output_of(["sh", "-c", 'rocm-smi --json "$@"; :', "sh", *options])
    if "{" not in text:
        raise CannotRun("there is no AMD GPU to use: rocm-smi shows none.")
    return json.loads(text[text.index("{"):])


def find_card(jobmeter_gpus):
    """The first that ROCm may use. rocm-smi numbers cards in another order, so it goes by id."""
    gpu = next((each for each in jobmeter_gpus
                if each["vendor"] == "amd" and each["uuid"].startswith("GPU-")), None)
    if not gpu or gpu["uuid"].count("-") > 1:
        raise CannotRun("there is no whole AMD GPU with a unique id to use.")
    cards = query("--showuniqueid", "--showdriverversion")
    for name, about in cards.items():
        if about.get("Unique ID", "").lower() == hex(int(gpu["uuid"][len("GPU-"):], 16)):
            driver = cards.get("system", {}).get("Driver version", "unknown")
            return smi.Card(gpu["uuid"], gpu["name"], driver, name[len("card"):])
    raise CannotRun(f"rocm-smi does not list {gpu['uuid']}.")


def readings_in(answer):
    for metric, patterns in FIELDS.items():
        cells = [cell for pattern in patterns for key, cell in answer.items()
                 if re.match(pattern, key)]
        numbers = [number for cell in cells for number in re.findall(r"^\(?([\d.]+)", cell)]
        if numbers:
            yield metric, float(numbers[0])


class Log(smi.Log):
    def _poll(self, card, file, stop):
        while not stop.wait(0.1):
            with contextlib.suppress(CannotRun, ValueError):
                began, answer = time.time(), query("-d", card.rocm_index, *READINGS)
                print(json.dumps(answer), file=file)
                self.readings += [((began + time.time()) / 2, metric, value) for metric, value
                                  in readings_in(answer.get(f"card{card.rocm_index}", {}))]

    @contextlib.contextmanager
    def following(self, card, fields, stem):
        stop = threading.Event()
        with stem.with_suffix(".rocm-smi.jsonl").open("w") as file:
            reader = threading.Thread(target=self._poll, args=(card, file, stop), daemon=True)
            reader.start()
            try:
                yield
            finally:
                stop.set()
                reader.join(5)
