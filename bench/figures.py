"""What a benchmark yields: figures, each with its target and whether that was met."""
import enum
from dataclasses import dataclass


class Invalid(Exception):
    """Something did not do the work that it was to be timed on, so there is no figure."""


class Verdict(enum.Enum):
    NONE = ""
    MET = "met"
    MISSED = "NOT MET"
    UNRESOLVED = "in noise"
    INVALID = "INVALID"


@dataclass
class Figure:
    text: str
    target: str = ""
    verdict: Verdict = Verdict.NONE

    def __str__(self) -> str:
        target = f" (target: {self.target})" if self.target else ""
        return f"{self.verdict.value:9}{self.text}{target}"


def held_to(target: str, met: bool, text: str) -> Figure:
    return Figure(text, target, Verdict.MET if met else Verdict.MISSED)


def under(limit: float, unit: str, what: str, value: float) -> Figure:
    return held_to(f"under {limit:g}{unit}", value < limit, f"{what}: {value:.2f}{unit}")


def times_below(factor: float, peer: str, theirs: float, ours: float) -> Figure:
    ratio = theirs / ours
    text = f"{ratio:.2f}x below {peer}" if ratio >= 1 else f"{1 / ratio:.2f}x above {peer}"
    target = {1: "below"}.get(factor, f"{factor:g}x below")
    return held_to(target if factor >= 1 else f"within {1 / factor:g}x", ratio >= factor, text)


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Invalid(otherwise)
