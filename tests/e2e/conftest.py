import os

import pytest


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
