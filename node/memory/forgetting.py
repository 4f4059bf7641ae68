"""Remove a card's text from everywhere that we control, with a private copy for a week to undo that."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from node.base import clock
from node.base.errors import BrainNetError
from node.base.names import folded
from node.git.running import git
from node.memory.cards.card_status import RELATED_MAX_CARDS, CardStatus
from node.memory.cards.checking import new_card_id
from node.memory.cards.spaces import View, scope_of
from node.memory.cards.standing import CURRENT
from node.memory.cards.store import Cards, Origin, Stored, text_key
from node.memory.exchange import CardExchange
from node.memory.files import agents_md
from node.memory.files.card_folder import CardFolders
from node.memory.writing import Writing
from node.projects.sharing import Sharing
from node.sessions.presence import Presence
from node.store.database import Database, marks
from node.teams.memberships import Teams
from node.teams.team import ME
from protocol.cards import FIRST_ENDED, FORGOTTEN, RESTORES, Card, record_id, tombstone_of
from protocol.presence import DAY_MS

UNDO_MS = 7 * DAY_MS
COPIES_LISTED_MAX = 500
NOT_SHARED_NOW = "Teammates who have this card keep it until this machine shares the project with their team again."
_IN_ANOTHER_TEAM = "SELECT space IS NOT ?2 FROM cards WHERE space GLOB 'team:*' AND id = ?1 ORDER BY 1"
NO_RIGHT = (
    "Teammates keep this card, because it was signed with a key that this machine no longer has. "
    "Ask an admin to run `brain-net forget {id}`."
)


class Forgotten(Struct, frozen=True):
    id: str
    files: list[str]  # Removed from this checkout. Git's history keeps them if they were committed.
    was_in_agents_md: bool
    revived: list[str]  # The cards that it had corrected or closed, which are current again.
    caveat: str  # Why teammates may keep it.


class Forgetting(Struct):
    _db: Database
    _cards: Cards
    _card_status: CardStatus
    _card_folders: CardFolders
    _exchange: CardExchange
    _writing: Writing
    _teams: Teams
    _sharing: Sharing
    _presence: Presence

    def forget(self, view: View, written: str, *, purge: bool, with_repeats: bool = True) -> Forgotten:
        """Forget a card. If it is already forgotten, remove whatever this checkout still has of it."""
        stored, root = self._find(view, written), view.place.checkout.root
        retired = [
            each for each in self._card_status.ended_by(view, stored) if not self._card_status.is_current(view, each)
        ]
        was_published = bool(self._db.value("SELECT 1 FROM records WHERE id = ?", record_id(stored.card.id)))
        repeats, caveats = self._repeats(view, stored) if with_repeats else [], []
        paths, was_in_agents_md = self._remove(view, stored, purge=purge), agents_md.remove_card(root, stored.card.id)
        for each in repeats:
            try:
                paths += self._remove(view, each, purge=purge)
                was_in_agents_md |= agents_md.remove_card(root, each.card.id)
            except BrainNetError as error:
                caveats.append(f"{each.card.id} has the same text, and stays. {error}")
        revived = [each for each in retired if each not in repeats and self._card_status.is_current(view, each)]
        return Forgotten(
            stored.card.id,
            [path.relative_to(root).as_posix() for path in paths],
            was_in_agents_md,
            [each.card.id for each in revived],
            " ".join([*caveats, self._caveat(view, stored, was_published=was_published)]).strip(),
        )

    def _find(self, view: View, written: str) -> Stored:
        """The former id of a card that was brought back means that card, unless a file of the former one is left."""
        if self._db.value(_IN_ANOTHER_TEAM, written.strip().lower(), view.space_for("team")):
            raise BrainNetError(
                "That card is of a team that this project is not in. Join it again, and then forget it."
            )
        stored = self._card_status.find(view, written, forgotten_too=True)
        is_left_over = any(stored.card.id in each for each in self._card_folders.problems(view.place.checkout.root))
        return stored if is_left_over else next(iter(self._card_status.standing(view, stored).restored), stored)

    def _repeats(self, view: View, stored: Stored) -> list[Stored]:
        """The cards before and after this one that only differ in other fields than the text."""
        related = self._cards.related(view, stored.card.id, RELATED_MAX_CARDS) if stored.card.text else []
        same = (each for each in related if text_key(each.card.text) == text_key(stored.card.text))
        return [each for each in same if each.space == stored.space and each.card.id != stored.card.id]

    def _remove(self, view: View, stored: Stored, *, purge: bool) -> list[Path]:
        """Return the files that were deleted."""
        card, space, root = stored.card, stored.space, view.place.checkout.root
        tombstone = card if card.kind == FORGOTTEN else self._add_tombstone(view, stored)
        if purge:
            self._drop_copy(space, card.id)
        paths = self._card_folders.remove(space, root, card.id)
        # Git then carries the tombstone to clones that no node reaches.
        written = self._card_folders.write(space, root, tombstone) if stored.scope == "project" else None
        return [path for path in paths if path != written]

    def _caveat(self, view: View, stored: Stored, *, was_published: bool) -> str:
        project = view.place.project
        if stored.scope == "project" and not self._sharing.share_of(project) and (was_published or project.chosen_team):
            return NOT_SHARED_NOW
        if self._exchange.outlives_its_tombstone(stored.space, stored.card.id):
            return NO_RIGHT.format(id=stored.card.id)
        return ""

    async def delete_left_over_files(self) -> None:
        """When a teammate forgets a card of ours, delete its untracked files. Tracked ones are only reported."""
        while True:
            for space, id, raw_root in self._db.rows(
                "SELECT DISTINCT f.space, f.id, root FROM card_files f INDEXED BY card_files_with_problems"
                " JOIN cards ON row = card WHERE problem NOT NULL AND kind = ? AND is_own",
                FORGOTTEN,
            ):
                root = Path(os.fsdecode(raw_root))
                with suppress(BrainNetError):
                    paths = map(str, self._card_folders.paths_of(space, root, id))
                    if await git(root, "--literal-pathspecs", "ls-files", "--", *paths) == b"":
                        self._card_folders.remove(space, root, id)
            await self._cards.tombstone_added.wait()

    def _add_tombstone(self, view: View, stored: Stored) -> Card:
        card, space, name = stored.card, stored.space, self._presence.own_name(view.place.project)
        self._require_right(view, stored, name)
        status = self._card_status.status(view, stored)[0]
        signed = self._cards.live(space, card.id) or stored  # A hand edit must not be published.
        tombstone = tombstone_of(signed.card, clock.now_ms())
        details = card.details | ({FIRST_ENDED: card.ended} if card.ended else {})
        copy = msgspec.json.encode(structs.replace(card, ended="" if status == CURRENT else status, details=details))
        with self._db.transaction():
            self._db.run("REPLACE INTO forgotten_cards VALUES (?, ?, ?, ?)", space, card.id, copy, clock.now_ms())
            self._exchange.add_tombstone(space, tombstone, Origin(ME, name, is_own=True))
        return tombstone

    def undo(self, view: View, written: str) -> Card:
        """Restore a forgotten card from its private copy. It gets a new id, because a tombstone is permanent."""
        self.drop_old_copies()
        id = self._card_status.find(view, written, forgotten_too=True).card.id
        copies: dict[str, bytes] = dict(self._db.rows("SELECT space, body FROM forgotten_cards WHERE id = ?", id))
        if (space := next((each for each in copies if each in view.spaces), None)) is None:
            raise BrainNetError(
                f"This machine has no copy of {written[:80]!r}. Only the one that forgot a card keeps it, for 7 days."
            )
        card = msgspec.json.decode(copies[space], type=Card)
        related = {each.card.id for each in self._cards.related(view, id, RELATED_MAX_CARDS)} - {id}
        for (body,) in self._db.rows("SELECT body FROM forgotten_cards WHERE space = ?", space):
            repeat = msgspec.json.decode(body, type=Card)
            if repeat.id in related and text_key(repeat.text) == text_key(card.text):
                self._bring_back(view, space, repeat)
        return self._bring_back(view, space, card)

    def copies(self, view: View) -> list[tuple[Card, int]]:
        """The cards that `undo` can bring back, each with when it was forgotten, the latest first."""
        rows = self._db.rows(
            f"SELECT body, at FROM forgotten_cards WHERE space IN ({marks(view.spaces)}) AND at >= ?"
            " ORDER BY at DESC LIMIT ?",
            *view.spaces, clock.now_ms() - UNDO_MS, COPIES_LISTED_MAX,
        )  # fmt: skip
        return [(msgspec.json.decode(body, type=Card), at) for body, at in rows]

    def may_forget(self, view: View, stored: Stored) -> bool:
        try:
            self._require_right(view, stored, self._presence.own_name(view.place.project))
        except BrainNetError:
            return False
        return True

    def _bring_back(self, view: View, space: str, card: Card) -> Card:
        restored = structs.replace(card, id=new_card_id(), details=card.details | {RESTORES: card.id})
        self._writing.keep(view, scope_of(space), restored)
        self._drop_copy(space, card.id)
        return restored

    def drop_old_copies(self) -> None:
        if self._db.rows("DELETE FROM forgotten_cards WHERE at < ? RETURNING 1", clock.now_ms() - UNDO_MS):
            self._db.scrub_soon()

    def _drop_copy(self, space: str, id: str) -> None:
        self._db.run("DELETE FROM forgotten_cards WHERE space = ? AND id = ?", space, id)
        self._db.scrub_soon()

    def _require_right(self, view: View, stored: Stored, name: str) -> None:
        share, live = self._sharing.share_of(view.place.project), self._cards.live(stored.space, stored.card.id)
        origin = live.origin if live else None
        # Even if the project is no longer shared, a card that a teammate has signed is still theirs.
        signer = origin.person if origin else None
        signers_teams = [t for t in self._teams if any(d.person == signer for d in t.roster.ever_admitted.values())]
        teams = [share.team] if share else signers_teams
        if all(team.device.person in team.roster.admins for team in teams):
            return
        author = origin.name if origin else stored.card.author
        if not (origin.person == ME if origin else folded(author) in ("", folded(name))):
            raise BrainNetError(
                f"Only its author, {author}, or an admin can forget {stored.card.id}. Ask them, or correct it "
                f"with `brain-net remember TEXT --supersedes {stored.card.id}`."
            )
