// Finds slices by name, cause or file, by "file:line", or by "@" and an instruction's position.
import { causes, totalCycles } from "../data/report";
import type { InstructionId, Span, Trace } from "../data/trace";
import type { Slice, Track } from "../data/track";
import { causeTerms } from "../ui/glossary";

type Matcher = (track: Track, index: number) => boolean;

/** "@52" in stage 0, and "@1.52" in stage 1. */
export function instructionQuery({ stage, pc }: InstructionId): string {
  return stage === 0 ? `@${String(pc)}` : `@${String(stage)}.${String(pc)}`;
}

export function parseInstruction(query: string): InstructionId | undefined {
  const found = /^@(?:(\d+)\.)?(\d+)$/.exec(query);
  return found ? { stage: Number(found[1] ?? 0), pc: Number(found[2]) } : undefined;
}

/** Neighbouring scalar instructions share one slice, which has the position of the first. This finds it for `id`. */
function sharedSliceOf(trace: Trace, id: InstructionId): number | undefined {
  if (totalCycles(trace.instruction(id)?.cycles_by_cause ?? {}) === 0) return undefined;
  const { from, to } = trace.spanOf(id.stage);
  let nearest = -1;
  for (const track of trace.tracks.filter(({ name }) => !["causes", "dma", "link"].includes(name.kind))) {
    for (const { event } of track.startingIn(from, to)) {
      const { pc = -1 } = event.args;
      if (pc <= id.pc) nearest = Math.max(nearest, pc);
    }
  }
  return nearest;
}

function instructionMatcher(trace: Trace, id: InstructionId): Matcher {
  const shared = sharedSliceOf(trace, id);
  return (track, i) => {
    const { args } = track.events[i]!;
    const isOwn = args.pc === id.pc || (track.name.kind === "scalar" && args.pc === shared);
    return isOwn && !args.causes && trace.stageAt(track.start[i]!) === id.stage;
  };
}

function textMatcher({ metadata }: Trace, query: string): Matcher {
  const wanted = query.toLowerCase();
  const known = new Map<string, boolean>();
  const holds = (text = "") => {
    if (!known.has(text)) known.set(text, text.toLowerCase().includes(wanted));
    return known.get(text)!;
  };
  const labels = metadata.report?.labels;
  const wantedCauses = new Set<string>(causes.filter((each) => holds(causeTerms[each].name) || holds(labels?.[each])));
  // Without a dot or a slash it is no file's name, or "k" would match every line of "kernel.py".
  const mayBeFile = /[./]/.test(query);
  return (track, i) => {
    const { name, cat, args } = track.events[i]!;
    return holds(name) || wantedCauses.has(cat) || holds(cat) || (mayBeFile && holds(args.line));
  };
}

function matcher(trace: Trace, query: string): Matcher {
  const id = parseInstruction(query);
  if (id) return instructionMatcher(trace, id);
  if (/:\d+$/.test(query)) return (track, i) => track.events[i]!.args.line?.endsWith(query) ?? false;
  return textMatcher(trace, query);
}

export class Search {
  /** For each track, a 1 for each slice that matches. */
  readonly matches = new Map<Track, Uint8Array>();
  /** In order of time. */
  readonly found: Slice[] = [];

  constructor(trace: Trace, query: string, within: Span, tracks = trace.tracks) {
    const isMatch = matcher(trace, query);
    for (const track of tracks.filter(({ isCounter }) => !isCounter)) {
      const matched = new Uint8Array(track.events.length);
      const [first, end] = track.between(within.from, within.to);
      for (let i = first; i < end; i++) {
        if (!isMatch(track, i)) continue;
        matched[i] = 1;
        this.found.push(track.slice(i));
      }
      this.matches.set(track, matched);
    }
    this.found.sort((a, b) => a.start - b.start);
  }

  /** -1 if the slice is no match. */
  positionOf(slice: Slice | undefined): number {
    return this.found.findIndex(({ event }) => event === slice?.event);
  }

  /** The match after or before `slice`. If that is no match, it is the first from `cycle` on. */
  next(slice: Slice | undefined, step: 1 | -1, cycle: number): Slice | undefined {
    const { found } = this;
    const position = this.positionOf(slice);
    if (position < 0) return found.find(({ start }) => start >= cycle) ?? found[0];
    return found.at((position + step) % found.length);
  }
}
