// Which parts of a tensor the DMAs of one stage touched, and which hold wrong values.
import { blockOf, blockText } from "../data/blocks";
import type { Trace } from "../data/trace";
import type { Slice } from "../data/track";
import { address, watch } from "../ui/address";
import { color, heatColor } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { count, counted } from "../ui/format";
import { blameTerms } from "../ui/glossary";
import { live } from "../ui/live";
import { card, choice, heatLegend } from "../ui/widgets";
import { blameLegend, blockBlame, originOn } from "./blame";
import { CellMap } from "./cell_map";
import { Parts } from "./parts";

/** In the kernel's order of tensors. */
function transfersByTensor(trace: Trace, stage: number, chip: number): Map<string, Slice[]> {
  const byTensor = new Map(Object.keys(trace.metadata.tensors).map((name) => [name, new Array<Slice>()]));
  const { from, to } = trace.spanOf(stage);
  for (const transfer of trace.ofKind("dma", chip).flatMap((track) => track.startingIn(from, to))) {
    byTensor.get(transfer.event.args.tensor ?? "")?.push(transfer);
  }
  return new Map([...byTensor].filter(([, transfers]) => transfers.length > 0));
}

function tensorMap(trace: Trace, tensor: string, transfers: Slice[], menu: Child, marked: () => Slice[]): Child {
  const { report, tensors } = trace.metadata;
  const blockOfTransfer = ({ event }: Slice) => blockOf(event.args, tensors[tensor]!);
  const blocks = transfers.map(blockOfTransfer);
  const parts = new Parts(tensor, tensors[tensor]!, blocks, report?.job.shape?.num_pages);
  const { noun, total, axes } = parts;
  const touches = new Array<number>(total).fill(0);
  for (const part of blocks.flatMap((block) => parts.touchedBy(block))) touches[part]!++;
  const most = Math.max(...touches);
  const { chip } = transfers[0]!.track.name;
  const [blameOf, origin] = [blockBlame(trace, chip, tensor), originOn(trace, chip, tensor)];

  // By logarithms, so that a part touched once still shows beside one touched a hundred times.
  const heat = (times: number) =>
    times === 0 ? color("background") : heatColor(Math.log1p(3 * times) / Math.log1p(3 * most));
  const cells = touches.map((times, part) => {
    const block = parts.blockOf(part);
    const blame = blameOf(block);
    const name = noun === "page" ? `${tensor}, page ${count(part)}` : `${tensor}${blockText(block)}`;
    return {
      item: part,
      blame,
      x: part % axes.x.extent,
      y: Math.floor(part / axes.x.extent),
      fill: blame ? color(blame) : heat(times),
      label: times === 0 ? "" : count(times),
      tip: `${name}: ${counted(times, "DMA")}${blame ? `\n${blameTerms[blame].name}` : ""}`,
    };
  });
  const map = new CellMap(cells, axes);
  watch(map.element, () => {
    const own = marked().filter(({ event }) => event.args.tensor === tensor);
    map.mark(own.flatMap((transfer) => parts.touchedBy(blockOfTransfer(transfer))));
  });

  const size = noun === "block" ? ` of ${parts.sizes.join(" × ")}` : "";
  const touched = `${count(touches.filter(Boolean).length)} of ${counted(total, noun)}${size}`;
  return card(
    {
      name: noun === "page" ? "Pages touched" : "Blocks touched",
      meaning: "How many of this stage's recorded DMAs touched each part. Those of the picked step are outlined.",
    },
    h("div", { class: "toolbar" }, menu, h("span", {}, `${touched}, in ${counted(transfers.length, "DMA")}`)),
    origin &&
      h(
        "p",
        { class: "quiet" },
        `Indices are in this chip's share, which begins at ${tensor}[${origin.join(", ")}] of the whole.`,
      ),
    map.element,
    heatLegend("0", counted(most, "DMA")),
    blameLegend(cells),
  );
}

/** It opens at an output with wrong values, or else at the tensor with the most DMAs. `marked` reads the address. */
export function tensorCard(trace: Trace, stage: number, chip: number, marked: () => Slice[]): Child {
  const byTensor = transfersByTensor(trace, stage, chip);
  const names = [...byTensor.keys()];
  const busiest = [...byTensor].sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
  if (busiest === undefined) return undefined;
  const wrong = trace.metadata.report?.verification?.worst.map(({ output }) => output) ?? [];
  return live(h("div"), () => {
    const tensor = [address.get("tensor") ?? "", ...wrong].find((name) => byTensor.has(name)) ?? busiest;
    const menu = choice("Tensor", names, names.indexOf(tensor), (i) => address.go({ tensor: names[i] }));
    return tensorMap(trace, tensor, byTensor.get(tensor)!, menu, marked);
  });
}
