"""jobmeter report --html, in a real browser."""
import hashlib
import os
import random
from pathlib import Path

import pytest

from pages import PIXEL, RANGES, area_of, figure_of
from recordings import ROWS, Recording, busy_gpu, idle_gpu, write_job, write_marked, write_node
from support import GIB, ROOT, jobmeter, report

HOSTILE = "</script><img src=x onerror=alert(1)><!--&amp;\"'"


def two_gpus():
    """GPU 0 works, with a gap from 200 s to 300 s and less power after it. GPU 1 idles."""
    def gpu_at(time_s, gpu):
        if gpu == 1:
            return idle_gpu(time_s)
        if 200 < time_s < 300:
            return None
        return {**busy_gpu(time_s), "power_w": 612 if time_s < 250 else 455}
    return write_node("job.jsonl", seconds=600, gpus=2, gpu_at=gpu_at,
                      events=[(400, "xid", {"gpu": 0, "code": 48})])


def is_idle_colour(pixel):
    return pixel[0] > 240 and pixel[1] > 230 and pixel[3] == 255


def test_findings_come_before_the_charts_and_tables_follow(show):
    page = show(two_gpus())
    findings = report("job.jsonl")["findings"]
    assert "idle_gpu" in [finding["id"] for finding in findings]
    for card, finding in zip(page.texts(".finding"), findings, strict=True):
        assert all(finding[key] in card for key in ("id", "evidence", "advice"))
    assert page.find(".finding")[-1].rect["y"] < page.find("figure")[0].rect["y"]
    rows = page.texts("tr")
    assert any("1001" in row and "python train.py" in row for row in rows)
    assert any("6m 40s" in row and "XID 48" in row for row in rows)


def test_lines_and_the_heat_map_are_drawn_where_the_values_are(show):
    page = show(two_gpus())
    heat_map = figure_of(page, "heat-maps", "Utilisation")
    assert is_idle_colour(page.run(PIXEL, heat_map, 0.8, 0.75))
    red, _, blue, _ = page.run(PIXEL, heat_map, 0.8, 0.25)
    assert red < 50 and blue > 100
    memory = figure_of(page, "gpus", "GPU memory")

    def has_line(across):
        pixels = [page.run(PIXEL, memory, across, down / 100) for down in range(24, 29)]
        return any(pixel[0] < 60 and pixel[2] > 150 and pixel[3] > 150 for pixel in pixels)
    assert has_line(0.1) and has_line(0.9) and not has_line(0.42)


def test_the_cursor_is_shared_and_the_legends_follow_it(show):
    page = show(two_gpus())
    power = figure_of(page, "gpus", "GPU power")
    for across, expected in [(0.1, "612 W"), (0.42, "no data"), (0.9, "455 W")]:
        page.pointer(area_of(figure_of(page, "overview", "CPU")), across).perform()
        page.settle()
        assert expected in power.get_attribute("textContent")
    assert page.texts("#moment")[0].startswith("9 min") and "15:41:1" in page.texts("#moment")[0]


def test_zoom_moves_every_chart_and_outlasts_a_change_of_gpu(show):
    page = show(two_gpus())
    page.drag(area_of(figure_of(page, "heat-maps", "Utilisation")), 0.25, 0.5)
    page.run("arguments[0].click()", page.find("#gpus .tabs button")[1])
    page.settle()
    assert page.texts("#gpus p")[0].startswith("GPU 1")
    ranges = page.run(RANGES)
    assert len(ranges) > 8 and all(each == pytest.approx([150, 300], abs=2) for each in ranges)
    page.pointer(area_of(figure_of(page, "overview", "CPU")), 0.5).double_click().perform()
    page.settle()
    assert all(each == [0, 600] for each in page.run(RANGES))


@pytest.mark.parametrize("scheme, dark", [("light", False), ("dark", True)])
def test_the_theme_follows_the_system_until_it_is_switched(show, scheme, dark):
    page = show(write_node("job.jsonl", seconds=5, gpus=0), scheme=scheme)
    is_light = "return getComputedStyle(document.body).backgroundColor == 'rgb(255, 255, 255)'"
    assert page.run(is_light) != dark
    page.find("#theme")[0].click()
    assert page.run(is_light) == dark and len(page.find("canvas")) == 2


def test_hostile_text_stays_text(show):
    for number in range(2):
        with Recording(f"{number}.jsonl", node=f"{number}{HOSTILE}", job_key="k",
                       slurm_job_id="<b>", command=[HOSTILE, "\x1b[31m"]) as out:
            out.gpu(0, name=HOSTILE)
            out.process(0, name="<b>&lt;", command=HOSTILE)
            out.event(0, "<i>", message=HOSTILE)
            for time_s in range(200):
                out.tick(time_s)
                out.row("g", 0, **(idle_gpu if number else busy_gpu)(time_s))
    page = show("0.jsonl", "1.jsonl")
    assert not page.find("img, b") and len(page.find("script")) == 3 and page.find("canvas")
    assert HOSTILE in page.texts("h1")[0] and HOSTILE in page.texts("#gpus p")[0]
    assert {HOSTILE, "<b>&lt;"} <= set(page.texts("td"))
    assert f"0{HOSTILE} GPU 0" in page.texts("button")
    assert "\x1b" not in Path("page.html").read_text()


def test_one_idle_gpu_among_512_shows_and_is_named(show, tmp_path):
    def gpu_at(time_s, gpu):
        return {"util_pct": 99, "power_w": 600}
    paths = write_job(tmp_path, nodes=64, gpus=8, seconds=300, interval=30, gpu_at=gpu_at)
    write_node(paths[40], gpus=8, seconds=300, interval=30, node="n41", job_key="slurm-4711",
               gpu_at=lambda time_s, gpu: (idle_gpu if gpu == 3 else gpu_at)(time_s, gpu))
    page = show(*paths)
    heat_map = figure_of(page, "heat-maps", "Utilisation")
    idle = [is_idle_colour(page.run(PIXEL, heat_map, 0.5, (row + 0.5) / 512))
            for row in (322, 323, 324)]
    assert idle == [False, True, False]
    assert page.run("return overview.heat_maps[0].rows.flatMap(row => row.callout ?? [])") == [
        "n41 GPU 3: 0%"]
    assert page.texts("#gpus p")[0].startswith("n41 GPU 3")
    assert os.path.getsize("page.html") < 2_000_000


def test_a_late_node_is_drawn_late_and_a_missing_one_is_named(show, tmp_path):
    first, second, _ = write_job(tmp_path, nodes=3, seconds=100, start_unix_ms=0)
    write_node(second, seconds=60, node="n2", job_key="slurm-4711", start_unix_ms=40_000)
    page = show(first, second)
    cells = page.run("const map = overview.heat_maps[0]; return unpack(map.rows[1].cells, 1)")
    assert cells.count(None) / len(cells) == pytest.approx(0.39, abs=0.01) and cells[0] is None
    assert any("missing (n3)" in line for line in page.texts(".line"))


def test_an_xid_on_a_late_node_has_one_time(show, tmp_path):
    first, second = write_job(tmp_path, seconds=100, start_unix_ms=0)
    write_node(second, seconds=60, node="n2", job_key="slurm-4711", start_unix_ms=40_000,
               events=[(30, "xid", {"gpu": 0, "code": 48})])
    page = show(first, second)
    assert page.run("return [overview.marks[0].time_s, timeAxis.span]") == [70, [70, 70]]
    assert "at 1m 10s" in page.texts(".finding")[0]
    assert any("1m 10s" in row and "XID 48" in row for row in page.texts("tr"))


def test_a_flood_of_lesser_events_does_not_hide_an_xid(show):
    events = [(time_s / 10, "missed_ticks", {}) for time_s in range(240)]
    page = show(write_node("job.jsonl", events=[*events, (50, "xid", {"gpu": 0, "code": 79})]))
    assert "XID 79" in page.texts("tr")[-1]
    assert "41 more are not listed." in page.texts(".line")


@pytest.mark.parametrize("ticks", [0, 1])
def test_a_recording_of_next_to_nothing_still_makes_a_page(show, ticks):
    with Recording("job.jsonl") as out:
        out.gpu(0)
        out.gpu(1)
        for _ in range(ticks):
            out.tick(0)
            out.row("g", 0, util_pct=50)
    page = show("job.jsonl")
    assert page.texts("h1") == ["python train.py"]
    assert page.find("#charts")[0].is_displayed() == bool(ticks)


def test_a_day_of_eight_gpus_is_under_2_mb_even_where_every_value_is_noise():
    noise = random.Random(1)
    gauges = [name for name in ROWS["g"][2] if name.endswith(("_pct", "_w", "_c", "z", "_per_s"))]
    samples = [{**{name: noise.randrange(100) for name in gauges},
                "mem_used_bytes": noise.random() * GIB} for _ in range(101)]
    write_node("day.jsonl", seconds=86400, interval=20, gpus=8, processes=32,
               gpu_at=lambda time_s, gpu: noise.choice(samples))
    jobmeter("report", "--html", "page.html", "day.jsonl")
    assert 1_000_000 < os.path.getsize("page.html") < 2_000_000


def test_a_recording_is_never_overwritten_by_a_page():
    before = Path(write_node("a.jsonl", seconds=2)).read_text()
    write_node("b.jsonl", seconds=2)
    assert "not a page" in jobmeter("report", "--html", "a.jsonl", "b.jsonl", status=1).stderr
    assert Path("a.jsonl").read_text() == before
    for _ in range(2):
        jobmeter("report", "--html", "page", "b.jsonl")
    assert Path("page").read_text() == jobmeter("report", "--html", "-", "b.jsonl").stdout


@pytest.mark.parametrize("arguments, status, cause", [
    (["no/page.html", "a.jsonl", "b.jsonl"], 1, "cannot write no/page.html"),
    (["page.html", "--json", "a.jsonl"], 2, "--json"),
    (["page.html", "absent.jsonl"], 1, "absent.jsonl"),
    (["no/page.html", "a.jsonl"], 1, "cannot write no/page.html"),
    (["/dev/full", "a.jsonl"], 1, "No space left"),
])
def test_a_failure_names_its_cause_and_writes_no_page(arguments, status, cause):
    for name in "ab":
        write_node(f"{name}.jsonl", seconds=2)
    assert cause in jobmeter("report", "--html", *arguments, status=status).stderr
    assert not Path("page.html").exists()


def test_a_sweep_is_a_table_with_its_runs_overlaid_and_names_stay_text(show):
    for number, name in enumerate(["small", "<img src=x onerror=alert(1)>"]):
        write_marked(f"{number}.jsonl", 100 * (number + 1), per_s=32, name=name)
    page = show("0.jsonl", "1.jsonl")
    assert page.texts("h1") == ["2 runs"] and "32 samples/s" in page.texts("table")[0]
    for title in "Throughput", "GPU utilisation":
        legend = figure_of(page, "overview", title).text
        assert "small" in legend and "<img src=x" in legend


def test_phases_and_throughput_are_charted(show):
    page = show(write_marked("job.jsonl", 100, per_s=32))
    assert "eval" in figure_of(page, "overview", "Time in each phase").text
    assert "mean 32/s" in figure_of(page, "overview", "Throughput").text


def test_uplot_is_as_it_was_pinned():
    folder = ROOT / "third_party" / "uplot"
    pinned = dict(line.split()[::-1] for line in (folder / "SHA256SUMS").read_text().splitlines())
    assert pinned == {path.name: hashlib.sha256(path.read_bytes()).hexdigest()
                      for path in [folder / "LICENSE", *folder.glob("uPlot.*")]}
