"""A short soak, for its counts only. Its times belong to `bench/`."""

import pytest

from bench.topics import soak


@pytest.mark.slow
def test_amid_hooks_every_note_is_shown_once_and_nothing_of_it_outlasts_its_expiry():
    met = {each.name: each.met for each in soak.measure(quick=True) if not isinstance(each, str)}
    assert met["notes shown, and not twice"]
    assert met["texts in any file, once expired"] and met["rows of notes, a week later"]
