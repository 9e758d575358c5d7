// Runs against the two roofs of their chips: HBM bandwidth and the matrix units' peak.
import * as Plot from "@observablehq/plot";
import { type Chip, type Figures, movedBytes } from "../data/report";
import { annotate, chart, eachShape, logScale } from "../ui/chart";
import { color } from "../ui/colors";
import { h } from "../ui/dom";
import { bandwidth, percent, rounded } from "../ui/format";

export interface RooflineRun {
  label: string;
  fill: string;
  figures: Figures;
  chip: Chip;
}

const plain = (value: number) => value.toLocaleString("en-US");
const ridge = (chip: Chip) => chip.peak_flops_per_s / chip.peak_hbm_bytes_per_s;
const roof = (chip: Chip, intensity: number) =>
  Math.min(chip.peak_flops_per_s, intensity * chip.peak_hbm_bytes_per_s) / 1e12;

export function roofline(runs: RooflineRun[]): HTMLElement {
  const points = runs
    .filter(({ figures }) => figures.flops > 0 && movedBytes(figures.hbm) > 0)
    .map((run) => ({
      ...run,
      x: run.figures.flops / movedBytes(run.figures.hbm),
      y: run.figures.flops / run.figures.time_us / 1e6,
    }));
  if (points.length === 0) return h("p", { class: "quiet" }, "With no matrix work, this has no place on a roofline.");

  const chips = [...new Map(points.map(({ chip }) => [JSON.stringify(chip), chip])).values()];
  const intensities = [...points.map(({ x }) => x), ...chips.map(ridge)];
  const [left, right] = [Math.min(...intensities) / 8, Math.max(...intensities) * 6];
  const heights = [...points.map(({ y }) => y), ...chips.flatMap((chip) => [roof(chip, left), roof(chip, right)])];
  const roofLabel = (chip: Chip) =>
    `${chip.name}: ${rounded(chip.peak_flops_per_s / 1e12)} TFLOP/s, ${bandwidth(chip.peak_hbm_bytes_per_s)}`;
  const describe = ({ label, x, y, chip }: (typeof points)[number]) =>
    `${label}: ${rounded(y)} TFLOP/s at ${rounded(x)} FLOP for each byte\n${percent(y / roof(chip, x))} of the roof above it`;

  return chart(() => ({
    height: 240,
    marginLeft: Math.max(...heights) < 5000 ? 44 : 60,
    marginBottom: 42,
    marginTop: 26,
    x: { ...logScale(left, right, 10, plain), label: "FLOP for each HBM byte" },
    y: { ...logScale(Math.min(...heights) / 1.5, Math.max(...heights) * 2, 10, plain), label: "TFLOP/s" },
    color: { type: "identity" },
    marks: [
      chips.map((chip) =>
        Plot.line(
          [left, ridge(chip), right].map((x) => [x, roof(chip, x)]),
          { stroke: color("muted"), strokeWidth: 2 },
        ),
      ),
      Plot.text(chips, {
        x: right,
        y: (chip: Chip) => roof(chip, right),
        text: roofLabel,
        textAnchor: "end",
        dy: -10,
        fill: color("muted"),
      }),
      Plot.ruleX(points, {
        x: "x",
        y1: "y",
        y2: (point: (typeof points)[number]) => roof(point.chip, point.x),
        stroke: color("muted"),
        strokeDasharray: "2 3",
      }),
      Plot.text(points, { x: "x", y: "y", text: "label", dy: 16, stroke: color("surface"), fill: color("text") }),
      Plot.dot(points, {
        x: "x",
        y: "y",
        r: 6,
        fill: "fill",
        stroke: color("surface"),
        render: eachShape(points, (shape, point) => annotate(shape, describe(point))),
      }),
    ],
  }));
}
