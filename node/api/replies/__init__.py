"""The JSON that the node replies with. A command prints it unchanged with `--json`, so a released key never changes.

A reply that fits on a line or two is written as the object that it describes. Every time is an `instant`.
"""

from node.api.replies.common import *
from node.api.replies.handoffs import *
from node.api.replies.memory import *
from node.api.replies.notes import *
from node.api.replies.overlaps import *
from node.api.replies.projects import *
from node.api.replies.rescue import *
from node.api.replies.rules import *
from node.api.replies.status import *
from node.api.replies.teams import *
