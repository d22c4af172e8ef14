"""Marks a job's phases and work, measures blocks of code, and reads jobmeter's recordings."""
from ._command import Error
from ._marks import count, phase
from ._measure import Measurement, measure
from ._reading import load, report, summary

__all__ = ["Error", "Measurement", "count", "load", "measure", "phase", "report", "summary"]
