"""Noticing that a card reverses another, when it is saved and in `garden`."""

import random
from unittest.mock import AsyncMock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from node.memory.cards import contradictions
from node.memory.cards.reversal.judging import reverses
from node.memory.cards.reversal.statements import statement_of
from node.memory.cards.store import Origin
from node.memory.garden import by_meaning, by_words, current, survey
from node.memory.search.vectors import Vectors
from node.memory.writing import NewCard
from node.teams.team import ME
from protocol.cards import FORGOTTEN, RESTORES, Card

REDIS, POSTGRES = "Keep sessions in Redis", "Now Postgres; we dropped Redis"


def seems_to_reverse(later, earlier):
    return reverses(statement_of(later), statement_of(earlier))


@pytest.mark.parametrize(
    ("earlier", "reversal", "alike"),
    [
        (REDIS, POSTGRES, "We dropped Memcached; Redis stays"),
        (REDIS, "CORRECTION: Keep sessions in Postgres", "Keep counters in Postgres, not Redis"),
        ("Always lint before pushing", "Don't lint before pushing", "Don't push without linting"),
        ("Never use floats for currency", "Floats are fine for currency", "Do not use floats for currency"),
        ("Use tabs, not spaces", "Use spaces, not tabs", "Never use spaces"),
        ("Cache pages for 10 minutes", "Cache pages for 60s", "Cache pages for 600 seconds"),
        ("Access tokens last 15 minutes", "Access tokens last an hour", "Refresh tokens last 30 days"),
        ("Enable caching in staging", "Disable caching in staging", "Disable caching in production"),
        ("Errors are tracked in Sentry", "Errors are tracked in Rollbar", "Uptime is tracked in Pingdom"),
        ("Prefer mocks over fakes in tests", "Prefer fakes over mocks in tests", "Avoid fakes in tests"),
        ("Partition orders by month", "Partition orders by tenant", "Index orders by tenant"),
        ("Jobs run on Celery", "We moved from Celery to Huey", "Jobs run on Celery, because we dropped Huey"),
        ("Reruns are safe", "Reruns are unsafe", "Keep reruns short to avoid locks"),
        ("Deploys are manual", "Deploys are automatic", "Should deploys be automatic?"),
    ],
)
def test_a_reversal_is_told_from_a_card_that_is_only_alike(earlier, reversal, alike):
    assert (seems_to_reverse(reversal, earlier), seems_to_reverse(alike, earlier)) == (True, False)


PIECES = (
    "not never without instead of moved from to dropped with for Redis Postgres in 3 ² 1e9 days % ; , . : ? 备据 ( )"
)


@pytest.mark.slow
@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split()) | st.text(max_size=4), max_size=12).map(" ".join))
def test_any_text_can_be_judged_and_none_reverses_itself(text):
    seems_to_reverse(text, REDIS)
    seems_to_reverse(REDIS, text)
    assert not seems_to_reverse(text, text)


class Notebook:
    def __init__(self, node, view):
        self.db, self.memory, self.view = node.services.db, node.services.memory, view

    async def save(self, text, **fields):
        return (await self.memory.writing.remember(self.view, NewCard(text=text, **fields))).card.id

    def reversed_by(self, text, kind="decision", **fields):
        memory = self.memory
        card = structs.replace(memory.writing.new_card(self.view, kind, text), **fields)
        return [each.card.id for each in contradictions.reversed_by(memory.cards, memory.card_status, self.view, card)]

    async def garden(self):
        return await survey.survey(self.db, self.memory, self.view)

    def give_vectors(self, monkeypatch, seeds):
        """Cards with the same seed mean the same."""
        monkeypatch.setattr(self.memory.search.meaning, "model", lambda: None)
        for id, seed in seeds.items():
            Vectors(self.db).put(self.memory.card_status.find(self.view, id).row, random.Random(seed).randbytes(384))


@pytest.fixture
async def notebook(node):
    services = node.services
    return Notebook(node, await services.memory.views.open(await services.projects.locate(node.machine.repo), None, 5))


def ids(groups):
    return [[each.card.id for each in group] for group in groups]


async def test_only_current_statements_that_the_card_does_not_already_supersede_are_named(notebook):
    redis = await notebook.save(REDIS)
    await notebook.save("Sessions in Redis", kind="question")
    assert notebook.reversed_by(POSTGRES) == [redis]
    assert notebook.reversed_by(POSTGRES, "question") == []
    assert notebook.reversed_by(POSTGRES, supersedes=(redis,)) == []
    await notebook.save("Sessions are signed cookies", supersedes=(redis,))
    assert notebook.reversed_by(POSTGRES) == []


async def test_a_save_names_what_it_reverses_without_waiting_for_the_model(notebook, monkeypatch):
    redis, asked = await notebook.save(REDIS), AsyncMock(return_value=None)
    monkeypatch.setattr(notebook.memory.search.meaning, "vector", asked)
    saved = await notebook.memory.writing.remember(notebook.view, NewCard(text=POSTGRES))
    assert ([each.card.id for each in saved.reversed], asked.call_count) == ([redis], 0)


async def test_the_garden_lists_a_contradiction_and_does_not_offer_it_as_a_duplicate(notebook):
    on, again, off = [
        await notebook.save(f"{verb} response caching for the catalog API")
        for verb in ("Enable", "Always enable", "Disable")
    ]
    found = await notebook.garden()
    assert (sorted(ids(found.contradictions)), ids(found.duplicates)) == (
        sorted([[on, off], [again, off]]),
        [[on, again]],
    )
    assert (found.current, found.remarks) == (3, [])


async def test_beyond_the_newest_cards_the_most_alike_are_still_judged_and_the_limit_is_told(notebook, monkeypatch):
    monkeypatch.setattr(survey, "CLOSE_READING_MAX", 3)
    pair = [await notebook.save(text) for text in (REDIS, "Keep sessions in Postgres")]
    await notebook.save("Pin the compiler")
    found = await notebook.garden()
    assert (ids(found.contradictions), len(found.remarks)) == ([pair], 1)


async def test_the_garden_finds_duplicates_by_meaning_and_goes_on_if_that_fails(notebook, monkeypatch):
    texts = (
        "Store money as integer cents",
        "Amounts are whole minor units",
        "Pin the compiler",
        "备份数据",
        "清空缓存",
    )
    saved = [await notebook.save(text) for text in texts]
    notebook.give_vectors(monkeypatch, dict(zip(saved, (1, 1, 2, 3, 3), strict=True)))
    assert ids((await notebook.garden()).duplicates) == [saved[:2]]
    monkeypatch.setattr(by_meaning, "WORKER_MAX_S", 0)
    found = await notebook.garden()
    assert (found.duplicates, len(found.remarks)) == ([], 1)


async def test_the_gardens_short_cuts_agree_with_each_cards_standing(notebook):
    rng, memory, view = random.Random(1), notebook.memory, notebook.view

    def some(ids, share):
        return tuple(id for id in ids if rng.random() < share)

    with notebook.db.transaction():
        for family in range(120):
            names = [f"card-{family}-{number}" for number in range(4)]
            for number, id in enumerate(names):
                card = Card(
                    id,
                    FORGOTTEN if rng.random() < 0.05 else "decision",
                    f"Text of {id}",
                    number,
                    supersedes=some(names[number - 1 : number], 0.7) or some(names, 0.05),
                    closes=some(names, 0.02),
                    details={RESTORES: rng.choice(names)} if rng.random() < 0.08 else {},
                )
                space = view.space_for("personal" if rng.random() < 0.05 else "project")
                memory.cards.add_live(space, card, Origin(ME, "ana", is_own=True))
    known = [memory.card_status.know(view, each) for each in memory.cards.select(view, "kind = 'decision'")]
    standing = [each for each in known if each.status == "current"]
    found = await current.read_current(memory, view)
    assert {each.row for each in found.undisputed} == {each.stored.row for each in standing if not each.rivals}
    assert found.count == len(standing) > len(found.undisputed)


async def test_the_garden_compares_a_card_with_few_others_however_many_there_are(monkeypatch):
    rng, compared, resemblance = random.Random(1), [], by_words.resemblance
    monkeypatch.setattr(by_words, "resemblance", lambda *pair: compared.append(1) or resemblance(*pair))
    texts = [" ".join(map(str, rng.sample(range(2000), 12))) for _ in range(3000)]
    words = await by_words.ranked_words([*texts, f"{texts[7]} extra"])
    for first_closely_read in (0, len(words)):
        compared.clear()
        alike = await by_words.alike_in_words(words, first_closely_read)
        assert [(place, other) for place, each in enumerate(alike) for share, other in each if share >= 0.5] == [
            (3000, 7)
        ]
        assert len(compared) <= len(words) * 46


@pytest.mark.slow
def test_the_command_shows_the_pair_and_retires_neither(ana):
    pair = [ana.json("remember", text)["id"] for text in (REDIS, POSTGRES)]
    found = ana.json("garden")
    assert [(group["size"], [card["id"] for card in group["cards"]]) for group in found["contradictions"]] == [
        (2, pair)
    ]
    assert (found["totals"]["contradictions"], found["cards"]) == (1, 2)
    assert "Likely contradictions (1)" in ana.run("garden").stdout
