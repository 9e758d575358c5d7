"""Declares buffers, and makes references to them."""

import dataclasses

from tpusim.pallas.translate.mosaic import Type
from tpusim.pallas.translate.values import Reference
from tpusim.pallas.translate.writer import Writer


def declare_scratch(writer: Writer, hint: str, declared: Type) -> Reference:
    name = writer.names.fresh(hint)
    stored = declared._replace(shape=declared.shape or (1,))
    statement = "tensor" if declared.in_hbm else "scratch"
    writer.scratch.append(writer.located(f"{statement} {name}: {stored}{' in smem' * (declared.space == 'smem')}"))
    return whole_of(name, declared)


def whole_of(name: str, declared: Type, tensor: str | None = None) -> Reference:
    """A buffer of Mosaic's may have no axis. Ours then has one of size 1."""
    if declared.shape:
        return Reference.to(name, declared.dtype, declared.shape, tensor)
    return dropping(Reference.to(name, declared.dtype, (1,), tensor), [True])


def dropping(reference: Reference, dropped: list[bool]) -> Reference:
    pairs = zip(reference.axes, dropped, strict=True)
    return reference.with_axes([dataclasses.replace(span, dropped=drop) for span, drop in pairs])
