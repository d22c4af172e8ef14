"""Phases and counts. Nothing here waits for jobmeter or raises, so marks can stay in the code."""
import atexit
import contextlib
import math
import os
import threading
from time import monotonic_ns
from typing import Optional, SupportsFloat

from . import _recorders
from ._page import COUNT, PHASE, Page

# A signal handler may mark while its thread holds the lock.
_lock = threading.RLock()
_page: Optional[Page] = None
_open_phases: list[tuple["phase", int]] = []  # with the word of each one's total; the last counts


def _own_page() -> Page:
    global _page
    _page = _page or Page()
    return _page


class phase(contextlib.ContextDecorator):
    """`with jobmeter.phase("eval"):`, or a decorator. An inner phase interrupts the outer one."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        try:
            with _lock:
                page, name, now_ns = _page or _own_page(), str(self.name), monotonic_ns()
                total = page.totals[PHASE].get(name) or page.add(PHASE, name)
                if _open_phases:
                    page.words[_open_phases[-1][1]] += now_ns
                page.words[total + 1] += 1
                page.words[total] -= now_ns
                _open_phases.append((self, total))
                if now_ns >= page.next_search_ns:
                    page.search(now_ns)
        except Exception:
            pass

    def __exit__(self, *_: object) -> None:
        try:
            with _lock:
                page, now_ns = _page or _own_page(), monotonic_ns()
                at = len(_open_phases) - 1
                while _open_phases[at][0] is not self:  # threads leave theirs in any order
                    at -= 1
                page.words[_open_phases[-1][1]] += now_ns
                del _open_phases[at]
                if _open_phases:
                    page.words[_open_phases[-1][1]] -= now_ns
                if now_ns >= page.next_search_ns:
                    page.search(now_ns)
        except Exception:
            pass  # such as in the child of a fork, which has entered none


def count(**work: SupportsFloat) -> None:
    """`jobmeter.count(samples=len(batch))`. What is negative or not a number is ignored."""
    for name, amount in work.items():
        try:
            number = float(amount)
            with _lock:
                page, now_ns = _page or _own_page(), monotonic_ns()
                if 0 <= number < math.inf:
                    total = page.totals[COUNT].get(name) or page.add(COUNT, name)
                    page.reals[total] += number
                if now_ns >= page.next_search_ns:
                    page.search(now_ns)
        except Exception:
            continue


def show_to_recorder(pid: int, patience_s: float) -> None:
    """Waits until it has noted the totals so far, so that it counts all that comes after."""
    with _lock, contextlib.suppress(OSError):
        for name in _recorders.listening():
            if _page and _recorders.pid_of(name) == str(pid):
                _page.tell(name, patience_s)


@atexit.register
def _hand_over_at_exit() -> None:
    """A recorder may have come since the last search."""
    if _page and _lock.acquire(blocking=False):
        with contextlib.suppress(Exception):
            _page.hand_over()
        _lock.release()


def _start_anew_in_child() -> None:
    global _lock, _page
    if _page:
        with contextlib.suppress(OSError):
            _page.close()
    _lock, _page = threading.RLock(), None
    _open_phases.clear()


os.register_at_fork(after_in_child=_start_anew_in_child)
