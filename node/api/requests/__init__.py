"""What commands and the dashboard can ask of the node. Each request acts on the client's current folder."""

from node.api.requests.common import *
from node.api.requests.handoffs import *
from node.api.requests.memory import *
from node.api.requests.notes import *
from node.api.requests.overlaps import *
from node.api.requests.projects import *
from node.api.requests.rescue import *
from node.api.requests.rules import *
from node.api.requests.status import *
from node.api.requests.teams import *
