"""Have a real store take the mail of `v1/relay.db.gz`, and write down its keys, as hexadecimal text.

    .venv/bin/python -m tests.formats.make_store tests/formats/0.2.0/store.json

A store's own file would not do, because Valkey and Redis do not read each other's.
"""

import gzip
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import trio

from relay.limits import Limits
from relay.shared.copying import copy_mail
from relay.shared.dataset import HASHES, INDEXES, PREFIX
from relay.store_address import read_store_address
from tests.relay.stores import running_store


async def dump(store, folder):
    (folder / "relay.db").write_bytes(gzip.decompress((Path(__file__).parent / "v1/relay.db.gz").read_bytes()))
    await copy_mail(folder, read_store_address(store.url), Limits(), to_store=True)
    hashes = {PREFIX + name: await store.ask("HGETALL", PREFIX + name) for name in HASHES}
    indexes = {PREFIX + name: await store.ask("ZRANGE", PREFIX + name, 0, -1) for name in INDEXES}
    return {
        "hashes": {
            key: {field.hex(): value.hex() for field, value in fields.items()} for key, fields in hashes.items()
        },
        "indexes": {key: [member.hex() for member in members] for key, members in indexes.items()},
    }


if __name__ == "__main__":
    with TemporaryDirectory() as name, running_store(Path(name, "store")) as store:
        Path(sys.argv[1]).write_text(f"{json.dumps(trio.run(dump, store, Path(name)), indent=1)}\n")
