// What limits a run, in a sentence, and what usually helps.
import { type Cause, causes, type Figures, movedBytes } from "../data/report";
import { color } from "../ui/colors";
import { h } from "../ui/dom";
import { bytes, count, percent, ratio } from "../ui/format";
import { terms } from "../ui/glossary";

const limits: Record<Figures["bound"], string> = {
  hbm: "HBM bandwidth",
  mxu: "the matrix units",
  vpu: "the vector ALUs",
  eup: "the transcendental unit",
  xlu: "the cross-lane units",
  vmem: "VMEM loads and stores",
  latency: "latency",
  scalar: "scalar code",
  dma_issue: "issuing DMAs",
  dma_wait: "waiting for DMAs",
};

function evidence({ bound, utilization, cycles_by_cause, cycles }: Figures): string {
  if (bound === "hbm") return `HBM runs at ${percent(utilization.hbm)} of its peak.`;
  const share = (cause: Cause) => (cycles_by_cause[cause] ?? 0) / cycles;
  const next = causes
    .filter((cause) => cause !== bound && share(cause) >= 0.05)
    .sort((a, b) => share(b) - share(a))
    .slice(0, 2)
    .map((cause) => `${limits[cause]} (${percent(share(cause))})`);
  const others = next.length > 0 ? `, ahead of ${next.join(" and ")}` : "";
  return `That is the cause of ${percent(share(bound))} of the cycles${others}.`;
}

function remedy({ bound, hbm, vmem, cycles, grid_steps, utilization }: Figures): string {
  switch (bound) {
    case "hbm": {
      const excess = movedBytes(hbm) / hbm.least_bytes;
      if (!Number.isFinite(excess))
        return "All of its traffic is to temporaries, which fusing the stages would remove.";
      return excess > 1.1
        ? `It moves ${ratio(excess)} the least possible: larger blocks or fused stages would move less.`
        : "It moves little more than it must, so only smaller data would help.";
    }
    case "mxu":
      return utilization.mxu >= 0.8
        ? "Little but less matrix work would help: skip masked blocks, and avoid sizes that leave the arrays part empty."
        : `Yet they are only ${percent(utilization.mxu)} busy, so there is time to gain from the other causes.`;
    case "vpu":
    case "eup":
      return "Less elementwise work would help: start with the source lines that cost the most.";
    case "xlu":
      return "Wider blocks need fewer reductions for the same work.";
    case "vmem":
      return vmem.spill_bytes > 0
        ? `Values spill ${bytes(vmem.spill_bytes)} from the registers; smaller compute chunks spill less.`
        : "Do more with each tile between its load and its store.";
    case "latency":
    case "scalar":
      return `A grid step lasts ${count(cycles / Math.max(grid_steps, 1))} cycles; larger blocks spread its fixed cost.`;
    case "dma_issue":
    case "dma_wait":
      return `A DMA moves ${bytes(movedBytes(hbm) / Math.max(hbm.transfers, 1))} on average; larger ones spread their fixed cost.`;
  }
}

/** `trust` says how far the time can be trusted. */
export function verdict(figures: Figures, trust?: string): HTMLElement {
  return h(
    "div",
    { class: "verdict", style: { "--bound": color(figures.bound) } },
    h("h2", { tabindex: 0, tip: terms.bound.meaning }, `Bound by ${limits[figures.bound]}`),
    h("p", {}, `${evidence(figures)} ${remedy(figures)}`),
    trust && h("p", { class: "quiet" }, `Accuracy: ${trust}`),
  );
}
