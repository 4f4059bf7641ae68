"""`demo`: scratch machines play the main story, and leave nothing behind."""

import re
import subprocess
import time
from dataclasses import asdict
from typing import Any

import click

from brain_net.browser import open_page
from brain_net.demo.machines import FILES, Machine, scratch_machines, share_origin
from brain_net.demo.stories import STORIES, Scene
from brain_net.terminal import JsonCommand, report, say
from mcp_bridge.render.wording import CAUTION
from node.base.errors import BrainNetError

GONE = "The nodes have stopped and their folder is gone."
DASHBOARD = "This is ana's dashboard. Ctrl+C ends the demo, and removes all that it made."


@click.command(cls=JsonCommand)
@click.option("--ui", is_flag=True, help="Then leave the team at work, and serve its dashboard until Ctrl+C.")
@click.option("--no-browser", is_flag=True, help="With --ui, only print the page's address.")
def demo(ui: bool, no_browser: bool, as_json: bool) -> None:
    """Watch two agents pass notes and avoid a merge conflict.

    It runs real nodes in a temporary folder, on loopback only. Your own node and settings are not touched.
    """
    if no_browser and not ui:
        raise click.UsageError("--no-browser goes with --ui.")
    began = time.monotonic()
    if not as_json:
        say("ana and raj each have a clone of one project, a node and a scripted agent.")
    if ui:
        from brain_net.demo.working_day import SHOP_FILES, set_to_work  # Slow to import.

        with scratch_machines("ana", "raj", "mei", files=FILES | SHOP_FILES) as (ana, raj, mei):
            share_origin(ana, raj, mei)
            scenes = _play(ana, raj, as_json)
            if not as_json:
                say("\nmei joins, and all three set to work, with some weeks of memory behind them.", bold=True)
            set_to_work(ana, raj, mei)
            page, url = _serve_page(ana)
            report(_answer(scenes, began) | {"url": url}, as_json, lambda _: say(f"\n{DASHBOARD}\n{url}"))
            if not no_browser:  # From this process, because a scratch machine lacks the desktop's variables.
                open_page(ana.state, url)
            page.wait()
        raise BrainNetError(f"The dashboard ended by itself. {GONE} Run the demo again.")
    with scratch_machines("ana", "raj") as (ana, raj):
        share_origin(ana, raj)
        scenes = _play(ana, raj, as_json)
    report(_answer(scenes, began), as_json, lambda answer: say(f"\nDone in {answer['seconds']} s. {GONE}"))


def _play(ana: Machine, raj: Machine, as_json: bool) -> list[Scene]:
    scenes: list[Scene] = []
    for story in STORIES:
        for scene in story(ana, raj):
            scenes.append(scene)
            if not as_json:
                _show(len(scenes), scene)
    return scenes


def _answer(scenes: list[Scene], began: float) -> dict[str, Any]:
    return {"scenes": [asdict(scene) for scene in scenes], "seconds": round(time.monotonic() - began, 1)}


def _serve_page(machine: Machine) -> tuple[subprocess.Popen[bytes], str]:
    page = machine.spawn("brain-net", "ui", "--no-browser", errors=subprocess.STDOUT)
    assert page.stdout
    line = b""
    for line in page.stdout:
        if address := re.search(rb"http://\S+", line):
            return page, address[0].decode()
    raise BrainNetError(f"The dashboard did not start. {line.decode(errors='replace').strip()}")


def _show(number: int, scene: Scene) -> None:
    say(f"\n{number}. {scene.story}", bold=True)
    if scene.call:
        say(f"   {scene.person}> {scene.call}")
        for line in scene.saw.removesuffix(CAUTION).rstrip().splitlines():  # The caution is for a model, and repeats.
            say(f"   | {line}".rstrip())
