"""Translates branches, loops, promises and printing. A loop that reaches Mosaic stays rolled, unless it asks."""

import re

from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate import mosaic
from tpusim.pallas.translate.mosaic import Op, Variable
from tpusim.pallas.translate.values import Binding, Value
from tpusim.pallas.translate.writer import Writer


def _declare(writer: Writer, hint: str, variables: list[Variable]) -> list[Value]:
    """Gives each a name that can be assigned more than once."""
    for variable in variables:
        name, (dtype, shape, _) = writer.names.fresh(hint), variable.type
        is_tile = writer.is_tile(variable)
        writer.bind(variable, Value.tile(name, dtype, shape, Binding.NAME) if is_tile else Value(name, dtype))
    return writer.values(variables)


def _share(writer: Writer, variables: list[Variable], values: list[Value]) -> None:
    for variable, value in zip(variables, values, strict=True):
        writer.bind(variable, value)


def _assign(writer: Writer, targets: list[Value], sources: list[Variable]) -> None:
    pairs = zip(targets, writer.values(sources), strict=True)
    texts = {target.text: (value.whole() if target.is_tile else value).text for target, value in pairs}
    changed = {name: text for name, text in texts.items() if name != text}
    if changed:
        writer.emit(f"{', '.join(changed)} = {', '.join(changed.values())}")


def _initialise(writer: Writer, carried: list[Value], sources: list[Variable]) -> None:
    """A loop keeps the kind of value that a name starts with, and a widened truth value must count as an integer."""
    for target, value in zip(carried, writer.values(sources), strict=True):
        is_integer = not target.is_tile and target.dtype != "bool" and value.constant is None
        text = f"int({value.text})" if is_integer else (value.whole() if target.is_tile else value).text
        writer.emit(f"{target.text} = {text}")


@rule("scf.if")
def _branch(writer: Writer, op: Op) -> None:
    condition = writer.scalar(op.operands[0])
    results = _declare(writer, "chosen", op.results)
    taken, other = op.regions
    with writer.indented(f"if {condition.text}:"):
        _assign(writer, results, writer.translate(taken))
    if results or len(other.ops) > 1:
        with writer.indented("else:"):
            _assign(writer, results, writer.translate(other))


@rule("scf.for")
def _counted_loop(writer: Writer, op: Op) -> None:
    first, end, step = map(writer.named, writer.scalars(op.operands[:3]))
    (body,) = op.regions
    (index,) = _declare(writer, "n", body.arguments[:1])
    carried = _declare(writer, "carried", body.arguments[1:])
    _initialise(writer, carried, op.operands[3:])
    _share(writer, op.results, carried)
    bounds = [first.text, end.text] + [step.text] * (step.constant != 1)
    (copies,) = op.integers("tpu.late_unroll") or [1]
    if copies > 1:
        # Whole groups of trips are unrolled, and the rest follow one at a time.
        group, rest = writer.names.fresh("group"), writer.names.fresh("rest")
        trips = f"cdiv(max({end.text} - {first.text}, 0), {step.text})"
        writer.emit(f"{rest} = {first.text} + {trips} // {copies} * {copies} * {step.text}")
        with writer.indented(f"for {group} in loop({first.text}, {rest}, {copies} * {step.text}):"):
            indices = f"[{group} + {index.text} * {step.text} for {index.text} in range({copies})]"
            with writer.indented(f"for {index.text} in {indices}:"):
                _assign(writer, carried, writer.translate(body))
        bounds[0] = rest
    with writer.indented(f"for {index.text} in loop({', '.join(bounds)}):"):
        _assign(writer, carried, writer.translate(body))


@rule("scf.while")
def _while_loop(writer: Writer, op: Op) -> None:
    test, body = op.regions
    carried = _declare(writer, "carried", test.arguments)
    _initialise(writer, carried, op.operands)
    # The test hands values on to the body, or out of the loop. They may be any of the carried ones, or new ones.
    handed = test.ops[-1].operands[1:]
    own = [value for value, source in zip(body.arguments, handed, strict=True) if source not in test.arguments]
    _declare(writer, "tested", own)
    for value, source in zip(body.arguments, handed, strict=True):
        if value not in own:
            writer.bind(value, writer.value(source))
    _share(writer, op.results, writer.values(body.arguments))
    going = writer.names.fresh("going")

    def decide() -> None:
        condition = writer.scalar(writer.translate(test)[0])
        writer.emit(f"{going} = {condition.text}")
        _assign(writer, writer.values(own), [source for source in handed if source not in test.arguments])

    decide()
    with writer.indented(f"while {going}:"):
        _assign(writer, carried, writer.translate(body))
        decide()


@rule("tpu.region")
def _scope(writer: Writer, op: Op) -> None:
    yielded = writer.translate(op.regions[0])
    _share(writer, op.results, [writer.named(value) for value in writer.values(yielded)])
    buffers = [inner.results[0] for inner in op.regions[0].ops if inner.name == "memref.alloca"]
    writer.released += [(buffer.type, writer.reference(buffer)) for buffer in buffers]


@rule("tpu.iteration_bound")
def _grid_extent(writer: Writer, op: Op) -> Value:
    return Value(writer.extents[op.integer("dim")], "i32", Binding.CALL)


@rule("tpu.assume_multiple")
def _promise(writer: Writer, op: Op) -> Value:
    value = writer.value(op.operands[0])
    if value.is_tile or (value.constant is not None and value.constant % op.integer("multiple") == 0):
        return value
    return Value(f"multiple_of({value.text}, {op.integer('multiple')})", value.dtype, Binding.CALL)


@rule("cf.assert")
def _assertion(writer: Writer, op: Op) -> None:
    writer.emit(f"assert {writer.scalar(op.operands[0]).text}, {_quoted(mosaic.string(op.attributes['msg']))}")


@rule("tpu.trace_start", "tpu.trace_stop", "tpu.trace_value")
def _profiler_mark(_writer: Writer, _op: Op) -> None:
    """These only label a hardware profile."""


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


@rule("tpu.log", "tpu.log_buffer")
def _print(writer: Writer, op: Op) -> None:
    tag = mosaic.string(op.attributes["tag"])
    if op.name == "tpu.log_buffer":
        values = [writer.reference(op.operands[0]).contents]
    else:
        values = [value.unbroadcast().text for value in writer.values(op.operands)]
    pieces = re.split(r"\$[a-z]?\d+", tag) if op.attributes.get("formatted") == "true" else [tag]
    arguments = []
    for piece in pieces:
        arguments += [_quoted(piece.strip())] * bool(piece.strip()) + values[:1]
        values = values[1:]
    writer.emit(f"print({', '.join(arguments + values)})")
