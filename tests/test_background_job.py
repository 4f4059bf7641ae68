"""Tests can signal the programs that they start, however the test run itself was started."""

import os
import subprocess
import sys

import pytest

from tests.support.machines import PATIENCE_S


@pytest.mark.parametrize("name", ["SIGINT", "SIGQUIT", "SIGHUP"])
def test_a_started_program_does_not_ignore(name):
    script = f"import signal; print(signal.getsignal(signal.{name}) == signal.SIG_IGN)"
    assert subprocess.check_output([sys.executable, "-I", "-c", script], text=True) == "False\n"


@pytest.mark.slow
def test_the_same_holds_in_a_background_job_under_nohup(tmp_path):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", __file__, "-k", "does_not_ignore"]
    environment = {"HOME": str(tmp_path), "PATH": os.defpath}
    options = {"env": environment, "capture_output": True, "text": True, "timeout": 2 * PATIENCE_S}
    done = subprocess.run(["sh", "-c", 'nohup "$@" & wait $!', "sh", *command], **options)
    assert done.returncode == 0 and "3 passed" in done.stdout, done.stdout
