"""`install`: wire the agent hosts, start the node, and prove that they reach it.

A step that fails is reported at the end, and the steps that do not need it still run.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from brain_net.commands.job_names import job_name
from brain_net.commands.team import person_option
from brain_net.commands.team_words import show_membership
from brain_net.download import fetch_model
from brain_net.terminal import JsonCommand, ask, remark, report, say
from mcp_bridge.config_files.entries import SERVER_NAME, our_setup
from mcp_bridge.hosts.catalogue import HOSTS
from mcp_bridge.install import probe, service, upgrade
from mcp_bridge.install.wiring import Wiring, chosen_hosts, ignored_files, prove, wire
from node.api import requests
from node.base import settings
from node.base.errors import BrainNetError
from node.base.masking import mask_secrets
from node.base.text import count
from node.local.client import state_folder

Json = dict[str, Any]


@click.command(cls=JsonCommand)
@click.option("--join", "token", metavar="TOKEN", help="Join a team, and share this project with it.")
@person_option
@click.option(
    "--host", "names", type=click.Choice(list(HOSTS)), multiple=True, help="Wire only this host, found or not."
)
@click.option("--no-service", is_flag=True, help="Leave the node to be started on demand.")
@click.option("--no-semantic", is_flag=True, help="Set `semantic` to off, and download no model.")
@click.option("--dry-run", is_flag=True, help="Show what would change; write and start nothing.")
def install(
    token: str | None,
    person: str | None,
    names: tuple[str, ...],
    no_service: bool,
    no_semantic: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Wire this machine's agent hosts, and start the node. Safe to run again."""
    state = Path(state_folder())
    setup = our_setup(state)
    wanted = {"person": person, "semantic": "off" if no_semantic else None}
    values = {key: settings.read_value(key, text) for key, text in wanted.items() if text is not None}
    problems: list[str] = []
    answer: Json = {
        "dry_run": dry_run,
        "entry": asdict(setup.entry),
        "settings": {},
        "node": None,
        "service": None,
        "model": None,
        "joined": None,
        "teams": None,
    }

    wirings = [wire(host, setup, state, dry_run=dry_run) for host in chosen_hosts(names)]
    with noting(problems):
        answer["settings"] = _write_settings(state / "config.toml", values, dry_run=dry_run)
    if not dry_run:
        with noting(problems):
            answer["node"] = {"restarted": upgrade.take_over(state), "pid": ask(requests.Ping())["pid"]}
    if answer["node"]:
        prove(wirings)
        if not wirings:
            with noting(problems):
                probe.list_tools(setup.entry)
        with noting(problems):
            if token is not None:
                answer["joined"] = ask(requests.JoinTeam(token, person, job=job_name(os.environ)))
            answer["teams"] = [team["name"] for team in ask(requests.ListTeams())]

    if not no_service and (dry_run or answer["node"]):
        with noting(problems):
            answer["service"] = service.register(state, dry_run=dry_run)

    if answer["node"]:
        answer["model"] = _provide_model(state)

    problems[:0] = (problem for wiring in wirings for problem in wiring.problems)
    hosts = [describe_wiring(wiring) | {"tools": wiring.tools, "hooks": wiring.has_hooks} for wiring in wirings]
    answer |= {"hosts": hosts, "problems": problems}
    report(answer, as_json, lambda _: _show_plan(answer, joins=token is not None) if dry_run else _show(answer))
    for wiring in wirings:
        for caution in [] if wiring.problems else ignored_files(wiring.host):
            remark(f"Warning: {caution}")
    finish(problems)


def finish(problems: list[str]) -> None:
    for problem in problems:
        remark(f"Error: {problem}")
    if problems:
        raise SystemExit(1)


@contextmanager
def noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except BrainNetError as error:
        problems.append(str(error))
    except OSError as error:
        problems.append(f"{error}. Make the state folder writable, or name another in BRAIN_NET_HOME.")


def _provide_model(state: Path) -> str:
    """Download the search model, and report on it. A failure is no error, since keyword search still works."""
    try:
        fetch_model(state)
        problem = ask(requests.IndexCards())["problem"]
    except BrainNetError as error:
        return str(error)
    return f"Keyword search only: {problem}" if problem else "Search by meaning is ready."


def _write_settings(path: Path, values: Json, *, dry_run: bool) -> Json:
    """Write settings to `config.toml`, and return those that it did not have yet."""
    changed = {key: value for key, value in values.items() if settings.read_table(path).get(key) != value}
    if not dry_run:
        for key, value in changed.items():
            settings.write_value(path, key, str(value))
    return changed


def describe_wiring(wiring: Wiring) -> Json:
    changes = [
        {
            "path": str(change.path),
            "backup": change.backup and str(change.backup),
            "deleted": change.is_deleted,
            "diff": mask_secrets(change.diff())[0],  # Lines beside ours may hold the keys of other servers.
        }
        for change in wiring.changes
    ]
    return {"name": wiring.host.name, "ok": not wiring.problems, "changes": changes}


def _show_plan(answer: Json, *, joins: bool) -> None:
    for host in answer["hosts"]:
        outcome = "would be wired" if host["changes"] else "already wired"
        say(f"{HOSTS[host['name']].title}: {outcome if host['ok'] else 'cannot be wired'}.", bold=True)
        for change in host["changes"]:
            say(change["diff"])
    if not answer["hosts"]:
        _show_no_host(answer)
    for key, value in answer["settings"].items():
        say(f"Would set {key} = {json.dumps(value, ensure_ascii=False)}.")
    if answer["service"]:
        say(answer["service"])
    say(f"Would start the node{' and join the team' if joins else ''}. Nothing was changed.")


def _show(answer: Json) -> None:
    for host in answer["hosts"]:
        _show_host(host)
    if not answer["hosts"]:
        _show_no_host(answer)
    for key, value in answer["settings"].items():
        say(f"Set {key} = {json.dumps(value, ensure_ascii=False)}.")
    if node := answer["node"]:
        say(f"The node {'was restarted on the new code' if node['restarted'] else 'runs'}, with pid {node['pid']}.")
    if answer["service"]:
        say(answer["service"])
    if answer["model"]:
        say(answer["model"])
    if answer["joined"]:
        show_membership("Joined", answer["joined"])
    if answer["teams"] is not None and not (answer["joined"] and answer["joined"]["guest"]):
        say("\nTo invite a teammate, run this inside your clone:")
        if not answer["teams"]:
            say("  brain-net team create NAME")
        say("  brain-net team invite")


def _show_host(host: Json) -> None:
    outcome = ("wired" if host["changes"] else "already wired") if host["ok"] else "failed"
    proof = f"; its entry answers with {count(len(host['tools']), 'tool')}" if host["tools"] else ""
    proof += ", and its hooks reach the node" if host["hooks"] else ""
    say(f"{HOSTS[host['name']].title}: {outcome}{proof}.", bold=True)
    for change in host["changes"]:
        say(f"  Wrote {change['path']}" + (f" (backup: {change['backup']})" if change["backup"] else ""))
    if host["changes"] and host["ok"]:
        if HOSTS[host["name"]].pre_approves:
            say("  brain-net's own tools are pre-approved, and no others.")
        say(f"  {HOSTS[host['name']].next_step}")


def _show_no_host(answer: Json) -> None:
    say(f"No agent host was found. Name one with --host ({', '.join(HOSTS)}), or give any MCP client this server:")
    say(f"  {json.dumps({SERVER_NAME: answer['entry']}, ensure_ascii=False)}")
