"""Writes a gather or a scatter as a kernel, in which each row is a DMA of its own."""

from tpusim.pallas.xla.graph import BITS, Rows
from tpusim.pallas.xla.source import stored_type

_MOST_ROWS = 8192  # in one kernel. More rows run it again, so that simulating them takes no longer.
_MOST_BLOCK_ROWS = 1024
_BLOCK_BITS = 8 * 2**20

_GATHER = """\
kernel gather(table: {dtype}[{count}, {width}], ids: i32[{count}, 1]) -> (rows: {dtype}[{count}, {width}]):
{opening}
    fetch(rows)
"""
_SCATTER = """\
kernel scatter(table: {dtype}[{count}, {width}], ids: i32[{count}, 1], rows: {dtype}[{count}, {width}]) -> (
    table: {dtype}[{count}, {width}]
):
{opening}
    source = rows
    if {reads}:
        scratch old: {dtype}[{height}, {width}]
        fetch(old)
        old[...] = {dtype}(f32(old[...]) + f32(rows[...]))
        source = old
    for row in loop({height}):
        start_copy(source.at[ds(row, 1)], table.at[ds(ids[row, 0], 1)], done.at[0])
    wait_copy(source, done.at[0])
"""
_OPENING = """\
    input ids = uniform(0, {count} - 1)
    grid i: parallel({count} // {height})
    block ids[{height}, 1] at (i, 0) in smem
    block rows[{height}, {width}] at (i, 0)
    scratch done: semaphore[1]

    def fetch(buffer):
        for row in loop({height}):
            start_copy(table.at[ds(ids[row, 0], 1)], buffer.at[ds(row, 1)], done.at[0])
        wait_copy(buffer, done.at[0])
"""


def _even_share(total: int, most: int) -> tuple[int, int]:
    """The fewest equal parts of at most `most` that cover `total`: their number and size."""
    parts = -(-total // most)
    return parts, -(-total // parts)


def kernel_for(rows: Rows, dtype: str) -> tuple[str, int]:
    """The source, and how often it runs."""
    cuts, width = _even_share(rows.width, _BLOCK_BITS // 8 // BITS[dtype])  # so that a block holds eight rows
    runs, count = _even_share(rows.count * cuts, _MOST_ROWS)
    steps, height = _even_share(count, min(_BLOCK_BITS // (width * BITS[dtype]), _MOST_BLOCK_ROWS))
    height += -height % 8 if steps > 1 else 0
    sizes = dict(dtype=stored_type(dtype), count=steps * height, width=width, height=height, reads=rows.reads)
    return (_SCATTER if rows.writes else _GATHER).format(opening=_OPENING.format(**sizes), **sizes), runs
