"""Join a key's small blocks, so that reading it costs a few files however its seeds arrived.

The joined block is written before its parts are deleted, and a part is deleted only for a block that covers
more seeds. So any number of processes may merge at once, or be killed, and no seed is lost.
"""

from contextlib import suppress

from phasescope.simulation.storage import blocks
from phasescope.simulation.storage.blocks import Block
from phasescope.simulation.storage.folder import Folder
from phasescope.simulation.task import Record

MOST_SMALL = 6
"""The number of neighbouring small blocks at which they are merged."""
_SMALL_BYTES = 250_000  # larger blocks are left alone, which bounds the work of one merge
_SMALL_SEEDS = 2000
_HELD_BYTES = 16 * 10**6


def merge(folder: Folder, digest: str) -> None:
    """Merge each long run of neighbouring small blocks. If that fails, the blocks stay as they are."""
    with suppress(OSError):  # the disk is full, or another process was quicker
        found = sorted(folder.blocks(digest), key=lambda block: block.seeds[0])
        run: list[Block] = []
        end = held = 0
        for block in found if len(found) >= MOST_SMALL else ():
            if len(block.seeds) >= _SMALL_SEEDS or (length := folder.length(block)) >= _SMALL_BYTES:
                continue
            if block.seeds[0] > end or held > _HELD_BYTES:
                _join(folder, run)
                run, held = [], 0
            run.append(block)
            end, held = max(end, block.seeds.stop), held + length
        _join(folder, run)


def _join(folder: Folder, run: list[Block]) -> None:
    # A first block that outweighs the rest waits, or it would be rewritten for every few new seeds.
    while len(run) >= MOST_SMALL and len(run[0].seeds) > 2 * sum(len(block.seeds) for block in run[1:]):
        run = run[1:]
    if len(run) < MOST_SMALL:
        return
    parts = {block: blocks.unpack(block, folder.read(block)) for block in run}
    sound = {block: part for block, part in parts.items() if part.records}
    if not sound:
        return
    records: dict[int, Record] = {}
    for block in blocks.widest_first(sound):
        records |= sound[block].records
    for joined, data in blocks.pack(next(iter(sound.values())).key, records):
        covered = [
            block for block in run if block.seeds[0] in joined.seeds and block.seeds[-1] in joined.seeds
        ]
        if len(covered) > 1:
            folder.write(joined, data, replaces=covered)
