// A trace's events, sorted into tracks, with the look-ups that link the views.
import type { Instruction, TraceEvent, TraceFile, TraceMetadata } from "./trace_format";
import { type Slice, Track, type TrackName } from "./track";

export interface Span {
  from: number;
  to: number;
}

/** Where an instruction stands in the program. */
export interface InstructionId {
  stage: number;
  pc: number;
}

interface Group {
  pid: number;
  name: TrackName;
  events: TraceEvent[];
}

export class Trace {
  readonly metadata: TraceMetadata;
  readonly tracks: Track[];
  /** The cycles of which there is a record. */
  readonly recorded: Span;
  private readonly stages: Track | undefined;

  constructor(file: TraceFile) {
    this.metadata = file.metadata;
    const { groups, laneOfThread } = groupEvents(file.traceEvents);
    const lastCycle = file.metadata.report?.cycles ?? Infinity;
    this.tracks = groups.map(({ name, events }) =>
      name.kind === "counter" ? Track.ofCounter(name, events, lastCycle) : Track.ofSlices(name, events, laneOfThread),
    );
    this.stages = this.ofKind("stages")[0];

    const cores = this.ofKind("causes");
    this.recorded =
      cores.length === 0
        ? { from: 0, to: 0 }
        : {
            from: Math.min(...cores.map((track) => track.start[0]!)),
            to: Math.max(...cores.map((track) => track.end.at(-1)!)),
          };
  }

  ofKind(kind: string): Track[] {
    return this.tracks.filter((track) => track.name.kind === kind);
  }

  /** The track of this kind on the same core as `slice`. */
  beside(slice: Slice, kind: string): Track | undefined {
    return this.ofKind(kind).find((track) => track.name.process === slice.track.name.process);
  }

  stageAt(cycle: number): number {
    const starts = this.stages?.start ?? [];
    let stage = 0;
    while (stage + 1 < starts.length && starts[stage + 1]! <= cycle) stage++;
    return stage;
  }

  startOfStage(stage: number): number {
    return this.stages?.start[stage] ?? 0;
  }

  /** The recorded cycles of one stage, or of the whole run. It ends at its start or earlier if there are none. */
  spanOf(stage: number | undefined): Span {
    if (stage === undefined) return this.recorded;
    const { from, to } = this.recorded;
    return { from: Math.max(from, this.startOfStage(stage)), to: Math.min(to, this.stages?.end[stage] ?? 0) };
  }

  /** "7.120" is the slice with index 120 on track 7. */
  idOf({ track, index }: Slice): string {
    return `${String(this.tracks.indexOf(track))}.${String(index)}`;
  }

  sliceWithId(id: string | undefined): Slice | undefined {
    const [track = -1, index = -1] = id?.split(".").map(Number) ?? [];
    return this.tracks[track]?.events[index] && this.tracks[track].slice(index);
  }

  instructionOf(slice: Slice): InstructionId | undefined {
    const pc = slice.event.args.pc;
    return pc === undefined ? undefined : { stage: this.stageAt(slice.start), pc };
  }

  instruction({ stage, pc }: InstructionId): Instruction | undefined {
    return this.metadata.stages[stage]?.code[pc];
  }

  /** The DMA that ended a wait, or the wait that a DMA ended. */
  partnerOf(slice: Slice): Slice | undefined {
    const id = slice.event.args.dma;
    const track = id === undefined ? undefined : this.beside(slice, slice.track.name.kind === "dma" ? "causes" : "dma");
    if (!track) return undefined;
    const [first, end] = track.between(slice.start - 1, slice.end + 1);
    for (let i = first; i < end; i++) if (track.events[i]!.args.dma === id) return track.slice(i);
    return undefined;
  }
}

/** Joins the lanes of each track, and gives each counter a track. Empty tracks and notes are left out. */
function groupEvents(events: TraceEvent[]): { groups: Group[]; laneOfThread: Map<number, number> } {
  const processes = new Map<number, string>();
  const groups = new Map<string, Group>();
  const groupOfThread = new Map<number, Group>();
  const laneOfThread = new Map<number, number>();

  const group = (pid: number, key: string, title: string, kind: string): Group => {
    const id = `${String(pid)} ${key}`;
    if (!groups.has(id)) groups.set(id, { pid, name: { process: processes.get(pid) ?? "", title, kind }, events: [] });
    return groups.get(id)!;
  };

  for (const event of events) {
    if (event.ph === "X") {
      groupOfThread.get(event.tid)?.events.push(event);
    } else if (event.ph === "C") {
      group(event.pid, event.name, event.name, "counter").events.push(event);
    } else if (event.name === "process_name") {
      processes.set(event.pid, event.args.name ?? "");
    } else if (event.name === "thread_name") {
      const { name = "", kind = name, lane = 0 } = event.args;
      groupOfThread.set(event.tid, group(event.pid, kind, name, kind));
      laneOfThread.set(event.tid, lane);
    }
  }
  const used = [...groups.values()].filter(({ name, events }) => events.length > 0 && name.kind !== "notes");
  return { groups: used.sort((a, b) => a.pid - b.pid), laneOfThread };
}
