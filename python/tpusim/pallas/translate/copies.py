"""Reads the operands of Mosaic's DMAs, whose order has changed between releases of JAX."""

from typing import NamedTuple

from tpusim.pallas.translate.mosaic import Op, Variable


class Copy(NamedTuple):
    source: Variable
    target: Variable
    received: Variable  # the semaphore of the target
    sent: Variable | None  # only a copy to another chip or core has one
    chip: Variable | None
    core: Variable | None


def copy_of(op: Op) -> Copy:
    """What an operation starts, or waits for. A wait for the sending of a copy is one for its reverse."""
    groups = [group[0] if group else None for group in op.operand_groups()]
    if op.name == "tpu.wait_dma2":  # until JAX 0.12
        received, source, target, chip, core = groups[:5]
        sent = None
    else:
        source, sent, target, received, chip, core = groups[:6]
    if op.attributes.get("wait_target") == "false":
        source, sent, target, received = target, received, source, sent
    if not (source and target and received):
        raise op.unsupported("a DMA without a semaphore is not supported")
    return Copy(source, target, received, sent, chip, core)
