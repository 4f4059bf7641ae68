"""A host with hooks is one new module and one line in the catalogue. A copy of the bridge gets just those two."""

import json
import shutil
import sysconfig
import venv
from pathlib import Path

import pytest

import mcp_bridge
from tests.support.machines import BIN

MODULE = """
from pathlib import Path

from mcp_bridge.config_files.json_hooks import JsonHooks, matcher
from mcp_bridge.config_files.json_server import JsonServer
from mcp_bridge.config_files.parts import HostFile
from mcp_bridge.hosts import places
from mcp_bridge.hosts.base import Host
from mcp_bridge.payloads.events import Dialect, Moment, usual_event
from mcp_bridge.payloads.reads import Tools

MOMENTS = {"opened": Moment.START, "calling": Moment.BEFORE_TOOL, "called": Moment.AFTER_TOOL}
TOOLS = Tools(edit=("scribble",), shell=("run",))

HOST = Host(
    name="acme",
    title="Acme",
    is_present=lambda: places.found("acme", Path.home() / ".acme"),
    files=lambda: [
        HostFile(Path.home() / ".acme/settings.json", [JsonServer(), JsonHooks(MOMENTS, matcher(TOOLS.edit))])
    ],
    next_step="Restart Acme.",
    dialect=Dialect(
        recognises=lambda payload: "acme_version" in payload,
        read=lambda payload: usual_event(payload, MOMENTS, TOOLS),
        context=lambda _, text: {"for_the_model": text},
        shares_process=True,
        conversation_variable="ACME_CHAT",
    ),
    client_prefixes=("roadrunner",),
    hook_obstacles=lambda: [("remark", "Acme may ask about hooks.", "Say yes.")],
)
"""


@pytest.fixture
def programs(tmp_path):
    """The folder of our programs, in a Python environment whose bridge knows Acme."""
    hosts = shutil.copytree(Path(mcp_bridge.__file__).parent, tmp_path / "source/mcp_bridge") / "hosts"
    (hosts / "acme.py").write_text(MODULE)
    head, end, rest = (hosts / "catalogue.py").read_text().partition("\n)\n")
    (hosts / "catalogue.py").write_text(f'{head}\n    "acme",{end}{rest}')

    venv.create(tmp_path / "env", symlinks=True)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    ours = sysconfig.get_path("purelib")
    (packages / "ours.pth").write_text(f"{tmp_path / 'source'}\nimport site; site.addsitedir({ours!r})\n")
    for program in BIN.glob("brain-net*"):
        copy = Path(shutil.copy(program, tmp_path / "env/bin"))
        copy.write_text(program.read_text().replace(str(BIN), str(copy.parent)))
    return tmp_path / "env/bin"


@pytest.mark.slow
async def test_a_new_host_is_found_wired_briefed_and_paired(machine, programs):
    ana = machine("ana", programs=programs)
    (ana.home / ".acme").mkdir()
    [host] = ana.json("install", "--no-service", "--no-semantic")["hosts"]
    assert (host["name"], host["ok"], host["hooks"]) == ("acme", True, True) and "brain_sync" in host["tools"]
    assert (
        json.loads((ana.home / ".acme/settings.json").read_text())["hooks"]["calling"][0]["matcher"] == "^(scribble)$"
    )
    assert "Acme may ask about hooks." in ana.run("doctor", check=False).stdout

    def hook(name, chat, **fields):
        # Cursor is known by `conversation_id`, and VS Code by `timestamp`.
        fields |= {"hook_event_name": name, "acme_version": 1, "conversation_id": chat, "timestamp": 1}
        return json.loads(ana.run(program="brain-net-hook", input=json.dumps(fields)).stdout or "null")

    first, second = (hook("opened", chat)["for_the_model"].split()[3] for chat in ("first", "second"))
    assert first.startswith("ana/acme-") and first != second
    hook("called", "first", tool_name="scribble", tool_input={"path": "src/db.py"})
    hook("called", "second")  # Without ACME_CHAT, a connection would go to this one, which was heard last.

    async with ana.agent("roadrunner-client", env={"ACME_CHAT": "first"}) as agent:
        assert await agent.address() == first
        sessions = {session["address"]: session["files"] for session in ana.json("status")["sessions"]}
        assert sessions == {first: ["src/db.py"], second: []}
