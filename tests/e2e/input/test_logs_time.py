"""How a log's clock, or the lack of one, becomes durations, weights and energy."""
from datetime import datetime, timedelta

import pytest

from logs import RESOURCE_HEADER, figures, read_log, refusal, warnings

START = datetime(2026, 1, 25, 10, 0, 0)


def timed(seconds, spelling="%Y/%m/%d %H:%M:%S.%f", start=START, power=lambda _: 100):
    return ["timestamp,index,power.draw"] + [
        f"{(start + timedelta(seconds=s)).strftime(spelling)},0,{power(s)}" for s in seconds]


def span(job):
    return job["job"]["duration_s"], job["gpus"][0]["energy_j"]


def test_without_a_clock_one_second_is_assumed_aloud_or_the_interval_taken():
    lines = ["# gpu pwr"] + ["0 100"] * 11
    assumed = read_log(lines)
    assert span(assumed) == (10, 1000)
    assert all(part in warnings(assumed) for part in ("1 s", "assumed", "energy", "--interval"))
    given = read_log(lines, "--interval", 0.5)
    assert (span(given), warnings(given)) == ((5, 500), "")


def test_clock_outranks_the_interval():
    job = read_log(timed([0, 2, 4]), "--interval", 7)
    assert span(job) == (4, 400) and "--interval is not used" in warnings(job)


@pytest.mark.parametrize("interval_s", [0.001, 0.25, 1800, 86400])
def test_any_interval_is_found(interval_s):
    job = read_log(timed([n * interval_s for n in range(9)]))
    assert span(job) == pytest.approx((8 * interval_s, 800 * interval_s))
    assert warnings(job) == ""


def test_uneven_steps_weigh_the_mean():
    job = read_log(timed([0, 1, 2, 3, 9], power=lambda s: 400 if s == 9 else 100))
    assert figures(job, "power_w", "mean") == [(4 * 100 + 6 * 400) / 10]


def test_time_of_day_goes_on_past_midnight():
    job = read_log(timed(range(5), "%H:%M:%S", datetime(2026, 1, 5, 23, 59, 58)))
    assert (span(job), job["job"]["start"], warnings(job)) == ((4, 400), None, "")


@pytest.mark.parametrize("prefix", ["%s.25 ", "[%Y-%m-%d %H:%M:%S] ", "%Y-%m-%dT%H:%M:%S+0100,"])
def test_time_may_stand_in_front_of_every_line(prefix):
    lines = [(0, "#Entity POWER"), (0, "ID W"), (0, "GPU 0 100"), (3, "GPU 0 100"), (3, "")]
    job = read_log([(START + timedelta(seconds=s)).strftime(prefix) + line for s, line in lines])
    assert (span(job), warnings(job)) == ((3, 300), "")


@pytest.mark.parametrize("name, duration_s", [("time_ms", 3), ("time (s)", 3000), ("time", 3000)])
def test_plain_numbers_count_in_the_unit_of_their_header(name, duration_s):
    job = read_log([f"{name},index,power.draw"] + [f"{500 * n},0,100" for n in range(7)])
    assert job["job"]["duration_s"] == duration_s
    assert ("taken as seconds" in warnings(job)) == (name == "time")


def test_date_at_the_start_and_the_end_is_no_clock():
    job = read_log(["Tue Jun  9 09:00:01 UTC 2020", "# gpu pwr"] + ["0 100"] * 6 +
                   ["Tue Jun  9 11:00:00 UTC 2020"])
    assert span(job) == (5, 500) and "assumed" in warnings(job)
    assert job["job"]["start"] == "2020-06-09T09:00:01.000+00:00"


def test_samples_that_share_a_second_are_spread_over_it():
    job = read_log(timed([n / 4 for n in range(2, 20)], "%Y-%m-%d %H:%M:%S",
                         power=lambda s: 500 if s % 1 else 100))
    assert job["job"]["duration_s"] == 4.25 and "mixed" not in warnings(job)
    assert figures(job, "power_w", "mean") == pytest.approx([(4 * 100 + 14 * 500) / 18], abs=0.01)


def test_gap_between_appended_runs_is_charged_to_nobody():
    runs = [*range(11), *range(86400, 86411)]
    job = read_log(timed(runs, power=lambda s: 100 if s < 100 else 300))
    assert (job["job"]["samples"], job["gpus"][0]["energy_j"]) == (22, 1000 + 3300)
    assert figures(job, "power_w", "mean") == [200]
    assert "in 1 gap" in warnings(job)

    job = read_log(["#Entity TOTEC"] + [f"{1767607200 + s} GPU 0 {(s + 9) * 100000}" for s in runs])
    assert job["gpus"][0]["energy_j"] == 2000

    job = read_log([RESOURCE_HEADER] + [
        f"{(START + timedelta(seconds=s)).isoformat()},200.0,1.0,1,1.0,1.0,50.0,N/A,N/A,N/A,N/A"
        for s in runs])
    assert (job["job"]["samples"], job["cpu"]["time_s"]) == (22, 2 * 21)


def test_appended_run_may_have_a_longer_interval():
    job = read_log(timed([*range(50), *range(3600, 4201, 60)]))
    assert job["gpus"][0]["energy_j"] == pytest.approx(100 * (49 + 600), abs=100 * 60)
    assert "in 1 gap" in warnings(job)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S", "%H:%M:%S"])
def test_clock_that_is_put_back_loses_no_time(spelling):
    job = read_log(timed([0, 1, 2, 3, -3596, -3595], spelling))
    assert span(job) == (5, 500) and "jumps back 1 time" in warnings(job)


def test_rows_sorted_newest_first_are_refused():
    assert "oldest first" in refusal(timed(range(9, 0, -1)))


def test_sample_that_the_log_starts_in_does_not_shift_the_rest():
    rows = [f"2026/01/05 10:00:{5 * s:02}.00{gpu},{gpu},100" for s in range(4) for gpu in range(4)]
    job = read_log(["timestamp,index,power.draw"] + rows[2:])
    assert job["job"]["samples"] == 4
    assert [gpu["energy_j"] for gpu in job["gpus"]] == pytest.approx([1500] * 4, abs=1)
