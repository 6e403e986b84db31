import os

import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, with none of the caller's settings."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        is_setting = name.startswith("SPILLSCOPE_") and not name.startswith("SPILLSCOPE_TEST_")
        if is_setting or name in ("CUDA_INJECTION64_PATH", "COLUMNS", "NO_COLOR", "RANK"):
            monkeypatch.delenv(name)


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest when a whole file was skipped, so that it is not listed as passed."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and outcomes.get("skipped") and not outcomes.get("passed"):
        session.exitstatus = 77
