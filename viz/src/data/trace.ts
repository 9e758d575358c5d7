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

/** Each chip is a process, and so is each core that it may have. */
const processesPerChip = 3;

export class Trace {
  readonly metadata: TraceMetadata;
  readonly chips: number;
  readonly tracks: Track[];
  /** The cycles of which there is a record. */
  readonly recorded: Span;
  private readonly stages: Track | undefined;
  private readonly numbered = new Map<string, Map<number, Slice>>();

  constructor(file: TraceFile) {
    this.metadata = file.metadata;
    const { groups, laneOfThread, chips } = groupEvents(file.traceEvents);
    this.chips = chips;
    const lastCycle = file.metadata.report?.cycles ?? Infinity;
    this.tracks = groups.map(({ name, events }) =>
      name.kind === "counter" ? Track.ofCounter(name, events, lastCycle) : Track.ofSlices(name, events, laneOfThread),
    );
    this.stages = this.ofKind("stages")[0];

    const cores = this.ofKind("causes");
    const [starts, ends] = [cores.map((track) => track.start[0]!), cores.map((track) => track.end.at(-1)!)];
    // Cores are simulated ahead of each other, so the limit of events leaves some recorded further than the rest.
    const cutOff = ends.filter((end) => end >= (file.metadata.stopped_at ?? Infinity));
    const to = cutOff.length > 0 ? Math.min(...cutOff) : Math.max(...ends);
    this.recorded = cores.length === 0 ? { from: 0, to: 0 } : { from: Math.min(...starts), to };
  }

  /** Of one chip, or of all. */
  ofKind(kind: string, chip?: number): Track[] {
    return this.tracks.filter(({ name }) => name.kind === kind && name.chip === (chip ?? name.chip));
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

  /** The DMA that ended a wait, which may be another chip's, or the first wait that a DMA ended. */
  partnerOf({ event, track }: Slice): Slice | undefined {
    const { dma } = event.args;
    return dma ? this.byDma(track.name.kind === "causes" ? "dma" : "causes").get(dma) : undefined;
  }

  private byDma(kind: string): Map<number, Slice> {
    if (!this.numbered.has(kind)) {
      const slices = this.ofKind(kind).flatMap((track) =>
        track.events.flatMap(({ args }, i) => (args.dma ? track.slice(i) : [])),
      );
      this.numbered.set(
        kind,
        new Map(slices.sort((a, b) => b.end - a.end).map((each) => [each.event.args.dma!, each])),
      );
    }
    return this.numbered.get(kind)!;
  }
}

export function isWait({ event, track }: Slice): boolean {
  return track.name.kind === "causes" && event.args.dma !== undefined;
}

function trackName(pid: number, process: string, title: string, kind: string): TrackName {
  const [chip, place] = [Math.floor((pid - 1) / processesPerChip), (pid - 1) % processesPerChip];
  const target = /^link_(\d+)$/.exec(kind)?.[1];
  return {
    process,
    title,
    kind: target ? "link" : kind,
    chip,
    core: place > 0 ? place - 1 : undefined,
    target: target ? Number(target) : undefined,
  };
}

/** Joins the lanes of each track, and gives each counter a track. Empty tracks and notes are left out. */
function groupEvents(events: TraceEvent[]): { groups: Group[]; laneOfThread: Map<number, number>; chips: number } {
  const processes = new Map<number, string>();
  const groups = new Map<string, Group>();
  const groupOfThread = new Map<number, Group>();
  const laneOfThread = new Map<number, number>();

  const group = (pid: number, key: string, title: string, kind: string): Group => {
    const id = `${String(pid)} ${key}`;
    if (!groups.has(id))
      groups.set(id, { pid, name: trackName(pid, processes.get(pid) ?? "", title, kind), events: [] });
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
  const chips = Math.ceil(Math.max(1, ...processes.keys()) / processesPerChip);
  return { groups: used.sort((a, b) => a.pid - b.pid), laneOfThread, chips };
}
