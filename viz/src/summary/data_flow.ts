// HBM, VMEM and the units, with the bytes between them.
import type { Figures, Report, Unit } from "../data/report";
import { color } from "../ui/colors";
import { svg } from "../ui/dom";
import { bandwidth, bytes, percent } from "../ui/format";
import { terms, unitTerms } from "../ui/glossary";
import { memoryTraffic } from "./slice";

const [boxWidth, linkWidth, height] = [104, 104, 200];
const columnLeft = (column: number) => column * (boxWidth + linkWidth) + 1;

interface Box {
  column: number;
  top: number;
  height: number;
  name: string;
  lines: string[];
  share: number;
  fill: string;
  tip: string;
}

/** Filled from the left as far as it is busy or full. */
function box({ column, top, height, name, lines, share, fill, tip }: Box): SVGElement {
  const frame = { x: columnLeft(column), y: top, height, rx: 6 };
  const firstLine = top + height / 2 - 8 * lines.length + 4;
  return svg(
    "g",
    { tip, tabindex: 0, "text-anchor": "middle" },
    svg("rect", { ...frame, width: boxWidth, fill: color("surface"), stroke: fill }),
    svg("rect", { ...frame, width: boxWidth * Math.min(share, 1), fill, opacity: 0.22 }),
    [name, ...lines].map((text, i) =>
      svg("text", { x: frame.x + boxWidth / 2, y: firstLine + 16 * i, "font-weight": i === 0 ? 600 : 400 }, text),
    ),
  );
}

interface Link {
  /** It leaves this column on the right. */
  column: number;
  name: string;
  moved: number;
  towardUnits: boolean;
}

function link({ column, name, moved, towardUnits }: Link, largest: number, seconds: number): SVGElement {
  const [left, right] = [columnLeft(column) + boxWidth + 5, columnLeft(column + 1) - 5];
  const [tail, tip, neck] = towardUnits ? [left, right, right - 12] : [right, left, left + 12];
  const y = towardUnits ? 0.3 * height : 0.72 * height;
  const half = 0.75 + 7 * Math.sqrt(moved / (largest || 1));
  const outline = [tail, y - half, neck, y - half, neck, y - half - 5, tip, y];
  outline.push(neck, y + half + 5, neck, y + half, tail, y + half);
  const x = (left + right) / 2;
  return svg(
    "g",
    { tip: `${name}: ${bytes(moved)}`, tabindex: 0, "aria-label": name, "text-anchor": "middle" },
    svg("polygon", { points: outline.join(" "), fill: color(towardUnits ? "read" : "write") }),
    svg("text", { x, y: y - 19, "font-weight": 600 }, bytes(moved)),
    svg("text", { x, y: y + 28, class: "quiet" }, bandwidth(moved / seconds)),
  );
}

function diagram({ hbm, vmem, utilization, time_us }: Figures, { chip }: Report): SVGElement {
  // VMEM's totals include the DMAs' side of it.
  const links: Link[] = [
    { column: 0, name: "DMA reads", moved: hbm.read_bytes, towardUnits: true },
    { column: 0, name: "DMA writes", moved: hbm.write_bytes, towardUnits: false },
    { column: 1, name: "Loads", moved: Math.max(vmem.read_bytes - hbm.write_bytes, 0), towardUnits: true },
    { column: 1, name: "Stores", moved: Math.max(vmem.write_bytes - hbm.read_bytes, 0), towardUnits: false },
  ];
  const largest = Math.max(...links.map(({ moved }) => moved));
  const computeUnits: Unit[] = ["mxu", "vpu", "eup", "xlu"];
  const pitch = (height + 6) / computeUnits.length;

  return svg(
    "svg",
    { class: "data-flow", viewBox: `0 -1 ${String(columnLeft(2) + boxWidth + 1)} ${String(height + 2)}` },
    box({
      column: 0,
      top: 0,
      height,
      name: "HBM",
      lines: [`${percent(utilization.hbm)} of`, bandwidth(chip.peak_hbm_bytes_per_s)],
      share: utilization.hbm,
      fill: color("hbm"),
      tip: unitTerms.hbm.meaning,
    }),
    box({
      column: 1,
      top: 0,
      height,
      name: "VMEM",
      lines: [`${bytes(vmem.used_bytes)} of`, bytes(vmem.limit_bytes)],
      share: vmem.used_bytes / vmem.limit_bytes,
      fill: color("vmem"),
      tip: terms.vmem.meaning,
    }),
    computeUnits.map((unit, i) =>
      box({
        column: 2,
        top: i * pitch,
        height: pitch - 6,
        name: unitTerms[unit].name,
        lines: [`${percent(utilization[unit])} busy`],
        share: utilization[unit],
        fill: color(unit),
        tip: unitTerms[unit].meaning,
      }),
    ),
    links.map((each) => link(each, largest, time_us / 1e6)),
  );
}

export function dataFlow(report: Report, figures: Figures = report): Element {
  return report.slice ? memoryTraffic(report, figures) : diagram(figures, report);
}
