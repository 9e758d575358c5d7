// The chips where they lie in the slice, with an arrow for each direction of each link that was used.
import { type LinkFigures, shareWaiting, type SliceFigures } from "../data/slice_figures";
import { annotate } from "../ui/chart";
import { color } from "../ui/colors";
import { type Child, h, svg } from "../ui/dom";
import { bytes, percent } from "../ui/format";
import { causeTerms, term, terms } from "../ui/glossary";
import { legend } from "../ui/widgets";

type Place = [x: number, y: number];

const [side, pitch, margin] = [32, 72, 36];

/** The last axis runs across and the one before it down. Each layer of any others is a panel, next to the one before. */
function placesOf({ chips, shape }: SliceFigures): Place[] {
  const extents = shape.map((_, axis) => 1 + Math.max(...chips.map(({ coordinates }) => coordinates[axis]!)));
  const [across = -1, down = -1, ...others] = [...extents.keys()].filter((axis) => extents[axis]! > 1).reverse();
  const layers = others.reduce((count, axis) => count * extents[axis]!, 1);
  const panelsInRow = Math.ceil(Math.sqrt(layers));
  const along = (coordinates: number[], axis: number, panel: number) =>
    margin + pitch * ((coordinates[axis] ?? 0) + panel * ((extents[axis] ?? 1) + 0.5));
  return chips.map(({ coordinates }) => {
    const layer = others.reduceRight((number, axis) => number * extents[axis]! + coordinates[axis]!, 0);
    const [row, place] = [Math.floor(layer / panelsInRow), layer % panelsInRow];
    return [along(coordinates, across, row % 2 ? panelsInRow - 1 - place : place), along(coordinates, down, row)];
  });
}

/** It keeps to the right, clear of the other direction. One that passes other chips bends round them. */
function arrow({ from, to, bytes: size, utilization }: LinkFigures, [x0, y0]: Place, [x1, y1]: Place): SVGElement {
  const length = Math.hypot(x1 - x0, y1 - y0);
  const [dx, dy] = [(x1 - x0) / length, (y1 - y0) / length];
  const at = (along: number, aside: number) => [x0 + dx * along - dy * aside, y0 + dy * along + dx * aside].join();
  const [start, neck, tip] = [side / 2 + 3, length - side / 2 - 10, length - side / 2 - 2];
  const [offset, bend] = length > pitch ? [16, 36] : [7, 7];
  const width = 0.75 + 5 * utilization;
  const head = [at(neck, offset - width / 2 - 3), at(tip, offset), at(neck, offset + width / 2 + 3)];
  const shape = svg(
    "g",
    { fill: color("send"), stroke: color("send") },
    svg("path", {
      d: `M${at(start, offset)} C${at(start + length / 12, bend)} ${at(neck - length / 12, bend)} ${at(neck, offset)}`,
      fill: "none",
      "stroke-width": width,
    }),
    svg("polygon", { points: head.join(" "), stroke: "none" }),
  );
  // The table of links is the keyboard's way to the same figures.
  shape.dataset.tip = `Chip ${String(from)} to ${String(to)}: ${bytes(size)}, busy ${percent(utilization)} of the time`;
  return shape;
}

/** Filled from below as far as it waited for other chips. */
function box(number: number, waiting: number, [x, y]: Place, pick?: (chip: number) => void): SVGElement {
  const frame = { x: x - side / 2, y: y - side / 2, width: side, height: side };
  const shape = svg(
    "g",
    {},
    svg("rect", { ...frame, fill: color("surface") }),
    svg("rect", {
      ...frame,
      y: y + side * (0.5 - waiting),
      height: side * waiting,
      fill: color("chip_wait"),
      opacity: 0.55,
    }),
    svg("rect", { ...frame, fill: "none", stroke: color("muted") }),
    svg("text", { x, y: y + 5, "text-anchor": "middle" }, String(number)),
  );
  const tip = `Chip ${String(number)} waited for others ${percent(waiting)} of its time`;
  annotate(shape, tip, pick && (() => pick(number)));
  return shape;
}

export function sliceMap(slice: SliceFigures, pick?: (chip: number) => void): Child {
  const places = placesOf(slice);
  const [width, height] = [0, 1].map((axis) => margin + Math.max(...places.map((place) => place[axis]!)));
  const drawn = slice.links.filter(({ from, to }) => places[from] && places[to]);
  return [
    svg(
      "svg",
      { class: "slice-map", viewBox: [0, 0, width, height].join(" "), width: 1.25 * width!, height: 1.25 * height! },
      drawn.map((link) => arrow(link, places[link.from]!, places[link.to]!)),
      slice.chips.map((chip, number) => box(number, shareWaiting(chip), places[number]!, pick)),
    ),
    legend({
      chip_wait: term("Filled as far as it waited for others", causeTerms.chip_wait.meaning),
      ...(drawn.length > 0 && { send: term("Thicker is busier", terms.linkUse.meaning) }),
    }),
    drawn.length < slice.links.length &&
      h("p", { class: "quiet" }, "Links through chips that are outside the mesh are only in the table."),
  ];
}
