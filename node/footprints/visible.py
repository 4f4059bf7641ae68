"""Choose which branches count as others' work for one checkout, so that no work is seen twice. Pure."""

from collections import defaultdict
from collections.abc import Sequence

from node.footprints.exchange import OtherWork
from node.footprints.lineage import Lineage
from node.git.checkouts import Checkout
from protocol.footprints import Footprint


def others_work(
    checkout: Checkout, own: Footprint, lineage: Lineage, everything: Sequence[OtherWork]
) -> list[OtherWork]:
    """Leave out the checkout's own branch, its ancestors, and each branch that another piece of work stands for."""
    kept = [each for each in everything if not each.is_branch]
    own_commits = set(own.commits)
    heads, by_name = set[bytes](), defaultdict[str, list[Footprint]](list)

    def note(work: OtherWork) -> None:
        """Work on a machine that is offline pauses nobody, so it cannot stand for a branch that would."""
        if work.is_online:
            heads.update(work.footprint.commits[:1])
            by_name[work.footprint.branch].append(work.footprint)

    for work in kept:
        note(work)
    for work in sorted((each for each in everything if each.is_branch and each.footprint.commits), key=preference):
        tip, name = work.footprint.commits[0], work.footprint.branch
        is_here = work.clone is not None and work.clone.repository == checkout.repository
        is_own = tip in own_commits or (is_here and _is_earlier_state(work, own, lineage))
        if not (is_own or tip in heads or any(tip in footprint.commits for footprint in by_name[name])):
            kept.append(work)
            note(work)
    return kept


def _is_earlier_state(work: OtherWork, own: Footprint, lineage: Lineage) -> bool:
    """Whether a branch of our clone is our own pushed copy, or builds on commits that we have since rewritten.

    Commits that somebody else has pushed to our branch are their work.
    """
    name, commits = work.footprint.branch, work.footprint.commits
    if work.remote:
        is_ours = commits[0].hex() in lineage.former_tips or not lineage.former_tips
        return is_ours and name in (own.branch, lineage.upstream)
    is_topic = own.branch != own.base_branch
    return name == own.branch or (is_topic and any(commit.hex() in lineage.rewritten for commit in commits))


def preference(work: OtherWork) -> tuple[bool, bool, bool]:
    """Sort the views of one piece of work so that the one which best names its owner and agent comes first."""
    return not work.is_online, work.is_branch, bool(work.remote)
