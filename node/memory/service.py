"""Build memory's services, and run their background work."""

from pathlib import Path

import trio

from node.base.settings import LiveSettings
from node.base.supervision import supervise
from node.memory.backups.restore_points import RestorePoints
from node.memory.backups.restoring import Restoring
from node.memory.cards.card_status import CardStatus
from node.memory.cards.spaces import session_space
from node.memory.cards.store import Cards
from node.memory.exchange import CardExchange
from node.memory.files.card_folder import CardFolders
from node.memory.files.own_files import OwnFiles
from node.memory.forgetting import Forgetting
from node.memory.recall.answering import Recall
from node.memory.recall.briefing import Briefing
from node.memory.recall.listing import Listing
from node.memory.recall.updates import Updates
from node.memory.recall.usage import Usage
from node.memory.recall.views import Views
from node.memory.search.service import Search
from node.memory.writing import Writing
from node.projects.sharing import Sharing
from node.sessions.agents import Agent
from node.sessions.presence import Presence
from node.store.database import Database
from node.teams.memberships import Teams


class Memory:
    def __init__(
        self, db: Database, settings: LiveSettings, folder: Path, teams: Teams, sharing: Sharing, presence: Presence
    ) -> None:
        self.search = search = Search(db, settings, folder)
        self.cards = cards = Cards(db, search)
        self.card_folders = folders = CardFolders(db, cards)
        self.views = Views(db, sharing, folders)
        self.card_status = status = CardStatus(cards)
        self.exchange = exchange = CardExchange(db, cards, folders, teams, sharing)
        self.usage = Usage(db, presence)
        self.own_files = OwnFiles(db, cards, folders)
        self.writing = Writing(db, cards, status, self.own_files, exchange, presence, self.usage)
        self.forgetting = Forgetting(db, cards, status, folders, exchange, self.writing, teams, sharing, presence)
        self.restore_points = RestorePoints(db, cards, sharing, folder)
        self.restoring = Restoring(db, self.restore_points, cards, self.writing, self.forgetting)
        self.recall = Recall(cards, status, search, folders)
        self.listing = Listing(cards, status)
        self.updates = Updates(db, cards, status)
        self.briefing = Briefing(cards, status, self.recall)
        cards.drop("space GLOB 'session:*' AND substr(space, 9) NOT IN (SELECT name FROM agents WHERE ended IS NULL)")

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            services = self.card_folders, self.exchange, self.search, self.restore_points
            for task in (self.forgetting.delete_left_over_files, *(each.run for each in services)):
                nursery.start_soon(supervise, task)

    def tidy(self) -> None:
        self.forgetting.drop_old_copies()
        self.usage.drop_old()

    def drop_session_cards(self, agent: Agent) -> None:
        self.cards.drop("space = ?", session_space(agent))
