import os
import signal

import pytest

# In the background or under nohup these are ignored, and every process under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
    signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """Each test starts in a folder of its own, outside any job of the person who runs it."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("CUDA_") or (name.startswith("SLURM_") and name != "SLURM_CONF"):
            monkeypatch.delenv(name)


def pytest_collection_modifyitems(config, items):
    if "optin" not in config.getoption("markexpr"):
        items[:] = [item for item in items if not item.get_closest_marker("optin")]
