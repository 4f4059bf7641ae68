"""Who was given which card, and when. It stays on this machine."""

import math
import os
from collections.abc import Iterable
from typing import NamedTuple

from node.base import clock
from node.memory.cards.spaces import View
from node.memory.cards.store import Stored, text_key
from node.sessions.agents import Agent
from node.sessions.presence import Presence
from node.store.database import Database
from protocol.cards import RESTORES, Card
from protocol.presence import DAY_MS

FADING_MS = 30 * DAY_MS  # A use this old counts for a third of one today.
KEPT_MS = 90 * DAY_MS
BRIEF = "brief"  # Being shown in a brief does not raise a card's rank, or the same rules would always lead.


class Use(NamedTuple):
    who: str
    host: str
    how: str
    at: int


class Usage:
    def __init__(self, db: Database, presence: Presence) -> None:
        self._db = db
        self._presence = presence

    def note(self, view: View, cards: Iterable[Stored], how: str) -> None:
        agent, now = view.agent, clock.now_ms()
        who = self._presence.own_name(view.place.project) + (f"/{agent.name}" if agent else "")
        with self._db.transaction() if agent else self._db.unnoticed():
            for stored in cards:
                use = Use(who, agent.host if agent else "", how, now)
                sql = "INSERT INTO card_uses VALUES (?, ?, ?, ?, ?, ?, ?)"
                self._db.run(sql, stored.space, stored.card.id, view.place.project.id, *use)
                if how != BRIEF:
                    self._raise_rank(stored, now)
                if agent:
                    self.note_believed(agent, stored.space, stored.card)

    def note_believed(self, agent: Agent, space: str | None, card: Card) -> None:
        """The agent takes this card for current."""
        sql = "REPLACE INTO cards_told VALUES (?, ?, 1, ?, ?)"
        self._db.run(sql, agent.name, card.id, space, text_key(card.text))

    def note_ended(self, agent: Agent, ids: Iterable[str]) -> None:
        """The agent knows that these cards no longer hold."""
        for id in ids:
            self._db.run("REPLACE INTO cards_told VALUES (?, ?, 0, NULL, NULL)", agent.name, id)

    def of(self, stored: Stored, limit: int) -> list[Use]:
        sql = "SELECT who, host, how, at FROM card_uses WHERE space = ? AND id = ? ORDER BY at DESC LIMIT ?"
        return [Use(*row) for row in self._db.rows(sql, stored.space, stored.card.id, limit)]

    def used_ids(self) -> set[str]:
        return set(self._db.column("SELECT DISTINCT id FROM card_uses"))

    def was_told(self, agent: Agent, stored: Stored) -> bool:
        return bool(self._db.value("SELECT 1 FROM cards_told WHERE agent = ? AND id = ?", agent.name, stored.card.id))

    def is_in_own_memory(self, agent: Agent, card: Card) -> bool:
        """Whether the card stands for a fact in the memory folder that the agent's host gives it."""
        sql = "SELECT 1 FROM host_facts WHERE card = ? AND folder = ? AND NOT is_removed"
        id = card.details.get(RESTORES, card.id)
        return bool(agent.own_memory and self._db.value(sql, id, os.fsencode(agent.own_memory)))

    def forget_told(self, agent: Agent) -> None:
        """Forget which cards an agent was given, because its context has been cleared or compacted."""
        self._db.run("DELETE FROM cards_told WHERE agent = ?", agent.name)

    def drop_old(self) -> None:
        self._db.run("DELETE FROM card_uses WHERE at < ?", clock.now_ms() - KEPT_MS)

    def _raise_rank(self, stored: Stored, now: int) -> None:
        """Heat is the logarithm of a sum in which later uses weigh more, so all cards fade alike with no upkeep."""
        heat, fresh = self._db.value("SELECT heat FROM cards WHERE row = ?", stored.row) or 0, now / FADING_MS
        heat = max(heat, fresh) + math.log1p(math.exp(-abs(heat - fresh)))
        self._db.run("UPDATE cards SET heat = ? WHERE space = ? AND id = ?", heat, stored.space, stored.card.id)
