// How one view of a run sends the reader to another.
import type { Address } from "./data/trace";
import type { Slice } from "./data/track";

export interface Links {
  showSlice: (slice: Slice) => void;
  /** Marks the slices of one source line on the timeline. */
  findLine: (file: string, line: number) => void;
  /** Marks the slices of one instruction on the timeline. */
  findInstruction: (address: Address) => void;
  showInstruction: (address: Address) => void;
}
