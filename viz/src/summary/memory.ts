// What takes the space in VMEM, and which tensors make the traffic to HBM.
import { type Figures, movedBytes, type TensorTraffic, type Vmem } from "../data/report";
import { color, seriesColor } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { bytes, percent, ratio } from "../ui/format";
import { terms } from "../ui/glossary";
import { numeric, table, textual } from "../ui/table";
import { bar, swatch } from "../ui/widgets";

export function vmemMap(vmem: Vmem): Child {
  const parts = [
    ...[...vmem.buffers]
      .sort((a, b) => a.address - b.address)
      .map(({ name, type, copies, bytes }, i) => ({
        name,
        what: copies === 2 ? `${type}, double-buffered` : type,
        size: bytes,
        fill: seriesColor(i),
      })),
    { name: "spills", what: "values that outlive the registers", size: vmem.spill_bytes, fill: color("spills") },
    { name: "reserved", what: "the TPU compiler's scratch", size: vmem.reserved_bytes, fill: color("latency") },
  ].filter(({ size }) => size > 0);
  type Part = (typeof parts)[number];

  const map = bar(
    parts.map(({ name, size, fill }) => ({ share: size / vmem.used_bytes, fill, tip: `${name}: ${bytes(size)}` })),
  );
  map.classList.add("map");
  const limit = `the limit of ${bytes(vmem.limit_bytes)}; a core has ${bytes(vmem.capacity_bytes)}`;
  return [
    map,
    h(
      "p",
      { class: "quiet" },
      `${bytes(vmem.used_bytes)} is ${percent(vmem.used_bytes / vmem.limit_bytes)} of ${limit}.`,
    ),
    table<Part>(
      "buffers",
      [
        { ...textual("Buffer", ({ name }) => name), cell: ({ name, fill }) => [swatch(fill), name] },
        textual("Holds", ({ what }) => what),
        numeric({ name: "Size", meaning: "Padding and every copy included." }, ({ size }) => size, bytes),
      ],
      parts,
    ),
  ];
}

export function tensorTraffic({ hbm }: Figures): HTMLElement {
  type Row = TensorTraffic & { name: string };
  const excess = (row: Row) => movedBytes(row) / row.least_bytes;
  return table<Row>(
    "tensors",
    [
      textual("Tensor", ({ name }) => name),
      textual("Type", ({ type }) => type),
      numeric("Read", (row) => row.read_bytes, bytes),
      numeric("Written", (row) => row.write_bytes, bytes),
      {
        ...numeric(terms.excess, excess, ratio),
        cell: (row) => (row.role === "temporary" ? "temporary" : ratio(excess(row))),
      },
    ],
    Object.entries(hbm.tensors).map(([name, traffic]) => ({ ...traffic, name })),
  );
}
