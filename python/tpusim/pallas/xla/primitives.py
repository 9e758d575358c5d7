"""What each JAX primitive adds to a graph."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax

from tpusim.pallas.tracing.jaxprs import Equation
from tpusim.pallas.xla import formulas
from tpusim.pallas.xla.graph import LANES, Contraction, Graph, Kind, Node, Rows, Shape, shape_of, type_of


class Site:
    """Adds the nodes of one equation. They have the shape and type of its first result, unless they are given."""

    def __init__(self, graph: Graph, eqn: Equation) -> None:
        self.graph = graph
        self.name: str = eqn.primitive.name
        self.params: dict[str, Any] = eqn.params
        self.shapes = [shape_of(v.aval) for v in eqn.outvars]
        self.shape, self.dtype = self.shapes[0], type_of(eqn.outvars[0].aval)

    def add(self, kind: Kind, inputs: Sequence[Node], detail: Any = None, shape: Shape | None = None) -> Node:
        return self.graph.add(kind, self.name, self.shape if shape is None else shape, self.dtype, inputs, detail)

    def view(self, kind: Kind, x: Node, shape: Sequence[int], detail: Any = None) -> Node:
        return self.graph.add(kind, self.name, shape, x.dtype, [x], detail)

    def apply(self, name: str, *operands: Node, shape: Shape | None = None) -> Node:
        return self.add(Kind.ELEMENTWISE, operands, formulas.formula(name, [x.dtype for x in operands]), shape)


Rule = Callable[..., Node | list[Node] | None]  # takes a site and the operands; None says that it cannot be timed
RULES: dict[str, Rule] = {}


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


@_rule("copy", "copy_p", "device_put", "name", "stop_gradient", "layout_constraint", "with_memory_space_constraint")
def _identity(site: Site, *operands: Node) -> list[Node]:
    return list(operands)


@_rule("optimization_barrier")
def _barrier(site: Site, *operands: Node) -> list[Node]:
    return [site.graph.stored(x) for x in operands]


@_rule("empty", "empty2")
def _uninitialised(site: Site) -> Node:
    return site.add(Kind.BUFFER, [])


@_rule("iota")
def _iota(site: Site) -> Node:
    return site.add(Kind.IOTA, [], site.params["dimension"])


@_rule("convert_element_type", "bitcast_convert_type")
def _convert(site: Site, x: Node) -> Node | None:
    if x.shape != site.shape:
        return None
    if x.kind is Kind.CONSTANT:
        return site.graph.add(Kind.CONSTANT, x.name, x.shape, site.dtype, [], x.detail)
    return x if x.dtype == site.dtype else site.add(Kind.CONVERT, [x])


@_rule(*formulas.NAMES)
def _elementwise(site: Site, *operands: Node) -> Node:
    if all(x.kind is Kind.CONSTANT for x in operands):
        return site.add(Kind.CONSTANT, [], (site.name, *operands))
    neutral = {"add": 0, "add_any": 0, "mul": 1}.get(site.name)
    rest = [x for x in operands if x.kind is not Kind.CONSTANT or x.detail != neutral]
    if len(rest) < len(operands) and (rest[0].shape, rest[0].dtype) == (site.shape, site.dtype):
        return rest[0]
    return site.apply(site.name, *operands)


@_rule("select_n")
def _select(site: Site, which: Node, chosen: Node, *others: Node) -> Node:
    for other in others:
        chosen = site.apply("where", which, other, chosen)
    return chosen


@_rule("integer_pow")
def _integer_power(site: Site, x: Node) -> Node:
    power = x
    for digit in f"{abs(site.params['y']):b}"[1:]:
        power = site.apply("square", power)
        power = site.apply("mul", power, x) if digit == "1" else power
    return site.apply("reciprocal", power) if site.params["y"] < 0 else power


@_rule("random_bits")
def _random_bits(site: Site, key: Node) -> Node | None:
    if key.shape or not site.shape:
        return None
    a, b = site.add(Kind.IOTA, [], 0), site.add(Kind.IOTA, [], len(site.shape) - 1)
    for round_number in range(20):
        a = site.apply("add", a, b)
        b = site.apply("threefry_round", a, b)
        if round_number % 4 == 3:
            a, b = site.apply("add", a, key), site.apply("add", b, key)
    return site.apply("xor", a, b)


@_rule("broadcast_in_dim")
def _broadcast(site: Site, x: Node) -> Node:
    if x.kind is Kind.CONSTANT:
        return site.add(Kind.CONSTANT, [], x.detail)
    return site.view(Kind.BROADCAST, x, site.shape, tuple(site.params["broadcast_dimensions"]))


@_rule("tile")
def _tile(site: Site, x: Node) -> Node:
    pairs = [size for pair in zip(site.params["reps"], x.shape, strict=True) for size in pair]
    return site.view(Kind.RESHAPE, site.view(Kind.BROADCAST, x, pairs, tuple(range(1, len(pairs), 2))), site.shape)


def _permuted(site: Site, x: Node, order: Sequence[int]) -> Node:
    places = tuple(list(order).index(dim) for dim in range(len(order)))
    return site.view(Kind.TRANSPOSE, x, [x.shape[dim] for dim in order], places)


@_rule("transpose")
def _transpose(site: Site, x: Node) -> Node:
    return _permuted(site, x, site.params["permutation"])


@_rule("reshape", "squeeze")
def _reshape(site: Site, x: Node) -> Node:
    if site.name == "reshape" and site.params["dimensions"] is not None:
        x = _permuted(site, x, site.params["dimensions"])
    return site.view(Kind.RESHAPE, x, site.shape)


def _part(site: Site, x: Node, shape: Shape, place: Any) -> Node:
    if shape == x.shape:
        return x
    if len(shape) > 1 and shape[-1] == 1 and x.shape[-1] % LANES == 0:
        # Memory is read in whole tiles, so one column costs as much as a reduction across the lanes.
        tiles = site.view(Kind.SLICE, x, (*shape[:-1], LANES), place)
        return site.view(Kind.RESHAPE, _reduced(site, tiles, [len(shape) - 1], "max"), shape)
    return site.view(Kind.SLICE, x, shape, place)


@_rule("slice", "dynamic_slice")
def _slice(site: Site, x: Node, *starts: Node) -> Node:
    site.graph.results += [site.graph.stored(start) for start in starts if start.kind is not Kind.CONSTANT]
    return _part(site, x, site.shape, starts or tuple(site.params["start_indices"]))


@_rule("rev")
def _reverse(site: Site, x: Node) -> Node:
    return site.view(Kind.SLICE, x, x.shape, tuple(site.params["dimensions"]))


@_rule("split")
def _split(site: Site, x: Node) -> list[Node]:
    return [_part(site, x, shape, number) for number, shape in enumerate(site.shapes)]


@_rule("unstack")
def _unstack(site: Site, x: Node) -> list[Node]:
    one = _resized(x.shape, site.params["axis"], 1)
    return [site.view(Kind.RESHAPE, _part(site, x, one, number), site.shape) for number in range(len(site.shapes))]


def _resized(shape: Shape, dim: int, size: int) -> Shape:
    return (*shape[:dim], size, *shape[dim + 1 :])


@_rule("concatenate")
def _concatenate(site: Site, *parts: Node) -> Node:
    return site.add(Kind.JOIN, [part for part in parts if part.size], site.params["dimension"])


@_rule("stack")
def _stack(site: Site, *parts: Node) -> Node:
    dim = site.params["axis"]
    return site.add(Kind.JOIN, [site.view(Kind.RESHAPE, x, _resized(site.shape, dim, 1)) for x in parts], dim)


@_rule("pad")
def _pad(site: Site, x: Node, filling: Node) -> Node:
    x = _part(site, x, tuple(map(min, x.shape, site.shape)), site.params["padding_config"])
    for dim, size in enumerate(site.shape):
        if size > x.shape[dim]:
            margin = site.view(Kind.BROADCAST, filling, _resized(x.shape, dim, size - x.shape[dim]), ())
            x = site.add(Kind.JOIN, [x, margin] if x.size else [margin], dim, _resized(x.shape, dim, size))
    return x


@_rule("dynamic_update_slice")
def _update(site: Site, x: Node, update: Node, *starts: Node) -> Node:
    """XLA writes in place."""
    indices = [start for start in starts if start.kind is not Kind.CONSTANT]
    written = site.view(Kind.UPDATE, update, update.shape, (x, *starts))
    return site.add(Kind.BUFFER, [*map(site.graph.stored, [x, *indices]), written])


@_rule("gather")
def _gather(site: Site, x: Node, indices: Node) -> Node:
    width = max(math.prod(site.params["slice_sizes"]), 1)
    rows = Rows(math.prod(site.shape) // width, width, reads=True, writes=False)
    return site.add(Kind.INDEXED, [site.graph.stored(x), site.graph.stored(indices)], rows)


@_rule("scatter", "scatter-add", "scatter-sub", "scatter-mul", "scatter-min", "scatter-max")
@_rule("scatter_add", "scatter_sub", "scatter_mul", "scatter_min", "scatter_max")
def _scatter(site: Site, x: Node, indices: Node, updates: Node) -> Node:
    width = max(math.prod(updates.shape[dim] for dim in site.params["dimension_numbers"].update_window_dims), 1)
    rows = Rows(updates.size // width, width, reads=site.name != "scatter", writes=True)
    return site.add(Kind.INDEXED, [site.graph.stored(operand) for operand in (x, indices, updates)], rows)


def _reduced(site: Site, x: Node, dims: Sequence[int], method: str) -> Node:
    kept = [dim for dim in range(len(x.shape)) if dim not in dims]
    numbers = tuple([*kept, *dims].index(dim) for dim in range(len(x.shape)))
    contraction = Contraction((numbers,), tuple(x.shape[dim] for dim in dims), method)
    return site.add(Kind.REDUCE, [x], contraction, tuple(x.shape[dim] for dim in kept))


@_rule("reduce_sum", "reduce_prod", "reduce_xor", "reduce_max", "reduce_or", "reduce_min", "reduce_and")
def _reduce(site: Site, x: Node) -> Node:
    method = {"reduce_max": "max", "reduce_or": "max", "reduce_min": "min", "reduce_and": "min"}.get(site.name, "sum")
    return _reduced(site, x, site.params["axes"], method)


@_rule("argmax", "argmin")
def _index_of_extreme(site: Site, x: Node) -> Node:
    """Beside the extreme, each element takes a comparison and a choice of index."""
    (dim,) = site.params["axes"]
    index = site.add(Kind.IOTA, [], dim, x.shape)
    return _reduced(site, site.apply("where", x, index, x, shape=x.shape), [dim], "max")


@_rule("cumsum", "cumprod", "cummax", "cummin", "cumlogsumexp")
def _cumulative(site: Site, x: Node) -> Node:
    x = site.graph.stored(x)
    for _ in range((x.shape[site.params["axis"]] - 1).bit_length()):
        x = site.apply("cumulative_step", x)
    return site.graph.stored(x)


def _precision(site: Site) -> str:
    given = site.params["precision"]
    return "highest" if isinstance(given, tuple) and jax.lax.Precision.HIGHEST in given else "default"


@_rule("dot_general")
def _dot(site: Site, a: Node, b: Node) -> Node:
    summed, batch = site.params["dimension_numbers"]
    free = iter(range(len(batch[0]), len(site.shape)))
    operand_dims = []
    for x, own_summed, own_batch in zip((a, b), summed, batch, strict=True):
        numbers = {dim: n for n, dim in enumerate(own_batch)}
        numbers |= {dim: n for n, dim in enumerate(own_summed, len(site.shape))}
        operand_dims.append(tuple(numbers[dim] if dim in numbers else next(free) for dim in range(len(x.shape))))
    depths = tuple(a.shape[dim] for dim in summed[0])
    if depths and math.prod(site.shape[len(batch[0]) :]) > 1:
        return site.add(Kind.PRODUCT, [a, b], Contraction(tuple(operand_dims), depths, _precision(site)))
    # Inner and outer products of vectors would leave the matrix unit nearly empty, so XLA multiplies elementwise.
    space = (*site.shape, *depths)
    factors = [site.view(Kind.BROADCAST, x, space, dims) for x, dims in zip((a, b), operand_dims, strict=True)]
    products = site.apply("mul", *factors, shape=space)
    return _reduced(site, products, range(len(site.shape), len(space)), "sum") if depths else products


@_rule("conv_general_dilated")
def _convolution(site: Site, x: Node, weights: Node) -> Node | None:
    """A product for each place in the window, all of which use the same block of the input."""
    if site.params["feature_group_count"] > 1 or site.params["batch_group_count"] > 1:
        return None
    x_dims, weight_dims, (batch, feature, *space) = site.params["dimension_numbers"]
    rank = len(site.shape)
    depths = tuple(weights.shape[dim] for dim in weight_dims[1:])
    x, weights = _permuted(site, site.graph.stored(x), x_dims), _permuted(site, weights, weight_dims)
    operand_dims = ((batch, rank, *space), (feature, *range(rank, rank + len(depths))))
    return site.add(Kind.PRODUCT, [x, weights], Contraction(operand_dims, depths, _precision(site)))
