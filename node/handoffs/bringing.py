"""A handoff's work on its way: packed once a person has agreed to it, and made a branch for whoever takes it."""

from pathlib import Path

from msgspec.structs import replace

from node.base.errors import BrainNetError
from node.footprints.tracker import SCRATCH_FOLDER
from node.handoffs.attachments import Attachments, Work
from node.handoffs.cards import Handoff
from node.handoffs.packing import Packed, pack_work
from node.handoffs.unpacking import DAMAGED, make_branch
from node.handoffs.whereabouts import Site, current_site, site_of_branch
from node.memory.cards.spaces import View
from protocol.errors import PeerViolation

_FILE_ONLY = "This handoff came only as a card file, which never holds work."
_NO_BRANCH = {
    "arriving": "Its work has not arrived yet. Take it again once its author, or a teammate who has it, is online.",
    "not_sealed": "Its work is not sealed to this device yet. Take it again once its author's machine has been online.",
    "card_file": f"{_FILE_ONLY} Share the project in its author's team and take it again, or ask them to push.",
    "gone": "Its work has expired. Ask its author to attach it again, or to push it.",
}


class Bringing:
    def __init__(self, attachments: Attachments, folder: Path) -> None:
        self.attachments = attachments
        self._scratch = folder / SCRATCH_FOLDER

    async def preview(self, view: View, site: Site) -> Packed:
        self.attachments.require_share(view.place.project)
        return await pack_work(site, self._scratch)

    async def agreed(self, view: View, site: Site, seen: str) -> Packed:
        """Pack the work, which must be what the person was shown."""
        if (packed := await self.preview(view, site)).fingerprint != seen:
            raise BrainNetError("The work has changed since its preview, so nothing was sent. Run the command again.")
        return packed

    async def send(self, view: View, handoff: Handoff, packed: Packed) -> None:
        await self.attachments.publish(view.place.project, handoff.id, packed.contents, packed.pack)

    async def site_to_attach(self, view: View, handoff: Handoff) -> Site:
        """Where a handoff's work is: its branch or, if that was renamed or deleted, the caller's checkout."""
        if not handoff.is_open:
            raise BrainNetError(f"The handoff {handoff.id} is finished or replaced. Write a new one --with-work.")
        if not handoff.is_own_persons:
            raise BrainNetError(f"Only its author can attach work to {handoff.id}. Write one of your own --with-work.")
        checkout = view.place.checkout
        return await site_of_branch(checkout, handoff.stored.card.branch) or current_site(checkout)

    async def receive(self, view: View, handoff: Handoff) -> tuple[Handoff, list[str]]:
        """Make the taker's branch, and say how to reach it or why there is none. The take stands either way."""
        if (work := handoff.work) is None:
            is_file = handoff.parts.where and self.attachments.is_only_a_file(view.place.project, handoff.stored.card)
            return handoff, [f"{_FILE_ONLY} Ask its author to push the work."] if is_file else []
        try:
            branch = await self._branch_with(view, handoff.id, work)
        except BrainNetError as error:
            return replace(handoff, work=replace(work, problem=str(error))), [str(error)]
        # Without that option, git would overwrite an ignored file of the taker's that the branch has too.
        remark = f"Its work is on the branch {branch}. To go there: `git switch --no-overwrite-ignore {branch}`."
        if work.contents and work.contents.has_uncommitted:
            remark += " What was uncommitted is one commit, on top of the others."
        return replace(handoff, work=replace(work, branch=branch)), [f"{remark} Nothing of yours was changed."]

    async def _branch_with(self, view: View, id: str, work: Work) -> str:
        if work.state != "ready" or not (work.held and work.contents):
            raise BrainNetError(_NO_BRANCH[work.state])
        try:
            pack = await self.attachments.pack_of(work.held)
        except PeerViolation:
            raise BrainNetError(DAMAGED) from None
        return await make_branch(view.place.checkout, id, work.contents, pack, self._scratch)
