"""Made-up trees of AMD's files, staged over /sys in a private mount namespace."""
import contextlib
import json
import os
import struct
import subprocess
import threading
import time
from pathlib import Path

from support import GIB, JOBMETER, environment, require

MI210, MI250X, MI300A, MI300X, RADEON = 0x740f, 0x7408, 0x74a0, 0x74a1, 0x747e
HOST_PID_NAMESPACE = 0xEFFFFFFC  # the kernel's number for the first one
SIZES = {3: 120, 4: 288, 5: 360, 6: 1664, 7: 2208, 8: 3872}
# Its format, its id in version 1.9, and its offsets from 1.3 to 1.8.
FIELDS = {
    "edge": ("H", None, 4), "hotspot": ("H", 0, 6, 4, 4, 4, 4, 4),
    "mem_temp": ("H", 1, 8, 6, 6, 6, 6, 6), "power": ("H", 3, 22, 10, 10, 10, 10, 10),
    "busy": ("H", 4, 16, 12, 12, 12, 12, 12), "mem_busy": ("H", 5, 18, 14, 14, 14, 14, 14),
    "energy": ("Q", 7, 24, 24, 88, 16, 24, 24), "rounds": ("I", 9, 0, 0, 0, 32, 40, 40),
    "power_rounds": ("I", 11, 0, 0, 0, 40, 48, 48), "heat_rounds": ("I", 12, 0, 0, 0, 44, 52, 52),
    "xgmi_read": ("Q", 29, 0, 104, 176, 128, 136, 136),
    "xgmi_written": ("Q", 30, 0, 168, 240, 192, 200, 200),
    "clock": ("H", 33, 54, 240, 312, 264, 296, 296),
    "mem_clock": ("H", 37, 58, 280, 352, 304, 336, 336), "throttle": ("Q", None, 112),
}
PARTITION_BLOCKS = {6: (312, 168), 7: (344, 232), 8: (344, 440)}
# Root's rights would let it read what a test has made unreadable.
STAGE = ('mount --bind "$0" /sys && mount -t tmpfs none /dev/shm && exec setpriv --inh-caps=-all '
         '--bounding-set=-dac_override,-dac_read_search "$@"')


def table(version, dies_busy=(), **values):
    if version == 9:
        known = [(*FIELDS[name][:2], value) for name, value in values.items()]
        body = [struct.pack("<Q" + kind, 1 | number << 10 | 2 * "BHIQ".index(kind) << 20, value)
                for kind, number, value in known if number is not None]
        body.append(struct.pack(f"<Q{len(dies_busy)}I", len(dies_busy) | 40 << 10 | 4 << 20,
                                *dies_busy))
        return struct.pack("<HBBi", 8 + sum(map(len, body)), 1, 9, len(body)) + b"".join(body)
    data = bytearray(struct.pack("<HBB", SIZES[version], 1, version).ljust(SIZES[version], b"\xff"))
    for name, value in values.items():
        kind, _, *offsets = FIELDS[name] + (0,) * 5
        if offsets[version - 3]:
            struct.pack_into("<" + kind, data, offsets[version - 3], value)
    for part, busy in enumerate(dies_busy if version in PARTITION_BLOCKS else ()):
        start, stride = PARTITION_BLOCKS[version]
        struct.pack_into("<I", data, start + part * stride, busy)
    return bytes(data)


def write(folder, files):
    """Each file is replaced whole. None leaves one out."""
    for name, content in files.items():
        if content is not None:
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(".draft")
            draft.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
            draft.replace(path)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


class Card:
    """Its counters follow the clock: `watts`, and each of `rates` for every second."""

    def __init__(self, folder, version, watts, counts_energy, values):
        self.folder, self.version, self.watts, self.rates = folder, version, watts, {}
        self.counts_energy, self.began = counts_energy, time.monotonic()
        self.values = {"hotspot": 61, "mem_temp": 52, "busy": 0, "mem_busy": 0, "clock": 1700,
                       "mem_clock": 1600, **values}

    def publish(self):
        seconds = time.monotonic() - self.began
        moved = {name: (self.values.get(name, 0) + int(rate * seconds))
                 % 256 ** struct.calcsize(FIELDS[name][0]) for name, rate in self.rates.items()}
        energy = int((1e6 + self.watts * seconds) * 65536) if self.counts_energy else 0
        write(self.folder, {"gpu_metrics": table(self.version, **{
            "power": self.watts, "energy": energy, **self.values, **moved})})


class Tree:
    def __init__(self, folder="sys"):
        self.root, self.cards, self.nodes = Path(folder).resolve(), [], []
        self.kfd = self.root / "class/kfd/kfd"
        write(self.root, {"module/amdgpu/initstate": "live", "module/amdgpu/version": "6.10.5"})
        write(self.kfd / "topology/nodes/0", {"properties": "cpu_cores_count 64\nsimd_count 0",
                                              "gpu_id": 0, "name": ""})
        (self.kfd / "topology/nodes/0/io_links").mkdir()
        (self.kfd / "proc").mkdir()

    def add_device(self, bus, vendor=0x1002, device=0):
        address = f"0000:{bus:02x}:00.0"
        folder, number = self.root / "devices/pci0000:00" / address, bus
        write(folder, {"vendor": hex(vendor), "device": hex(device)})
        for name in f"card{number}", f"renderD{128 + number}":
            link(folder / "drm" / name / "device", folder)
            link(self.root / "class/drm" / name, folder / "drm" / name)
        link(self.root / "bus/pci/devices" / address, folder)
        if vendor == 0x1002:
            link(self.root / "bus/pci/drivers/amdgpu" / address, folder)
        return folder

    def add_card(self, bus, device=MI210, version=3, watts=300, partitions=1, powered=True,
                 **values):
        folder = self.add_device(bus, device=device)
        power_file = "power1_average" if version == 3 else "power1_input"
        write(folder, {
            "unique_id": f"{0xa0 + bus:016x}", "power/runtime_status": "active",
            "gpu_busy_percent": values.get("busy", 0),
            "mem_busy_percent": values.get("mem_busy", 0),
            "mem_info_vram_total": 0 if device == MI300A else 64 * GIB,
            "mem_info_vram_used": 0 if device == MI300A else 20 * GIB,
            "current_compute_partition": "CPX" if partitions > 1 else None,
            "ras/umc_err_count": "ue: 0\nce: 0\nde: 0"})
        write(folder / "hwmon/hwmon3", {
            "name": "amdgpu", power_file: watts * 10**6 if powered else None,
            "power1_cap": 560 * 10**6 * powered, "temp2_label": "junction", "temp2_input": 61000,
            "temp3_label": "mem", "temp3_input": 52000, "freq1_input": 1700 * 10**6})
        for part in range(partitions):
            self.add_node(bus << 8 | part, device, 0xa0 + bus, dies=1 if partitions > 1 else 8)
        card = Card(folder, version, watts * powered, powered and device != RADEON, values)
        self.cards.append(card)
        card.publish()
        return card

    def add_node(self, location, device, unique_id, dies):
        number = len(self.nodes) + 1
        properties = {"cpu_cores_count": 0, "simd_count": 416, "simd_per_cu": 4, "vendor_id": 4098,
                      "device_id": device, "location_id": location, "domain": 0, "num_xcc": dies,
                      "drm_render_minor": 128 + (location >> 8) + (location & 7),
                      "hive_id": 0, "array_count": 8, "simd_arrays_per_engine": 1,
                      "cu_per_simd_array": 13, "gfx_target_version": 90010,
                      "max_engine_clk_fcompute": 1700, "unique_id": unique_id}
        self.nodes.append(self.kfd / f"topology/nodes/{number}")
        write(self.nodes[-1], {
            "properties": "\n".join(f"{key} {value}" for key, value in properties.items()),
            "gpu_id": 1000 + number, "name": "ip discovery",
            "mem_banks/0/properties": f"size_in_bytes {8 * GIB}"})
        (self.nodes[-1] / "io_links").mkdir()

    def deny(self, *indices):
        """As the device cgroup does."""
        for index in indices:
            (self.nodes[index] / "properties").chmod(0)

    def job(self, index, seconds, memory_bytes=4 * GIB):
        """A command that is on the GPU of that node for so long."""
        require(os.stat("/proc/self/ns/pid").st_ino == HOST_PID_NAMESPACE,
                "AMD's driver gives the host's pids, which a container's processes do not have")
        own, gpu = f"{self.kfd}/proc/$$", 1001 + index
        return ["sh", "-c", f"mkdir -p {own}/queues/0; echo {memory_bytes} >{own}/vram_{gpu}; "
                            f"printf {gpu} >{own}/queues/0/gpuid; exec sleep {seconds}"]

    @contextlib.contextmanager
    def moving(self):
        stop = threading.Event()

        def move():
            while not stop.wait(0.01):
                for card in self.cards:
                    card.publish()
        thread = threading.Thread(target=move)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def staged(self, *command, pid_namespace=False):
        flags = "-m" if os.geteuid() == 0 else "-rm"
        require(subprocess.run(["unshare", flags, "true"]).returncode == 0,
                "a private mount namespace cannot be made")
        own_pids = ["--pid", "--fork", "--mount-proc"] * pid_namespace
        return list(map(str, ["unshare", flags, *own_pids, "sh", "-c", STAGE, self.root, *command]))

    def run(self, *command, env=None, **options):
        result = subprocess.run(self.staged(*command, **options), env=environment(env), text=True,
                                capture_output=True, stdin=subprocess.DEVNULL, timeout=120)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def record(self, *job, options=(), **more):
        """Returns the report, and leaves job.jsonl."""
        Path("job.jsonl").unlink(missing_ok=True)
        self.run(JOBMETER, "run", "-i", 0.2, "-o", "job.jsonl", *options, "--",
                 *(job or ["sleep", 0.7]), **more)
        return json.loads(subprocess.check_output([JOBMETER, "report", "--json", "job.jsonl"]))
