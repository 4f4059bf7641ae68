"""Registering the node with a service manager, against stand-ins that keep state as the real ones do."""

import importlib
import os
import plistlib
import shutil
import signal
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from mcp_bridge.install import service, service_launchd
from mcp_bridge.install.service_base import Service
from node.base.errors import BrainNetError
from node.local import launcher
from tests.support.machines import eventually

ANALYZE = shutil.which("systemd-analyze")
STAND_IN = """#!/bin/sh
here=${0%/*}
case "$*" in
*show-environment) cat "$here/environment"; exit;;
*is-enabled*|print\\ gui/*/*) test -e "$here/on"; exit;;
print*) exit;;
esac
if [ -e "$here/broken" ]; then echo "Access denied" >&2; exit 1; fi
echo "$*" >> "$here/told"
case "$*" in
*\\ enable\\ *|bootstrap*) : > "$here/on";;
*\\ disable\\ *|bootout*) rm "$here/on";;
esac
"""


@pytest.fixture(params=["systemd", "launchd"])
def manager(request, tmp_path, monkeypatch):
    home, tools = tmp_path / "Zoë's home", tmp_path / "tools"
    home.mkdir()
    tools.mkdir()
    for name in ("systemctl", "launchctl"):
        (tools / name).write_text(STAND_IN)
        (tools / name).chmod(0o755)
    (tools / "told").touch()
    (tools / "environment").write_text(f"LANG=C\nHOME=$'{tmp_path}/Zoë\\'s home'\n")
    monkeypatch.setattr(service_launchd, "account_home", lambda: str(home))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{tools}:/usr/bin:/bin")
    monkeypatch.setattr(sys, "platform", {"systemd": "linux", "launchd": "darwin"}[request.param])
    monkeypatch.setattr("node.base.files.sync", os.fsync)
    return SimpleNamespace(
        state=home / ".brain-net",
        tools=tools,
        told=(tools / "told").read_text,
        files=lambda: sorted(path for path in tmp_path.rglob("*brain-net*") if path.is_file()),
    )


def test_registers_once_and_removes_it_again(manager):
    assert service.register(manager.state, dry_run=True).startswith("Would register")
    assert (manager.files(), manager.told()) == ([], "")

    assert service.register(manager.state, dry_run=False).startswith("Registered")
    [file] = manager.files()
    before = file.stat().st_ino, manager.told()
    assert (manager.tools / "on").exists()
    assert "already" in service.register(manager.state, dry_run=False)
    assert service.unregister(manager.state, dry_run=True).startswith("Would remove")
    assert (file.stat().st_ino, manager.told()) == before

    assert service.unregister(manager.state, dry_run=False).startswith("Removed")
    assert not manager.files() and not (manager.tools / "on").exists()
    assert service.unregister(manager.state, dry_run=False) is None


def test_another_state_folder_has_a_service_of_its_own(manager):
    other = manager.state.with_name("other")
    service.register(manager.state, dry_run=False)
    first = manager.files()
    service.register(other, dry_run=False)
    assert len(manager.files()) == 2
    service.unregister(other, dry_run=False)
    assert manager.files() == first


def test_the_manager_of_another_home_is_told_nothing(manager, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "scratch"))
    assert service.register(tmp_path / "scratch/.brain-net", dry_run=False) is None
    assert service.unregister(tmp_path / "scratch/.brain-net", dry_run=False) is None
    assert (manager.files(), manager.told()) == ([], "")


def test_without_a_manager_nothing_is_written(manager, monkeypatch):
    monkeypatch.setenv("PATH", str(manager.state))
    assert service.register(manager.state, dry_run=False) is None
    assert not manager.files()


def test_a_refusal_is_reported_and_the_next_run_finishes(manager):
    (manager.tools / "broken").touch()
    with pytest.raises(BrainNetError, match=r"Access denied.*--no-service"):
        service.register(manager.state, dry_run=False)
    (manager.tools / "broken").unlink()
    assert service.register(manager.state, dry_run=False).startswith("Registered")


@pytest.mark.parametrize("manager", ["systemd"], indirect=True)
def test_systemd_accepts_the_unit_with_odd_paths(manager, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/opt/Zoë's 100%/python")
    service.register(Path('/srv/a "b" $c\\d'), dry_run=False)
    [unit] = manager.files()
    assert "ConditionFileIsExecutable=/opt/Zoë's 100%%/python\n" in unit.read_text()
    assert '"/opt/Zoë\'s 100%%/python" "-I"' in unit.read_text()
    assert r'"--service" "/srv/a \x22b\x22 $$c\x5cd"' in unit.read_text()
    if ANALYZE:
        env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
        done = subprocess.run([ANALYZE, "--user", "verify", unit], env=env, capture_output=True, text=True, timeout=30)
        assert done.returncode == 0 and unit.name not in done.stderr, done.stderr


@pytest.mark.parametrize("manager", ["launchd"], indirect=True)
def test_launchd_restarts_only_a_crash(manager):
    service.register(manager.state, dry_run=False)
    agent = plistlib.loads(manager.files()[0].read_bytes())
    assert agent["ProgramArguments"] == Service.of(manager.state).command
    assert agent["RunAtLoad"] and agent["KeepAlive"] == {"Crashed": True}


def test_windows_gets_a_logon_entry_for_its_own_profile_only(tmp_path, monkeypatch):
    keys = {"Volatile Environment": {"USERPROFILE": str(tmp_path)}}

    def open_key(_, path):
        return nullcontext(keys.setdefault(path, {}))

    def read(key, name):
        if name not in key:
            raise FileNotFoundError
        return key[name], 1

    winreg = SimpleNamespace(HKEY_CURRENT_USER=0, REG_SZ=1, OpenKey=open_key, CreateKey=open_key, QueryValueEx=read)
    winreg.DeleteValue, winreg.SetValueEx = dict.pop, lambda key, name, _, kind, value: key.update({name: value})
    monkeypatch.setitem(sys.modules, "winreg", winreg)
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "executable", r"C:\Program Files\python.exe")
    run = keys.setdefault(importlib.import_module("mcp_bridge.install.service_windows").RUN_KEY, {})
    state = tmp_path / ".brain-net"

    monkeypatch.setenv("HOME", str(tmp_path / "scratch"))
    assert service.register(state, dry_run=False) is None and not run
    monkeypatch.setenv("HOME", str(tmp_path))
    assert service.register(state, dry_run=False).startswith("Registered")
    assert run == {"brain-net": rf'"C:\Program Files\python.exe" -I -m brain_net.boot --service {state}'}
    assert "already" in service.register(state, dry_run=False)
    assert service.unregister(state, dry_run=False) and not run


@pytest.fixture
def start_service(ana):
    """Runs the service's command, as a manager does."""
    started = []

    def start():
        started.append(subprocess.Popen(Service.of(ana.state).command, env=ana.env))
        return started[-1]

    ana.state.mkdir()
    yield start
    for process in started:
        process.kill()
        process.wait()


def test_the_service_is_the_node_and_a_stopped_node_stays_stopped(ana, start_service):
    process = start_service()
    eventually(lambda: launcher.recorded_process(str(ana.state))[0] == process.pid)
    assert ana.json("node", "stop")["pid"] == process.pid
    assert process.wait(10) == 0
    assert start_service().wait(10) == 0
    assert (ana.state / "stopped").exists()


@pytest.mark.slow
def test_the_service_yields_to_a_running_node(ana, start_service):
    pid = ana.json("node", "start")["pid"]
    assert start_service().wait(20) == 0
    assert ana.json("node", "start")["pid"] == pid


def test_a_service_that_waits_for_the_lock_does_not_undo_a_stop(ana, start_service):
    pid = ana.json("node", "start")["pid"]
    process = start_service()
    maps = Path(f"/proc/{process.pid}/maps")
    eventually(lambda: not maps.exists() or "apsw" in maps.read_text())  # By now it has looked for the mark once.
    launcher.mark_stopped(str(ana.state))
    os.kill(pid, signal.SIGTERM)
    assert process.wait(10) == 0
    assert (ana.state / "stopped").exists()
