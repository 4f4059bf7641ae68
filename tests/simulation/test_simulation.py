"""A few seeds, each in a process of its own, since the order of sets is fixed when Python starts."""

import subprocess
import sys
from pathlib import Path

import pytest


def simulate(*arguments):
    """The exit status, and each seed's line."""
    command = [sys.executable, "-m", "tests.simulation", *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert not done.stderr, done.stderr
    return done.returncode, [line for line in done.stdout.splitlines() if line.startswith("seed ")]


def test_seeds_pass_and_replay_exactly_on_their_own():
    status, lines = simulate("--seeds", "0:4")
    assert (status, [line.split()[-1] for line in lines]) == (0, ["ok"] * 4), lines
    assert len({line.split()[3] for line in lines}) == 4
    assert simulate("--seeds", "3") == (0, lines[3:])


@pytest.mark.slow
def test_guests_join_and_invites_are_redeemed_by_others():
    command = [sys.executable, "-m", "tests.simulation", "--seeds", "8:16"]
    counts = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).splitlines()[-2]
    assert all(f"{what} " in counts for what in ("admit", "guest", "redeemed by another"))


def test_without_reconciliation_a_seed_fails_and_its_failure_replays():
    status, lines = simulate("--seeds", "1", "--no-reconciliation")
    assert status == 1
    assert "disagree on" in lines[0]
    assert simulate("--seeds", "1", "--no-reconciliation") == (1, lines)


RARE_CASES = {
    "a removed device's mail is refused": "442",
    "a link is lost late": "554",
    "a note arrives late": "1207",
    "former members stay linked": "1889",
    "a removed founder is only dialed": "627",
    "only a removed device holds its remover's removal": "655",
}


@pytest.mark.parametrize("case", RARE_CASES)
def test_the_team_agrees_and_falls_silent(case):
    status, lines = simulate("--seeds", RARE_CASES[case])
    assert status == 0, lines
