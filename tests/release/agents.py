"""What an agent's host does, with nothing but the two shims' input and output."""

import itertools
import json
import select
import subprocess
from contextlib import contextmanager

from tests.support.machines import PATIENCE_S, eventually
from tests.support.payloads import edit

REVISION = "2025-03-26"  # The last that has batches.


class McpSession:
    def __init__(self, process):
        self.process = process
        self._ids = itertools.count(1)

    def exchange(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)
        assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], f"no reply to {message}"
        reply = self.process.stdout.readline()
        assert reply, f"the shim ended at {message}"
        return json.loads(reply)

    def request(self, method, **params):
        return self.exchange({"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params})["result"]

    def call(self, tool, *, fails=False, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        text = "".join(block["text"] for block in result["content"])
        assert result.get("isError", False) == fails, text
        return text


@contextmanager
def mcp_session(machine, client_name="some-host"):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([machine.programs / "brain-net-mcp"], cwd=machine.repo, env=machine.env, **pipes) as process:
        try:
            session, client = McpSession(process), {"name": client_name, "version": "1"}
            session.request("initialize", protocolVersion=REVISION, capabilities={}, clientInfo=client)
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=process.stdin, flush=True)
            yield session
        finally:
            process.kill()


def hook(machine, fields, program="brain-net-hook"):
    """The hook's answer, as text."""
    return machine.run(program=program, input=json.dumps(fields)).stdout


def await_pause(machine, path, old, new, program="brain-net-hook"):
    """Attempt an edit until it is paused, and return the reason. Each attempt is by a new session."""

    def attempt():
        session = f"attempt-{next(_attempts)}"
        fields = edit(machine.repo, path, session, "PreToolUse", old_string=old, new_string=new)
        answer = json.loads(hook(machine, fields, program) or "{}").get("hookSpecificOutput", {})
        return answer.get("permissionDecision") == "deny" and answer["permissionDecisionReason"]

    return eventually(attempt)


_attempts = itertools.count()
