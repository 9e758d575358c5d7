"""Turns one kernel call's Mosaic module into source in the kernel language: its tensors, grid, blocks and body."""

from collections.abc import Iterator, Mapping

from tpusim.pallas.translate import analysis, mosaic, settings, steering
from tpusim.pallas.translate.dtypes import is_float
from tpusim.pallas.translate.kernel import Kernel, Lowered, declaration
from tpusim.pallas.translate.mosaic import Op, Variable
from tpusim.pallas.translate.names import Names
from tpusim.pallas.translate.references import declare_scratch, whole_of
from tpusim.pallas.translate.values import Reference, Value
from tpusim.pallas.translate.writer import Rule, Writer, check_dtype


class _Translation:
    def __init__(self, call: Lowered, rules: Mapping[str, Rule]) -> None:
        self.call = call
        self.functions = mosaic.parse(call.module)
        self.main = next(iter(self.functions.values()))
        self.main.place = call.place
        self.writer = Writer(rules)
        self.writer.place = call.place
        self.extents = self.main.integers("iteration_bounds")

        arguments = self.main.regions[0].arguments
        tables_start = len(self.extents)
        operands_start = tables_start + self.main.integer("scalar_prefetch")
        scratch_start = len(arguments) - self.main.integer("scratch_operands")
        self.indices = arguments[:tables_start]
        self.tables = arguments[tables_start:operands_start]
        self.operands = arguments[operands_start:scratch_start]
        self.scratch = arguments[scratch_start:]

        self.hints = dict(zip(arguments[tables_start:], self._hints(), strict=True))

    def _hints(self) -> list[str]:
        """A name for each reference: the kernel's own, else its caller's, else its role."""
        call, bounds = self.call, sum(extent < 0 for extent in self.extents)
        outer = [name or "x" for name in call.operand_names[bounds:]]
        outer += ["out"] * len(call.outputs) + ["buffer"] * len(self.scratch)
        own = call.argument_names if len(call.argument_names) == len(outer) else outer
        return [a.replace("_ref", "") if a.isidentifier() else b for a, b in zip(own, outer, strict=True)]

    def kernel(self) -> Kernel:
        self._check()
        call, writer = self.call, self.writer
        bounds = [writer.names.fresh("extent") for extent in self.extents if extent < 0]
        stored = self.tables + self.operands
        names = bounds + [writer.names.fresh(self.hints[variable]) for variable in stored]
        inputs, outputs = names[: len(call.inputs)], names[len(call.inputs) :]
        outputs = [inputs[call.aliases[i]] if i in call.aliases else name for i, name in enumerate(outputs)]
        tensors = inputs + outputs
        types = dict(zip(tensors, call.inputs + call.outputs, strict=True))

        for statement in settings.statements(self.main, call.compiler_params):
            writer.emit(statement)
        scratch = [outputs[i] for i in sorted(call.unused_outputs) if self._may_be_scratch(i)]
        for name in scratch:
            writer.emit(f"tensor {declaration(name, types[name])}")

        prefetched = names[: len(bounds) + len(self.tables)]
        self._note_computed(inputs, len(prefetched))
        if prefetched:
            writer.emit(f"prefetch {', '.join(prefetched)}")
            writer.tables.update(prefetched)
        for variable, name in zip(self.tables, prefetched[len(bounds) :], strict=True):
            writer.bind(variable, whole_of(name, variable.type))
        self._grid(bounds)
        self._blocks(names[len(prefetched) :], tensors[len(prefetched) :])
        for variable in self.scratch:
            writer.bind(variable, declare_scratch(writer, self.hints[variable], variable.type))

        head, writer.lines = writer.lines, []
        writer.enter(self.main.regions[0])
        writer.translate(self.main.regions[0])
        in_smem = {name for name in writer.tables if name in inputs and not is_float(types[name].dtype)}
        tables = frozenset(in_smem | {tensors[i] for i in self._steering_tensors() if tensors[i] in inputs})
        body = [*head, *writer.scratch, "", *writer.lines]
        return Kernel(
            name=_kernel_name(call),
            inputs=inputs,
            outputs=outputs,
            scratch=frozenset(scratch),
            overwritten=list(self._overwritten(inputs, len(prefetched))),
            types=types,
            tables=tables,
            body=body,
            vmem_limit_bytes=call.vmem_limit_bytes,
            uses_mesh=writer.uses_mesh,
        )

    def _overwritten(self, inputs: list[str], first: int) -> Iterator[str]:
        """A kernel may take its scratch in HBM as an input. `first` is the position after the tables."""
        for position, variable in enumerate(self.operands[: len(inputs) - first], first):
            if variable.type.in_hbm and position not in self.call.aliases.values() and analysis.first_write(variable):
                yield inputs[position]

    def _steering_tensors(self) -> Iterator[int]:
        """The positions, among the inputs and then the outputs, of those whose values the time depends on."""
        stored, bounds = self.tables + self.operands, sum(extent < 0 for extent in self.extents)
        outputs = stored[len(stored) - len(self.call.outputs) :]
        aliases = {outputs[output]: stored[source - bounds] for output, source in self.call.aliases.items()}
        for function in self.functions.values():
            positions = (p - len(self.indices) for p in steering.steering_arguments(function.regions[0], aliases))
            yield from (bounds + position for position in positions if position < len(stored))

    def _note_computed(self, inputs: list[str], first: int) -> None:
        """XLA may put in VMEM the inputs that are fetched there in blocks. `first` is the position after the tables."""
        operands = enumerate(self.operands[: len(inputs) - first], first)
        blocks = [i for i, variable in operands if not variable.type.in_hbm and variable.type.space != "smem"]
        if computed := [inputs[i] for i in blocks if i in self.call.computed_inputs]:
            given = [inputs[i] for i in blocks if i not in self.call.computed_inputs]
            self.writer.emit(f"after_xla(computed=[{', '.join(computed)}], given=[{', '.join(given)}])")

    def _may_be_scratch(self, output: int) -> bool:
        """An output that nothing uses is how a kernel gets scratch in HBM. A block is one only if it is written."""
        variable = self.operands[output - len(self.call.outputs)]
        return output not in self.call.aliases and (variable.type.in_hbm or analysis.first_write(variable) is not None)

    def _check(self) -> None:
        if "<tc>" not in self.main.attributes.get("tpu.core_type", "<tc>"):
            raise self.main.unsupported("a SparseCore kernel is not supported; the simulator models TensorCores")
        for variable in self.main.regions[0].arguments:
            check_dtype(self.main, variable.type.dtype)
            settings.check_space(self.main, variable.type)
        if "subcore_parallel" in self.main.attributes.get("dimension_semantics", ""):
            raise self.main.unsupported("a subcore_parallel axis is not supported; it is for a SparseCore")
        if any(variable.type.dtype == "semaphore" for variable in self.operands):
            raise self.main.unsupported("a semaphore that outlives its kernel is not supported; make it scratch")
        operands = dict(enumerate(self.tables + self.operands, sum(extent < 0 for extent in self.extents)))
        for aliased in (operands[index] for index in self.call.aliases.values()):
            if not aliased.type.in_hbm and (write := analysis.first_write(aliased)):
                raise write.unsupported("writing to the block of an aliased input is not supported; write its output")

    def _grid(self, bounds: list[str]) -> None:
        writer, rest = self.writer, iter(bounds)
        writer.extents = [f"{next(rest)}[0]" if extent < 0 else str(extent) for extent in self.extents]
        semantics = mosaic.split(self.main.attributes.get("dimension_semantics", "[]")[1:-1])
        axes = []
        for axis, (variable, extent) in enumerate(zip(self.indices, writer.extents, strict=True)):
            name = writer.names.fresh(f"i{axis}")
            writer.bind(variable, Value(name, "i32"))
            axes.append(f"{name}: parallel({extent})" if "parallel" in semantics[axis] else f"{name}: {extent}")
        writer.emit(f"grid {', '.join(axes) or writer.names.fresh('once') + ': 1'}")

    def _blocks(self, names: list[str], tensors: list[str]) -> None:
        windows = mosaic.split(self.main.attributes.get("window_params", "[]")[1:-1]) or ["{}"] * len(names)
        for name, tensor in zip(names, tensors, strict=True):
            if name != tensor:
                self.writer.emit(f"{name} = {tensor}")
        for variable, name, tensor, window in zip(self.operands, names, tensors, windows, strict=True):
            in_hbm = variable.type.in_hbm
            self.writer.bind(variable, whole_of(name, variable.type, tensor if in_hbm else None))
            if not in_hbm:
                self._block(variable, name, mosaic.dictionary(window))
            if variable.type.space == "smem":
                self.writer.tables.add(tensor)

    def _block(self, variable: Variable, name: str, window: dict[str, str]) -> None:
        shape = variable.type.shape or (1,)
        index_map = self.functions.get(window.get("transform_indices", "").removeprefix("@"))
        index = self._index(index_map) if index_map else ["0"] * len(shape)
        if "element_window" in window.get("window_kind", ""):
            if any(mosaic.integers(window["window_kind"])):
                raise self.main.unsupported(
                    f"padding in the pl.Element block of {name} is not supported; pad the array"
                )
            index = [f"ds({start}, {size})" for start, size in zip(index, shape, strict=True)]
        space = " in smem" if variable.type.space == "smem" else ""
        if "<any>" in window.get("revisit_mode", "") and variable in self.operands[-len(self.call.outputs) :]:
            raise self.main.unsupported(f"RevisitMode.ANY for {name} is not supported; alias the output to an input")
        buffers = " buffers 1" if "synchronous" in window.get("pipeline_mode", "") else ""
        at = ", ".join(index) + "," * (len(index) == 1)
        self.writer.emit(f"block {name}[{', '.join(map(str, shape))}] at ({at}){space}{buffers}")

    def _index(self, index_map: Op) -> list[str]:
        writer, (body,) = self.writer, index_map.regions
        known: list[Value | Reference] = [*writer.values(self.indices), *map(writer.reference, self.tables)]
        for argument, value in zip(body.arguments, known, strict=True):
            writer.bind(argument, value)
        writer.enter(body)
        index = [writer.scalar(variable).text for variable in writer.translate(body)]
        writer.place = self.call.place
        return index


def _kernel_name(call: Lowered) -> str:
    return Names().fresh("pallas_kernel" if call.name in ("kernel", "_", "<lambda>") else call.name)


def translate(call: Lowered, rules: Mapping[str, Rule]) -> Kernel:
    return _Translation(call, rules).kernel()
