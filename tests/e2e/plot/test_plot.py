"""jobmeter plot, judged by the pixels and files that it makes."""
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from recordings import Recording, busy_gpu, idle_gpu, write_job, write_node
from support import BUILD, JOBMETER, SHARED_DATA, jobmeter, require, require_program

try:
    from PIL import Image
except ImportError:
    Image = None

BLUE, ALARM = (0, 114, 178), (196, 38, 29)
IDLE, AXIS = (255, 243, 184), (154, 163, 173)
HOSTILE = "</text><script>alert(1)</script>&\x1b[31m"


class Picture:
    """A PNG, of which places are given as shares of its first chart's or heat map's time axis."""

    def __init__(self, path):
        require(Image, "Pillow is not installed")
        image = Image.open(path).convert("RGB")
        self.pixels, (self.width, self.height) = image.load(), image.size
        self.bottom = next(y for y in range(self.height) if len(self.across(y, AXIS)) > 100
                           and self.pixels[self.width // 2 + 7, y] == AXIS)
        axis = self.across(self.bottom, AXIS) + self.across(self.bottom + 2, AXIS)
        self.left, self.right = min(axis), max(axis)

    def across(self, y, colour):
        return [x for x in range(self.width) if self.pixels[x, y] == colour]

    def rows(self, share, colour, reach=2, within=60):
        """The rows above the axis in which that colour shows at that time."""
        middle = round(self.left + share * (self.right - self.left))
        return [y for y in range(self.bottom) if any(
            max(abs(a - b) for a, b in zip(self.pixels[x, y], colour)) <= within
            for x in range(middle - reach, middle + reach + 1))]


def plot(*arguments, **options):
    return jobmeter("plot", *arguments, **options).stdout.splitlines()


def write_utilisation(path, values, events=()):
    with Recording(path) as out:
        out.gpu(0)
        for time_s, value in values:
            out.tick(time_s)
            out.row("g", 0, util_pct=value)
        for time_s, kind, fields in events:
            out.event(time_s, kind, **fields)
    return path


def test_draws_an_overview_and_each_gpu_of_the_job():
    with Recording("job.jsonl") as out:
        out.gpu(0, in_job=False)
        out.gpu(1)
        for time_s in range(3):
            out.tick(time_s)
            for gpu in range(2):
                out.row("g", gpu, **busy_gpu(time_s))
    assert plot("-o", "a/b", "job.jsonl") == ["a/b/overview.png", "a/b/gpu_1.png"]
    assert sorted(os.listdir("a/b")) == ["gpu_1.png", "overview.png"]


def test_a_job_without_gpus_gets_an_overview():
    jobmeter("run", "-q", "-o", "job.jsonl", "-i", "0.1", "--", "sleep", "0.3")
    assert plot("job.jsonl") == ["overview.png"]


def test_heights_are_true_and_missing_values_and_holes_are_gaps():
    values = [(time_s, 25 if time_s < 100 else None if time_s < 200 else 75)
              for time_s in range(501) if not 300 < time_s < 400]
    plot(write_utilisation("job.jsonl", values))
    picture = Picture("gpu_0.png")
    low, high, after = (picture.bottom - max(picture.rows(at, BLUE)) for at in (0.1, 0.5, 0.9))
    assert high / low == pytest.approx(3, abs=0.1) and after == high
    for gap in (0.35, 0.7):
        assert not [y for y in picture.rows(gap, BLUE) if y > picture.bottom - 4 * low]


def test_one_sample_in_a_long_run_shows_at_its_full_height():
    plot(write_utilisation("job.jsonl", [(t, 100 if t == 21000 else 10) for t in range(30001)]))
    picture = Picture("gpu_0.png")
    usual = picture.bottom - max(picture.rows(0.6, BLUE))
    assert len(picture.rows(0.7, BLUE)) / usual == pytest.approx(9, abs=0.5)


def test_an_xid_is_marked_at_its_time():
    plot(write_utilisation("job.jsonl", [(t, 5) for t in range(101)],
                           [(37, "xid", {"gpu": 0, "code": 79})]))
    picture = Picture("gpu_0.png")
    assert len(picture.rows(0.37, ALARM)) > 100
    assert not picture.rows(0.8, ALARM)


def test_nodes_merge_and_the_heat_map_shows_the_idle_gpu(tmp_path):
    paths = write_job(tmp_path, nodes=2, gpus=2, seconds=20)
    write_job(tmp_path, nodes=1, gpus=2, seconds=20, node_count=2,
              gpu_at=lambda time_s, gpu: (busy_gpu, idle_gpu)[gpu](time_s))
    assert plot("--metrics", "util_pct", *reversed(paths)) == [
        "overview.png", "n1_gpu_0.png", "n1_gpu_1.png", "n2_gpu_0.png", "n2_gpu_1.png"]
    picture = Picture("overview.png")
    idle = picture.rows(0.8, IDLE, within=3)
    assert (picture.bottom - max(idle)) / len(idle) == pytest.approx(2, abs=0.2)


def test_metrics_limits_what_is_drawn():
    write_node("job.jsonl", seconds=5)
    assert plot("--metrics", "node.mem_used_bytes,threads", "job.jsonl") == ["overview.png"]
    result = jobmeter("plot", "-o", "none", "--metrics", "decoder_pct", "job.jsonl", status=1)
    assert "nothing to draw" in result.stderr and not Path("none").exists()


@pytest.mark.parametrize("option, cause", [
    ("--metrics=util_pct,speed", "'speed' is not a metric"),
    ("--metrics=util_pct,", "'' is not a metric"),
    ("--metrics=clock_reasons", "flags"),
    ("--format=pdf", "png or svg"),
])
def test_a_wrong_option_is_named(option, cause):
    assert cause in jobmeter("plot", option, "job.jsonl", status=2).stderr


def test_several_jobs_get_a_folder_each():
    for folder in "ab":
        os.mkdir(folder)
        write_node(f"{folder}/job.jsonl", seconds=3, gpus=0)
    assert plot("a", "b") == ["job.jsonl-plots/overview.png", "job.jsonl-plots-2/overview.png"]


def test_names_from_outside_reach_neither_markup_nor_paths(tmp_path):
    for number, node in enumerate(["../../up", HOSTILE]):
        with Recording(f"{number}.jsonl", node=node, job_key="k", command=[HOSTILE]) as out:
            out.gpu(0, name=HOSTILE)
            out.tick(0)
            out.row("g", 0, util_pct=1)
    listed = plot("--format", "svg", "-o", "out", "0.jsonl", "1.jsonl")
    assert len(listed) == 3 and sorted(listed) == sorted(map(str, Path("out").iterdir()))
    for path in listed:
        assert "\x1b" not in path
        tags = {element.tag.partition("}")[2] for element in ElementTree.parse(path).iter()}
        assert "path" in tags and "script" not in tags


def test_a_planted_link_is_replaced_not_followed():
    Path("precious").write_text("kept")
    Path("overview.png").symlink_to("precious")
    plot(write_node("job.jsonl", seconds=3, gpus=0))
    assert Path("precious").read_text() == "kept"
    assert Path("overview.png").read_bytes().startswith(b"\x89PNG")


def test_closed_standard_streams_do_not_spoil_a_picture():
    write_node("job.jsonl", seconds=3, gpus=0)
    subprocess.run(["sh", "-c", '"$0" plot job.jsonl <&- >&-', JOBMETER], timeout=120)
    assert Picture("overview.png").width == 1500


def test_a_file_in_the_way_is_named():
    write_node("job.jsonl", seconds=3, gpus=0)
    Path("overview.png").mkdir()
    assert "cannot write overview.png" in jobmeter("plot", "job.jsonl", status=1).stderr
    assert sorted(os.listdir()) == ["job.jsonl", "overview.png"]


def test_without_a_font_it_says_so_once_and_keeps_the_old_picture(tmp_path):
    Path("empty.conf").write_text("<fontconfig></fontconfig>")
    Path("overview.png").write_text("old")
    write_node("job.jsonl", seconds=3, gpus=2)
    result = jobmeter("plot", "job.jsonl", status=1,
                      env={"FONTCONFIG_FILE": str(tmp_path / "empty.conf")})
    assert result.stderr.count("no font") == 1 and not result.stdout
    assert Path("overview.png").read_text() == "old" and not Path("gpu_0.png").exists()


def test_the_installations_own_font_needs_no_configuration_and_makes_no_noise(tmp_path):
    font = subprocess.check_output([require_program("fc-match"), "-f", "%{file}", "sans"])
    prefix = tmp_path / "moved here"
    for source, folder in [(JOBMETER, "bin"), (BUILD / "libexec/jobmeter/plot", "libexec/jobmeter"),
                           (os.fsdecode(font), "share/jobmeter/fonts")]:
        (prefix / folder).mkdir(parents=True)
        shutil.copy(source, prefix / folder)
    result = subprocess.run(
        [prefix / "bin/jobmeter", "plot", write_node("job.jsonl", seconds=3, gpus=0)],
        env={"FONTCONFIG_FILE": str(tmp_path / "absent"), "HOME": str(tmp_path / "absent")},
        capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "overview.png\n", "")


def test_the_main_program_does_not_load_cairo():
    libraries = subprocess.check_output([require_program("ldd"), JOBMETER], text=True)
    assert "libc" in libraries and "cairo" not in libraries and "fontconfig" not in libraries


def test_real_logs_are_drawn():
    logs = sorted((SHARED_DATA / "logs").glob("d*"))
    require(logs, "the real logs are not here")
    listed = plot("--format", "svg", *logs)
    assert all(f"{log.name}-plots/gpu_0.svg" in listed for log in logs)
