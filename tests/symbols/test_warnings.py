"""What agents are told of changes that merge cleanly and break the build, and what `impact` says."""

import zlib

import pytest

from node.api import requests
from node.base.errors import BrainNetError
from node.syntax.languages.catalogue import SOURCE_MAX_BYTES
from tests.overlap.desks import id_in
from tests.support.editing import change, write

NAME = "get_debug_flag"
RENAME = f"def {NAME}", "def is_debugging", "src/helpers.py"
USE = "import sys\n", f"import sys\nfrom helpers import {NAME}\n", "src/cli.py"


async def symbols(desk):
    await desk.pair.settle()
    listed = await desk.node.overlaps()
    return [(o["level"], o["path"], o["symbol"], o["lines"]) for o in listed if o["kind"] == "symbol"]


@pytest.mark.parametrize("first", ["rename", "use"])
async def test_whichever_edit_comes_second_is_paused_with_the_name_in_its_own_copy(anas, rajs, first):
    steps = [(anas, RENAME, "src/helpers.py, your line 4"), (rajs, USE, "src/cli.py, your line 2")]
    (earlier, made, its_place), (later, pending, place) = steps if first == "rename" else steps[::-1]
    assert await earlier.edits(*made) == ""

    pause = await later.edits(*pending)

    assert "paused" in pause and "BREAKS" in pause and f"`{NAME}`" in pause and place in pause
    assert await later.edits(*pending) == ""
    assert its_place in await earlier.hears()
    assert await symbols(anas) == [("conflict", "src/helpers.py", NAME, ((4, 4),))]
    assert await symbols(rajs) == [("conflict", "src/cli.py", NAME, ((2, 2),))]


async def test_each_broken_name_is_paused_and_listed(anas, rajs):
    await anas.edits(*RENAME)
    await anas.edits("def untouched()", "def untouched(path)", "src/helpers.py")
    for _ in range(2):
        await rajs.edits(*USE)
    second = "return sys.argv", "import helpers; helpers.untouched()", "src/cli.py"
    assert "`untouched` does not fit" in await rajs.edits(*second)
    assert await rajs.edits(*second) == ""
    assert {each[2] for each in await symbols(anas)} == {NAME, "untouched"}


async def test_no_name_is_in_what_a_node_sends(anas, rajs):
    await anas.edits(*RENAME)
    await anas.edits("return sys.argv", "return walrus(zebra=sys.argv.quokka)", "src/cli.py")
    await anas.pair.settle()
    slots = [zlib.decompress(slot.envelope.body) for slot in rajs.node.team.gossip.replica.slots]
    assert any(b"removed" in body for body in slots)
    assert not [
        word for word in (NAME, "is_debugging", "walrus", "zebra", "quokka") if word.encode() in b"".join(slots)
    ]


async def test_undoing_the_rename_is_an_all_clear_but_a_half_typed_file_is_none(anas, rajs):
    await anas.edits(*RENAME)
    await anas.edits("    pass", "    return 1", "src/helpers.py")
    await rajs.edits(*USE)
    change(anas.repo, "def untouched():", "def untouched(", "src/helpers.py")
    assert await rajs.hears() == ""
    change(anas.repo, "def untouched(", "def untouched():", "src/helpers.py")
    change(anas.repo, RENAME[1], RENAME[0], RENAME[2])
    assert "All clear" in await rajs.hears()


async def test_it_holds_against_a_branch_and_then_against_the_newer_base(anas, rajs):
    anas.git("checkout", "-qb", "rename")
    change(anas.repo, *RENAME)
    anas.commits()
    anas.git("checkout", "-q", "main")
    await anas.pair.settle()
    id = id_in(await rajs.edits(*USE))
    await rajs.edits(*USE)
    assert "is_debugging" not in await rajs.shows(id)

    anas.git("update-ref", "refs/remotes/origin/main", "rename")
    await anas.pair.settle()
    assert "git pull --rebase" in await rajs.hears()
    assert [(o["symbol"], o["advice"]) for o in await rajs.node.overlaps() if o["symbol"]] == [(NAME, "pull")]


async def test_two_changes_to_one_function_get_one_line(anas, rajs):
    await anas.edits('"DEBUG"', '"APP_DEBUG"', "src/helpers.py")
    told = await rajs.edits('"false"', '"no"', "src/helpers.py")
    assert f"they change `{NAME}` too" in told and "paused" not in told
    assert await rajs.edits("    pass", "    return 1", "src/helpers.py") == ""
    assert f"`{NAME}`" in await anas.hears()
    assert await anas.hears() == ""


@pytest.fixture
def users(anas):
    for number in range(3):
        write(anas.repo / f"src/part_{number}.py", f"from helpers import {NAME}\n\nON = {NAME}()\n")
    write(anas.repo / "tests/test_flag.py", f"import helpers\n\n\ndef test_it():\n    assert helpers.{NAME}()\n")
    write(anas.repo / "src/other.py", f"def {NAME}():\n    pass\n\n\n{NAME}()\n")
    anas.git("add", "-A")
    anas.commits(pushed_to="main")


async def test_impact_lists_users_here_in_tests_and_in_teammates_work(anas, rajs, users):
    await rajs.edits(*USE)
    await anas.pair.settle()
    answer = await anas.node.ask(requests.ShowImpact("src/helpers.py", NAME))
    parts = [(f"src/part_{number}.py", line, False) for number in range(3) for line in (1, 3)]
    assert [(u["path"], u["line"], u["test"]) for u in answer["users"]] == [*parts, ("tests/test_flag.py", 5, True)]
    assert [(u["person"], u["path"], u["line"]) for u in answer["others"]] == [("raj", "src/cli.py", 2)]

    told = await anas.calls("brain_impact", path=str(anas.repo / "src/helpers.py"))
    assert "Tests:\n- tests/test_flag.py: 1, 5" in told and "New in raj's work" in told and "other.py" not in told


@pytest.mark.parametrize(
    ("path", "name", "said"),
    [
        ("src/helpers.py", "nothing", f"It defines {NAME}, untouched"),
        ("README.md", "", "source file"),
        ("a.py", "", "no file"),
    ],
)
async def test_impact_names_what_is_wrong(anas, path, name, said):
    with pytest.raises(BrainNetError, match=said):
        await anas.node.ask(requests.ShowImpact(path, name))


async def test_changing_something_with_many_users_is_told_once(anas, users):
    told = await anas.edits("default=False", "default", "src/helpers.py")
    assert f"`{NAME}` in src/helpers.py has another signature, and had 7 uses in 4 files" in told
    assert await anas.edits("(default)", "(default, name)", "src/helpers.py") == ""
    assert await anas.edits("def untouched", "def unused", "src/helpers.py") == ""


def test_impact_on_the_command_line(machine):
    mia = machine("mia")
    write(mia.repo / "src/app.py", "from auth import login\n")
    assert "src/app.py:1 login" in mia.run("impact", "src/auth.py:login").stdout
    assert mia.json("impact", "auth.py", cwd=mia.repo / "src")["users"][0]["path"] == "src/app.py"


async def test_no_all_clear_is_given_when_a_footprint_is_too_large_to_carry_its_symbols(anas, rajs, monkeypatch):
    await anas.edits(*RENAME)
    assert "paused" in await rajs.edits(*USE)
    await rajs.edits(*USE)
    await rajs.hears()
    monkeypatch.setattr("node.footprints.exchange.SLOT_MAX_BYTES", 4096 + 2000)
    write(anas.repo / "src/many.py", "".join(f"VALUE_{number} = 1\n" for number in range(500)))
    assert await symbols(rajs) == []
    assert "All clear" not in await rajs.hears()


async def test_impact_is_not_complete_when_a_file_with_the_name_is_too_large_to_parse(anas, users):
    assert (await anas.node.ask(requests.ShowImpact("src/helpers.py", NAME)))["complete"]
    write(anas.repo / "src/large.py", f"from helpers import {NAME}\n" + "\n" * SOURCE_MAX_BYTES)
    anas.git("add", "-A")
    anas.commits(pushed_to="main")
    await anas.pair.settle()
    assert not (await anas.node.ask(requests.ShowImpact("src/helpers.py", NAME)))["complete"]
