// What a report says of each chip and each link, for a kernel on several chips.
import { type Chip, chipName, type CyclesByCause, type Report } from "./report";

export interface ChipFigures {
  coordinates: number[];
  cycles: number;
  cycles_by_cause: CyclesByCause;
  flops: number;
  hbm_read_bytes: number;
  hbm_write_bytes: number;
  sent_bytes: number;
  received_bytes: number;
}

/** One direction of a link. An end beyond the slice's `chips` is a chip that only passes messages on. */
export interface LinkFigures {
  from: number;
  to: number;
  bytes: number;
  utilization: number;
}

export interface SliceFigures {
  name: string;
  shape: number[];
  mesh: Record<string, number>;
  chips: ChipFigures[];
  /** Those that carried anything. */
  links: LinkFigures[];
}

export function chipCount({ slice }: Report): number {
  return slice?.chips.length ?? 1;
}

/** As a job gives it: a number of chips, or named axes. */
export function meshSetting({ mesh, chips }: SliceFigures): number | object {
  return mesh.chips === chips.length ? chips.length : mesh;
}

export function sentBytes({ slice }: Report): number {
  return slice?.chips.reduce((sum, chip) => sum + chip.sent_bytes, 0) ?? 0;
}

export function busiestLink({ slice }: Report): LinkFigures | undefined {
  return [...(slice?.links ?? [])].sort((a, b) => b.utilization - a.utilization)[0];
}

export function shareWaiting({ cycles_by_cause, cycles }: ChipFigures): number {
  return (cycles_by_cause.chip_wait ?? 0) / (cycles || 1);
}

/** The run's chips as one, with the peaks that its summed work and traffic are to be set against. */
export function allChips(report: Report): Chip {
  const { chip, slice } = report;
  if (!slice) return chip;
  const { length } = slice.chips;
  return {
    ...chip,
    name: `${String(length)} × ${chip.name}`,
    peak_flops_per_s: length * chip.peak_flops_per_s,
    peak_hbm_bytes_per_s: length * chip.peak_hbm_bytes_per_s,
  };
}

/** "v5e", or "4 chips of v5e-8" */
export function machineName({ chip, slice }: Report): string {
  return chipName(slice ? { ...chip, name: `${String(slice.chips.length)} chips of ${slice.name}` } : chip);
}
