"""Writes a loop nest as a kernel. It has the nest's transfers and operations, but none of its values or names."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tpusim.pallas.xla.axes import leaves
from tpusim.pallas.xla.blocks import Loop, Plane, Tiling
from tpusim.pallas.xla.graph import LANES, working_type
from tpusim.pallas.xla.nest import Access, Applied, Constant, Contracted, Iota, Nest, Side, Term

# What the matrix unit is given for each type. Wide integers take as many passes as exact floats.
_MATRIX_TYPES = {
    **dict.fromkeys(("f32", "i32", "i16"), "f32"),
    **dict.fromkeys(("i8", "i4", "bool"), "(i8 if chip.mxu.int8_speedup > 0 else bf16)"),
    **dict.fromkeys(("fp8_e4m3", "fp4_e2m1"), "fp8_e4m3"),
    "bf16": "bf16",
}


class _Value(NamedTuple):
    text: str
    dtype: str

    def to(self, dtype: str) -> str:
        if dtype == self.dtype:
            return self.text
        if dtype == "bool":
            return f"({self.to(working_type(self.dtype))} != 0)"
        return f"{dtype}({self.text})"


def stored_type(dtype: str) -> str:
    return "i8" if dtype == "bool" else dtype


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _blocks(loops: Iterable[Loop]) -> str:
    return _listed(loop.block for loop in loops)


def _grid_order(nest: Nest, tiling: Tiling) -> list[Loop]:
    """A block stays in VMEM while its index does, so the loops that index the least data change fastest."""

    def rank(loop: Loop) -> tuple[bool, int]:
        return loop.is_summed, -sum(read.size for read in nest.reads if loop.indexes(read))

    return sorted(tiling.loops, key=rank)


def kernel_for(nest: Nest, tiling: Tiling) -> str:
    return _Writer(nest, tiling).write()


class _Writer:
    def __init__(self, nest: Nest, tiling: Tiling) -> None:
        self._nest, self._tiling = nest, tiling
        self._tensors = {nest.output: "out"} | {read: f"x{number}" for number, read in enumerate(nest.reads)}
        self._steps = {loop: f"g{number}" for number, loop in enumerate(_grid_order(nest, tiling)) if loop.steps > 1}
        self._tiles = {loop: f"t{number}" for number, loop in enumerate(tiling.outer) if loop.block > 1}
        self._values: dict[Term, _Value] = {}
        self._lines: list[str] = []
        self._depth = 0

    def write(self) -> str:
        nest = self._nest
        inputs = _listed(self._declared(read) for read in nest.reads if not read.in_vmem)
        output = "unused: i32[1]" if nest.output.in_vmem else self._declared(nest.output)
        with self._under([f"kernel fusion({inputs}) -> ({output})"]):
            self._emit("lenient()")
            self._grid()
            if nest.contracted:
                self._accumulate(nest.contracted)
            with self._under(self._at_summed_step("last({})") + self._for_tiles(summed_too=False)):
                self._store()
        return "\n".join([*self._lines, ""])

    def _emit(self, line: str) -> None:
        self._lines.append("    " * self._depth + line)

    @contextlib.contextmanager
    def _under(self, headers: Sequence[str]) -> Iterator[None]:
        for header in headers:
            self._emit(f"{header}:")
            self._depth += 1
        yield
        self._depth -= len(headers)

    def _at_summed_step(self, step: str) -> list[str]:
        tests = [f"{name} == {step.format(name)}" for loop, name in self._steps.items() if loop.is_summed]
        return [f"if {' and '.join(tests)}"] if tests else []

    def _for_tiles(self, summed_too: bool) -> list[str]:
        loops = [loop for loop in self._tiles if summed_too or not loop.is_summed]
        return [f"for {self._tiles[loop]} in range({loop.block})" for loop in loops]

    def _stored_loops(self, access: Access) -> list[Loop]:
        """A short row is padded to whole lanes in memory, and its padding is transferred too."""
        *major, lanes = self._tiling.loops_of(access)
        if lanes.steps > 1 or lanes.axes.isdisjoint(access.lane_axes):
            return [*major, lanes]
        width = lanes.size + -lanes.size % LANES
        return [*major, Loop(size=width, block=width)]

    def _declared(self, access: Access) -> str:
        sizes = _listed(loop.size for loop in self._stored_loops(access))
        return f"{self._tensors[access]}: {stored_type(access.dtype)}[{sizes}]"

    def _grid(self) -> None:
        extents = (
            f"{name}: {loop.steps}" if loop.is_summed else f"{name}: parallel({loop.steps})"
            for loop, name in self._steps.items()
        )
        self._emit(f"grid {_listed(extents) or 'g: 1'}")
        for access, name in self._tensors.items():
            loops = self._stored_loops(access)
            if access.in_vmem:  # one block stands for them all
                self._emit(f"scratch {name}: {stored_type(access.dtype)}[{_blocks(loops)}]")
            else:
                self._emit(f"block {name}[{_blocks(loops)}] at ({_listed(self._steps.get(x, 0) for x in loops)})")

    def _tile_of(self, name: str, loops: Sequence[Loop]) -> str:
        return f"{name}[{_listed([*(self._tiles.get(loop, 0) for loop in loops[:-2]), ':', f':{loops[-1].block}'])}]"

    def _accumulate(self, contracted: Contracted) -> None:
        dtype = working_type(contracted.node.inputs[0].dtype)
        total = self._tile_of("total", self._tiling.accumulator)
        self._emit(f"scratch total: {dtype}[{_blocks(self._tiling.accumulator)}]")
        with self._under(self._at_summed_step("0")):
            self._emit("total[...] = 0")
        with self._under(self._for_tiles(summed_too=True)):
            method = contracted.node.detail.method
            part = (self._product if contracted.is_product else self._reduction)(contracted, dtype)
            self._emit(f"{total} = {method}({total}, {part})" if method in ("max", "min") else f"{total} += {part}")
        self._values[contracted] = _Value(total, dtype)

    def _whole(self, term: Term, side: Side, dtype: str) -> str:
        plane = self._tiling.planes[side]
        return f"broadcast({self._value(term, plane).to(dtype)}, ({_blocks(plane)}))"

    def _reduction(self, reduction: Contracted, dtype: str) -> str:
        part = self._whole(reduction.operands[0], Side.LEFT, dtype)
        for axis, loop in enumerate(self._tiling.planes[Side.LEFT]):
            part = f"reduce_{reduction.node.detail.method}({part}, {axis})" if loop.is_summed else part
        return part

    def _product(self, product: Contracted, dtype: str) -> str:
        planes, (m, _, depth) = self._tiling.planes, self._tiling.inner
        types, precision = [_MATRIX_TYPES[x.dtype] for x in product.node.inputs], product.node.detail.method
        precision = "highest" if any(x.dtype in ("i16", "i32") for x in product.node.inputs) else precision
        sides = [Side.LEFT, Side.RIGHT][:: 1 if planes[Side.RESULT].rows is m else -1]
        a, b = (self._whole(product.operands[side - 1], side, types[side - 1]) for side in sides)
        a += "" if planes[sides[0]].lanes is depth else ".T"
        b += "" if planes[sides[1]].rows is depth else ".T"
        return f'{dtype}(dot({a}, {b}, "{precision}"))'

    def _store(self) -> None:
        output, plane = self._nest.output, self._tiling.planes[Side.RESULT]
        text = self._value(self._nest.value, plane).to(stored_type(output.dtype))
        turn = ".T" if plane.is_across(output) else ""
        self._emit(f"{self._tile_of('out', self._tiling.loops_of(output))} = {text}{turn}")

    def _value(self, term: Term, plane: Plane) -> _Value:
        if term not in self._values:
            text, dtype = self._expression(term, plane)
            self._values[term] = _Value(f"v{len(self._values)}", dtype)
            self._emit(f"{self._values[term].text} = {text}")
        return self._values[term]

    def _expression(self, term: Term, plane: Plane) -> _Value:
        match term:
            case Access():
                tile = self._tile_of(self._tensors[term], self._tiling.loops_of(term))
                return _Value(tile + (".T" if plane.is_across(term) else ""), stored_type(term.dtype))
            case Constant():
                # Each differs from the others, and from 0 and 1, so that the compiler simplifies nothing away.
                dtype = working_type(term.dtype)
                return _Value(f"full((1, 1), {len(self._values) + 2}, {dtype})", dtype)
            case Iota():
                sizes = [1 if loop.axes.isdisjoint(leaves(term.axes)) else loop.block for loop in plane]
                offset = " + ".join([*self._steps.values(), *self._live_tiles(plane), str(len(self._values))])
                return _Value(f"iota(({_listed(sizes)}), {int(sizes[1] > 1)}) + ({offset})", "i32")
        assert isinstance(term, Applied)
        pairs = zip(term.operands, term.formula.operand_types, strict=True)
        operands = [self._value(operand, plane).to(dtype) for operand, dtype in pairs]
        return _Value(term.formula.text.format(*operands), term.formula.result_type)

    def _live_tiles(self, plane: Plane) -> list[str]:
        is_after_sum = plane is self._tiling.planes[Side.RESULT]
        return [name for loop, name in self._tiles.items() if not (is_after_sum and loop.is_summed)]
