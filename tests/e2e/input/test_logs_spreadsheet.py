"""A log that has been through a spreadsheet or Windows reads as the clean one, or says why not."""
import re
from datetime import datetime, timedelta

import pytest

from logs import RESOURCE_HEADER, figures, read_log, refusal, warnings

START = datetime(2026, 1, 25, 15, 59, 58)
HEADER = ["timestamp", "index", "name", "utilization.gpu [%]", "memory.used [MiB]",
          "power.draw [W]"]


def table(spell=lambda time: time.strftime("%Y/%m/%d %H:%M:%S.000"), start=START):
    return [HEADER] + [
        [spell(start + timedelta(seconds=s)), str(gpu), "NVIDIA B200", str(20 * s),
         str(20146 + s), f"{998.25 + s}"] for s in range(4) for gpu in (0, 1)]


def text(rows=None, separator=",", cell=lambda cell: cell, end="\n"):
    return "".join(separator.join(map(cell, row)) + end for row in rows or table())


def numbers(spell):
    return lambda cell: spell(float(cell)) if re.fullmatch(r"[\d.]+", cell) else cell


def german(number):
    return f"{number:,}".removesuffix(".0").translate(str.maketrans(",.", ".,"))


def dated(spelling):
    return text(table(lambda time: time.strftime(spelling)), ";")


SAME = {
    "byte-order mark and CRLF": "\ufeff" + text(end="\r\n"),
    "CR alone": text(end="\r"),
    "PowerShell": text(end="\r\n").encode("utf-16"),
    "no last line end": text().rstrip(),
    "tabs": text(separator="\t"),
    "semicolons and decimal commas": text(separator=";", cell=lambda cell: cell if "/" in cell
                                          else cell.replace(".25", ",25")),
    "thousands points": text(separator=";", cell=numbers(german)),
    "thousands commas": text(cell=numbers(lambda number: f'"{number:,}"')),
    "thousands spaces": text(separator=";", cell=numbers(lambda n: german(n).replace(".", "\xa0"))),
    "exponents": text(cell=numbers(lambda number: f"{number:.6E}")),
    "quoted cells": text(cell=lambda cell: f'"{cell}"'),
    "quoted lines": text([[f'"{", ".join(row)}"'] for row in table()]),
    "names in capitals": text([[name.upper() for name in HEADER]] + table()[1:]),
    "names as words": text([["Time Stamp", "Index", "Name", "Utilization GPU (%)",
                             "memory_used_mib", "Power Draw (W)"]] + table()[1:]),
    "title": "sep=,\nGPU power and temp,,,\nExported 2026-02-01,,,\n,,,\n" + text(),
    "row of units": text([HEADER, ["", "", "", "%", "MiB", "W"]] + table()[1:]),
    "empty rows and columns": text(end=",,\n,,,,,,,\n\n"),
    "padded with another separator": text(end=";;\n"),
    "columns reversed": text([row[::-1] for row in table()]),
    "colours": text(cell=lambda cell: f"\033[1;32m{cell}\033[0m"),
    "day first": dated("%d/%m/%Y %H:%M:%S"),
    "month first": dated("%-m/%-d/%y %-I:%M:%S %p"),
    "dots": dated("%d.%m.%Y %H:%M:%S,000"),
    "month name": dated("%d-%b-%Y %H:%M:%S"),
    "month name first": dated("%A, %B %d, %Y %H:%M:%S"),
    "serial number": text(table(
        lambda time: f"{(time - datetime(1899, 12, 30)) / timedelta(days=1):.5f}")),
}


def essence(job):
    times = [job["job"][key] for key in ("start", "duration_s", "samples")]
    return times, job["gpus"], job["events"]


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_same_result_as_the_clean_file(content):
    clean = read_log(text())
    assert figures(clean, "power_w", "count", "max") == [(4, 1001.25)] * 2
    assert essence(read_log(content)) == essence(clean)


def test_serial_numbers_with_many_digits_are_no_finer_than_the_times_that_they_were():
    def duration(spell):
        times = [START + timedelta(seconds=(3 + n) // 5) for n in range(10)]
        return read_log([RESOURCE_HEADER] + [f"{spell(time)},0.0,1.8,1,2.0,3.0,40.0,N/A,N/A,N/A,N/A"
                                             for time in times])["job"]["duration_s"]

    serial = duration(lambda time: f"{(time - datetime(1899, 12, 30)) / timedelta(days=1):.10f}")
    assert serial == duration(datetime.isoformat) == 1.8


def test_lists_survive_semicolons():
    row = '2026-01-05T10:00:00;50,5;100,0;4;900,0;3000,0;25,0;"0;1";"10;20";"90;80";"1;91"'
    assert figures(read_log([RESOURCE_HEADER.replace(",", ";"), row]), "util_pct", "max") == [1, 91]


def test_dcgmi_split_into_columns():
    job = read_log(["#Entity;SMACT;POWER", "ID;W", "GPU;0;1,000;121,483", "GPU;0;0,5;99"])
    assert figures(job, "sm_active_pct", "min", "max") == [(50, 100)]
    assert figures(job, "power_w", "max") == [121.483]


def test_ambiguous_date_costs_only_the_date_unless_the_day_changes():
    def spell(time):
        return time.strftime("%m/%d/%Y %H:%M:%S")

    job = read_log(text(table(spell, datetime(2026, 2, 3, 10, 0, 0))))
    assert (job["job"]["start"], job["job"]["duration_s"]) == (None, 3)
    assert "day/month or month/day" in warnings(job)
    job = read_log(text(table(spell, datetime(2026, 2, 3, 23, 59, 58))))
    assert essence(job)[0] == ["2026-02-03T23:59:58.000", 3, 4] and warnings(job) == ""


def test_ambiguous_number_is_left_out_and_named():
    job = read_log(["index;power.draw", "0;900", "0;1,050"])
    assert figures(job, "power_w", "count") == [1]
    assert "1 ambiguous value, the first at line 3: '1,050'" in warnings(job)


def test_energy_counter_that_lost_its_digits_gives_way_to_power():
    job = read_log(["#Entity,POWER,TOTEC", "ID,W,mJ",
                    *(f"GPU 0,100,1.2345{6 + (second > 5)}E+11" for second in range(8))])
    assert job["energy"] == {"total_j": 700, "source": "power", "host_j": None, "host_source": None}
    assert "8 unreadable values, the first at line 3: '1.23456E+11'" in warnings(job)


def test_times_that_lost_their_seconds_are_spread_over_the_minute():
    job = read_log(["timestamp,index,power.draw"] + [
        f"{START + timedelta(seconds=s):%d.%m.%Y %H:%M},0,100" for s in range(-18, 200, 10)])
    assert (job["job"]["start"], job["job"]["duration_s"]) == ("2026-01-25T15:59:40.000", 210)
    assert "no seconds" in warnings(job)


def test_times_that_lost_their_hours_still_give_durations():
    job = read_log(text(table(lambda time: time.strftime("%M:%S.5"))))
    assert essence(job)[0] == [None, 3, 4]


def test_times_that_are_ruined_are_named_and_can_be_done_without():
    ruined = text(table(lambda _: "1.77E+09"))
    assert "line 2, '1.77E+09' is not a time" in refusal(ruined)
    assert read_log(ruined, "--interval", 2)["job"]["duration_s"] == 6
