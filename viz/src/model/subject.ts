// What a sweep of a model is ranked by: MFU, or for serving, the cost of a token within a time limit.
import type { ModelReport } from "../data/model_report";
import type { Sweep } from "../data/sweep";
import type { Metric, Subject } from "../sweep/subject";
import { bytes, count, duration, percent, rounded } from "../ui/format";
import { modelNotes } from "../words";
import { modelTitle, modelView } from "./model";
import { modelTerms } from "./terms";

const step: Metric<ModelReport> = { term: modelTerms.step, of: (report) => 1000 * report.step_ms, format: duration };
const mfu: Metric<ModelReport> = {
  term: modelTerms.mfu,
  of: (report) => report.mfu,
  format: percent,
  higherIsBetter: true,
};

const byMfu: Subject<ModelReport> = {
  goal: mfu,
  time: step,
  space: { term: modelTerms.hbm, of: (report) => report.hbm_bytes_per_chip, format: bytes },
  others: [mfu, { term: modelTerms.tokens, of: (report) => report.tokens_per_s, format: count, higherIsBetter: true }],
  trends: [mfu, step],
  title: modelTitle,
  notes: modelNotes,
  warnings: (report) => report.warnings,
  summary: modelView,
};

const costTerms = { price_per_million_tokens: modelTerms.price, chip_hours_per_million_tokens: modelTerms.chipHours };

export function modelSubject({ ranked_by }: Sweep<ModelReport>): Subject<ModelReport> {
  const key = (Object.keys(costTerms) as (keyof typeof costTerms)[]).find((each) => each === ranked_by);
  if (!key) return byMfu;
  const cost: Metric<ModelReport> = { term: costTerms[key], of: (report) => report[key] ?? NaN, format: rounded };
  return {
    ...byMfu,
    goal: cost,
    others: [cost, ...byMfu.others],
    trends: [],
    serving: {
      limit: ({ job }) => job.max_step_ms && 1000 * job.max_step_ms,
      isTooSlow: ({ fast_enough }) => fast_enough === false,
    },
  };
}
