"""Source code, commands and other tools' memory, as a repository or an agent brings them."""

import tempfile
from contextlib import suppress
from pathlib import Path

import trio

from node.base.errors import BrainNetError
from node.base.masking import mask_secrets
from node.git_guard.invocations import find_invocations
from node.memory.cards.checking import checked
from node.memory.importers import history, sources
from node.memory.importers.collected import Collected
from node.syntax.blocks import blocks_at, spans
from node.syntax.languages.catalogue import LANGUAGES
from node.syntax.powershell import as_posix_script

# The first byte of an input chooses among these.
SOURCE_ENDINGS = (".py", ".ts", ".tsx", ".js", ".go", ".rs", ".java")
IMPORTED_NAMES = ("a.json", "a.jsonl", "MEMORY.md", "docs/adr/0001-a.md", "docs/adr/0002-b.rst", ".cursor/rules/a.mdc")

SOURCE_SEEDS = [
    b"\0from .a import b as c, d\nclass E(c):\n  @x\n  def f(self, g: H, *i, j=1):\n    g.k(*i, l=[m for m in d])\n",
    b"\1import a, {b as c} from './d'\nexport class E<T> extends c {f(g?: H) { new a(g).j } }\nexport * from 'k'",
    b"\2export default function f({a, b = 1}: P) { return <C d={a} {...b}/> }",
    b"\3const {a} = require('./b'); module.exports = {f: (c, [d]) => a(c)}; exports.e = function () {}",
    b'\4package p\nimport q "r/s"\ntype T struct{ q.U }\nfunc (t *T) f(a, b int, c ...V) (w, e) { x := q.Y{}; x.z(a) }',
    b"\5use crate::a::{b, c as d, *};\nmod e;\nimpl<T> G for H<T> { fn f(&self, i: J) { let k = d::new(i); k.l() } }",
    b"\6package a.b; import static c.D.*; class E extends F { void f(G h, int... i) { new J(h).k(i); } enum L { M } }",
]
IMPORT_SEEDS = [
    b'\0{"cards": [{"text": "a", "id": 1, "tags": ["b"], "date": "2026-03-14", "closes": [2]}, {"text": "\\u00e9"}]}',
    b'\1{"id": "bd-1", "title": "a", "status": "closed", "issue_type": "bug", "priority": 1, "dependencies": []}\n',
    b"\2# Memory\n\n## Staging\n- The port is 5433\n  - Since May\n- [Tabs](tabs.md) - use them\n<!-- a -->\n",
    b"\3---\nstatus: accepted\n---\n# 1. A\n\n| Date | 2019-05-13, later |\n## Status\nSuperseded by [2](0002-b.md)\n",
    b"\4B\n=\n\n:Status: Proposed\n:Date: 2020-01-02\n\nDecision\n--------\nUse :doc:`0001-a`.\n",
    b"\5---\ndescription: a\nglobs: *.ts, src/**\nalwaysApply: false\n---\n- Use tabs\n",
]
POWERSHELL_SEEDS = [b"$a = 'b''c'; if ($a) { & \"git.exe\" reset `\n --hard } <# d #> | % { git add @'\ne\n'@ } # f"]
MASKING_SEEDS = [
    b'curl -u me:Vq7mTz2LpX9w https://a:b@c.test; The password is "a b"; Pwd=x1y2z3w4;\npassword: |\n  Hs4Kd8Rb1Nc6\n',
    "Пароль от базы: Vq7mTz2LpX9w. Cookie: session=Hs4Kd8Rb1Nc6Jf3Gy5Ue; sk-sp-Hs4Kd8Rb1Nc6Jf3Gy5Ue.a".encode(),
]


def source_files(data):
    """Whatever is typed so far has an outline, and the blocks that are found in it lie inside it."""
    ending, source = _choice(SOURCE_ENDINGS, data)
    text = source.decode(errors="replace")
    lines = text.count("\n") + 1
    LANGUAGES[ending].read(source, [(1, lines)])
    assert all(0 <= each.first < each.end <= lines for each in blocks_at(f"a{ending}", text, lines // 2))
    spans(f"a{ending}", text, "f")


def imports(data):
    """A file is refused with a message, or gives cards that can be stored."""
    name, content = _choice(IMPORTED_NAMES, data)
    with tempfile.TemporaryDirectory() as root, suppress(BrainNetError):
        (path := Path(root, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        trio.run(trio.to_thread.run_sync, _read_import, path, Collected(Path(root)))


def _read_import(path, collected):
    sources.read_all(path, frozenset({"app"}), collected)
    for each in history.prepare(collected, "example.test/app"):
        assert checked(each.item.card)[0].text or each.item.is_ours


def powershell_commands(data):
    """It hides no command before it."""
    script = as_posix_script(f"git stash\n{data.decode(errors='replace')}")
    assert str(find_invocations(script, "/r", "/h")[0]) == "git stash"


def masking(data):
    """A text changes only if a secret is counted, and a plain secret before it is always found."""
    masked, count = mask_secrets(text := data.decode(errors="replace"))
    assert count or masked == text
    assert "Zq8nUa3MrY0x" not in mask_secrets(f"DB_PASSWORD=Zq8nUa3MrY0x\n{text}")[0] or "Zq8nUa3MrY0x" in text


def _choice(choices, data):
    return choices[data[0] % len(choices) if data else 0], data[1:]
