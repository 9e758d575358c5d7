"""Translates signals between cores and chips, and the position of a chip in its mesh."""

from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate.mosaic import Op, Variable
from tpusim.pallas.translate.values import Binding, Reference, Value
from tpusim.pallas.translate.writer import Writer


def address(writer: Writer, chip: Variable | None, core: Variable | None) -> str:
    """The last arguments of a signal or a remote copy. JAX has turned each form of `device_id` into a number."""
    writer.uses_mesh |= chip is not None
    named = f", chip={writer.scalar(chip).text if chip else None}"
    return named + (f", core={writer.scalar(core).text}" if core else "")


@rule("tpu.device_id")
def _chip(writer: Writer, _: Op) -> Value:
    writer.uses_mesh = True
    return Value("chip_index()", "i32", Binding.CALL)


@rule("tpu.sem_barrier")
def _barrier(writer: Writer, _: Op) -> Reference:
    if writer.barrier is None:
        writer.barrier = Reference.to(writer.names.fresh("barrier"), "semaphore", ())
        writer.scratch.append(writer.located(f"{writer.barrier.name} = barrier_semaphore()"))
    return writer.barrier


@rule("tpu.sem_signal")
def _signal(writer: Writer, op: Op) -> None:
    (semaphore,), (count,), chip, core = op.operand_groups()[:4]
    target = address(writer, next(iter(chip), None), next(iter(core), None)) if chip or core else ""
    writer.emit(f"signal({writer.reference(semaphore).view}, {writer.scalar(count).text}{target})")


@rule("tpu.sem_wait")
def _wait(writer: Writer, op: Op) -> None:
    semaphore, count = op.operands
    writer.emit(f"wait_signal({writer.reference(semaphore).view}, {writer.scalar(count).text})")


@rule("tpu.sem_read")
def _read(writer: Writer, op: Op) -> Value:
    return Value(f"read_semaphore({writer.reference(op.operands[0]).view})", "i32", Binding.CALL)
