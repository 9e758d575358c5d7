// The name and meaning of everything that the viewer measures.

export interface Term {
  name: string;
  meaning: string;
}

export const term = (name: string, meaning: string): Term => ({ name, meaning });

export const unitTerms = {
  mxu: term("MXU", "The matrix units: systolic arrays that do the matrix products."),
  vpu: term(
    "VPU",
    "The vector ALUs: elementwise arithmetic, comparisons and conversions. Compiled code cannot fill every slot, " +
      "so they become the limit below 100%.",
  ),
  eup: term("EUP", "The transcendental unit: exp, tanh, reciprocal and the like."),
  xlu: term("XLU", "The cross-lane units: reductions, transposes and rolls."),
  vmem: term("VMEM ports", "The slots that load vector registers from VMEM and store them, spills included."),
  scalar: term("Scalar", "The scalar core: indices, branches and the start of each DMA."),
  hbm: term("HBM", "The chip's main memory. Its utilization is the share of peak bandwidth."),
};

export const causeTerms = {
  mxu: term("MXU", "The core was limited by the matrix units."),
  vpu: term("VPU", "The core was limited by the vector ALUs."),
  eup: term("EUP", "The core was limited by the transcendental unit: exp, tanh, reciprocal."),
  xlu: term("XLU", "The core was limited by the cross-lane units: reductions and transposes."),
  vmem: term("VMEM ports", "The core was limited by VMEM's load and store slots, spills included."),
  latency: term("Latency", "The core waited for a result, with no unit full."),
  scalar: term("Scalar", "The core ran scalar code: indices, branches and the bookkeeping of grid steps."),
  dma_issue: term("DMA issue", "The core started DMAs, or checked that they had ended."),
  dma_wait: term("DMA wait", "The core was blocked until a DMA ended."),
  chip_wait: term(
    "Chip wait",
    "The core was blocked until another chip, or its own chip's other core, sent, signalled or acknowledged.",
  ),
};

export const workTerms = {
  computed: term("Computed", "The step did its work and built no mask."),
  masked: term("Masked", "The step did its work and built a mask from positions or segment ids."),
  skipped: term(
    "Skipped",
    "The step ran none of its stage's products; in a stage without products, none of its tile instructions.",
  ),
  unfinished: term("Unfinished", "A fault stopped the run during this step."),
};

export const blameTerms = {
  fault: term("Faulted", "The fault arose in this step."),
  wrong: term("Wrong values", "One of the worst elements lies in this block, or was written by this step."),
  suspect: term(
    "Among the wrong values",
    "On every axis, this block, or one that this step wrote, has an index at which some element is wrong.",
  ),
};

export const transferTerms = {
  read: term("Read", "A DMA from HBM; on a counter, the rate of reading."),
  write: term("Write", "A DMA to HBM; on a counter, the rate of writing."),
};

export const linkTerms = {
  send: term(
    "Send",
    "A remote DMA: on its core, from its issue until it has arrived; on a link, while it holds the link.",
  ),
};

export const spaceTerms = {
  buffers: term("Buffers", "VMEM taken by the kernel's blocks and scratch."),
  spills: term("Spills", "VMEM taken by values that outlive the vector registers."),
};

export const terms = {
  time: term("Time", "The simulated length of the run, until its last core ends."),
  cycles: term("Cycles", "Clock cycles, each charged to one cause."),
  stalls: term("Stalls", "The cycles in which the core only waited: for a result (latency), a DMA or another chip."),
  throughput: term("Matrix throughput", "Matrix work executed in a second, without padding. A multiply-add is two."),
  peak: term("Share of peak", "Matrix throughput against the chip's bf16 peak. With int8 or fp8 it can pass 100%."),
  flops: term("Matrix work", "The products' multiplies and adds, without padding."),
  traffic: term("HBM traffic", "The bytes that DMAs read from HBM and wrote to it."),
  least: term("Least", "The least traffic possible: each tensor, or the part that is touched, moved once."),
  excess: term("Moved ÷ least", "How many times the least possible traffic was moved. 1× is ideal."),
  vmem: term("VMEM", "The space needed on each core: buffers, spills and the TPU compiler's own scratch."),
  steps: term("Grid steps", "The steps of the kernel's grid that ran, on all cores."),
  bound: term("Bound", "What limits the run: HBM if at least 60% busy and the busiest, else the largest cause."),
  utilization: term("Utilization", "The share of each unit's slots that were busy. Units work at the same time."),
  causes: term("Cycles by cause", "Every cycle is charged to the busiest unit, or to what the core waited for."),
  roofline: term("Roofline", "The best throughput that HBM and the matrix units allow, by work for each byte moved."),
  flow: term("Data flow", "The bytes between HBM, VMEM and the units, and how busy each was."),
  verification: term("Verification", "The outputs against a float64 host reference, or the expected files."),
  gain: term("Gain", "The time with the job's own choices, divided by this time."),
  waited: term("Waited", "The cycles for which the core was blocked, by a DMA or by another chip."),
  waitedForChips: term("Waited for chips", "The cycles for which the core was blocked by another chip or core."),
  chips: term("Chips", "Each chip's own cycles, on whichever of its cores finished each stage last, and its traffic."),
  sent: term("Sent", "The bytes that remote DMAs took to other chips, counted once however many links they crossed."),
  links: term("Links", "Each direction of each link that carried anything, over the whole run."),
  linkUse: term("Busy", "The share of the run's time for which the link carried a message."),
  busiestLink: term("Busiest link", "The largest share of the run's time for which any link carried a message."),
  fetched: term(
    "Fetched",
    "The bytes of the reads that the step started. A pipeline fetches for the next step. A core's first step in a stage also counts the reads started before it.",
  ),
  startup: term("Start-up", "The cycles from the DMA's issue to its first byte, queueing included."),
};

export function boundTerm(bound: keyof typeof causeTerms | "hbm"): Term {
  return bound === "hbm" ? unitTerms.hbm : causeTerms[bound];
}
