"""`python -m jobmeter`, for an environment whose bin folder is not on the PATH."""
import os
import signal
import sys

from ._command import program

# Python ignores these, and a job would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
os.execv(program(), ["jobmeter", *sys.argv[1:]])
