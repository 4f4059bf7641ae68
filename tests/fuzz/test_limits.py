import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz.oversized import CASES

MESSAGE_MAX_CHARS = 400


@pytest.mark.skipif(sys.platform == "win32", reason="It has no resource limits")
@pytest.mark.slow
def test_input_past_a_limit_is_refused_clearly_within_caps_on_memory_and_cpu(tmp_path):
    environment = {"HOME": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "tests.fuzz.oversized"]
    child = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    outcomes = dict(map(json.loads, child.stdout.splitlines()))
    for name, (_, wanted) in CASES.items():
        assert name in outcomes, f"{name}: exit status {child.returncode}\n{child.stderr}"
        assert wanted in outcomes[name], name
        assert len(outcomes[name]) < MESSAGE_MAX_CHARS, name
