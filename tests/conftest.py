import os
import shutil
import signal
import tempfile

import pytest

pytest.register_assert_rewrite("harness")
# A shell starts a background job with SIGINT ignored, and the programs under test would inherit
# that. They do not inherit a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def folder_in_memory(tmp_path):
    """For tests of what the library has saved by a certain time. Each save is synced, which can
    take seconds on a disk that other tests keep busy."""
    if shutil.disk_usage("/dev/shm").free < 2**30:  # As in many containers.
        yield tmp_path
        return
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield folder


@pytest.fixture(autouse=True)
def own_folder(request, monkeypatch):
    """Each test works in an empty folder, with none of the caller's settings."""
    is_of_library = request.path.parent.name == "library"
    monkeypatch.chdir(request.getfixturevalue("folder_in_memory" if is_of_library else "tmp_path"))
    for name in list(os.environ):
        is_setting = name.startswith("SPILLSCOPE_") and not name.startswith("SPILLSCOPE_TEST_")
        if is_setting or name in ("CUDA_INJECTION64_PATH", "COLUMNS", "NO_COLOR", "RANK"):
            monkeypatch.delenv(name)


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest when a whole file was skipped, so that it is not listed as passed."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and outcomes.get("skipped") and not outcomes.get("passed"):
        session.exitstatus = 77
