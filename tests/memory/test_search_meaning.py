"""Search by meaning, and what happens without its model."""

import hashlib
import json
import os

import psutil
import pytest
import trio
from msgspec.structs import replace

from bench.searching import DOWNLOAD_VARIABLES
from brain_net import download
from node.base import settings
from node.base.errors import BrainNetError
from node.memory.search import meaning, model
from node.memory.search.vectors import Vectors
from node.store.database import Database
from tests.support.machines import PATIENCE_S, need

MONEY = "Store money as integer cents"
PARAPHRASE = "how should currency amounts be represented?"
REAL_ENVIRONMENT = dict(os.environ)  # Before a fixture replaces it.


@pytest.mark.slow
def test_offline_index_says_so_and_keywords_go_on(ana):
    ana.run("remember", MONEY)
    index = ana.run("index", "--wait", "--json", check=False)
    assert (index.returncode, json.loads(index.stdout)["embedded"]) == (1, 0)
    assert "could not be downloaded" in index.stderr
    answer = ana.run("ask", "cents")
    assert MONEY in answer.stdout
    assert "brain-net index" in answer.stdout + answer.stderr
    ana.run("config", "semantic", "0")
    assert ana.json("index", "--wait") == {"cards": 1, "embedded": 0, "problem": "`semantic` is off."}


def test_offline_the_model_is_not_changed(ana):
    index = ana.run("index", "--multilingual", check=False)
    assert (index.returncode, "index --multilingual" in index.stderr) == (1, True)
    assert not settings.load(ana.state / "config.toml", {}).multilingual


def test_the_multilingual_model_is_used_once_it_has_arrived_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    sums = dict.fromkeys(model.MULTILINGUAL.sha256, hashlib.sha256(b"sound").hexdigest())
    monkeypatch.setattr(model, "MULTILINGUAL", replace(model.MULTILINGUAL, sha256=sums))

    def switch(served):
        def hub(repository, name, *, local_dir, **_):
            (local_dir / name).parent.mkdir(parents=True, exist_ok=True)
            (local_dir / name).write_bytes(served)

        monkeypatch.setattr("huggingface_hub.hf_hub_download", hub)
        download.switch_model(tmp_path, multilingual=True)

    with pytest.raises(BrainNetError, match="another checksum"):
        switch(b"damaged")
    assert not settings.load(tmp_path / "config.toml", {}).multilingual
    switch(b"sound")
    found = model.locate(settings.load(tmp_path / "config.toml", {}), tmp_path)
    assert (found.weights.read_bytes(), found.tokenizer.parent.name) == (b"sound", "model-multilingual")


async def test_a_missing_or_damaged_model_is_named_and_keywords_go_on(node, tmp_path):
    (node.machine.state / "config.toml").write_text(f"model = {json.dumps(str(tmp_path))}")
    agent = await node.agent()
    await agent.call("brain_note", text=MONEY)
    assert "has no tokenizer.json" in await agent.call("brain_ask", question="cents")
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("damaged")
    ranking = await node.services.memory.search.find("cents", set, 5, PATIENCE_S)
    assert len(ranking.hits) == 1
    assert "the model failed" in ranking.remark


def test_vectors_go_with_their_card_and_with_their_model(tmp_path):
    db = Database(tmp_path / "node.db")
    vectors, made = Vectors(db), {row: os.urandom(384) for row in range(400)}
    for row, vector in made.items():
        vectors.expect(row)
        vectors.put(row, vector)
    assert vectors.candidates(made[7], set, 5)[0] == 7
    assert all(vectors.candidates(made[7], {row}.intersection, 5) == [row] for row in range(20))
    vectors.remove(7)
    vectors.put(7, made[7])  # It was being embedded at the time.
    db.scrub_soon()
    db.scrub()
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("node.db*"))
    assert (made[7] in stored, made[8] in stored) == (False, True)
    vectors.belong_to("another model")
    assert (vectors.waiting(), vectors.candidates(made[8], set, 5)) == (399, [])
    db.close()


@pytest.mark.slow
async def test_the_model_finds_a_paraphrase_outlives_a_crash_and_ends_when_idle(node, machine, monkeypatch):
    online = {name: value for name, value in REAL_ENVIRONMENT.items() if name.startswith(DOWNLOAD_VARIABLES)}
    raj = machine("raj", env={"HF_HUB_OFFLINE": "0"} | online)
    need(raj.run("index", check=False).returncode == 0, "the model, from its hub")
    (node.machine.state / "config.toml").write_text(f"model = {json.dumps(str(raj.state / 'model'))}")
    monkeypatch.setattr(meaning, "LOOK_AGAIN_S", 0.1)
    agent, search = await node.agent(), node.services.memory.search
    for text in (MONEY, "배포하기 전에 캐시를 비운다"):
        await agent.call("brain_note", text=text)

    async def found(query):
        return [hit.row for hit in (await search.find(query, set, 5, PATIENCE_S)).hits]

    def workers():
        children = psutil.process_iter(["ppid", "cmdline"])  # A zombie has no command line.
        ours = (child for child in children if child.info["ppid"] == os.getpid())
        return [child for child in ours if meaning.worker.__name__ in (child.info["cmdline"] or ())]

    assert "still loading" in (await search.find(PARAPHRASE, set, 5, 0)).remark
    assert await found(PARAPHRASE) == await found("cents") == [1]
    assert await found("zebras gallop \ud800") == await found("오늘 날씨가 좋다") == []
    workers()[0].kill()
    with trio.fail_after(PATIENCE_S):
        while not await found(PARAPHRASE):
            await trio.sleep(0.1)
        monkeypatch.setattr(meaning, "IDLE_S", 0.1)
        while workers():
            await trio.sleep(0.1)
