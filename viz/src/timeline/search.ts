// Finds slices in the whole trace, by name, by "file:line", or by "@" and an instruction's address.
import type { Address, Trace } from "../data/trace";
import type { Slice, Track } from "../data/track";

export function lineQuery(file: string, line: number): string {
  return `${file}:${String(line)}`;
}

export function instructionQuery({ stage, pc }: Address): string {
  return stage === 0 ? `@${String(pc)}` : `@${String(stage)}.${String(pc)}`;
}

function matcher(trace: Trace, query: string): (track: Track, index: number) => boolean {
  const address = /^@(?:(\d+)\.)?(\d+)$/.exec(query);
  if (address) {
    const [stage, pc] = [Number(address[1] ?? 0), Number(address[2])];
    return (track, i) => {
      const { args } = track.events[i]!;
      return args.pc === pc && !args.causes && trace.stageAt(track.start[i]!) === stage;
    };
  }
  if (/:\d+$/.test(query)) return (track, i) => track.events[i]!.args.line?.endsWith(query) ?? false;

  const wanted = query.toLowerCase();
  const known = new Map<string, boolean>();
  const holds = (text: string) => {
    if (!known.has(text)) known.set(text, text.toLowerCase().includes(wanted));
    return known.get(text)!;
  };
  return (track, i) => holds(track.events[i]!.name) || holds(track.events[i]!.cat);
}

export class Search {
  /** For each track, a 1 for each slice that matches. */
  readonly matches = new Map<Track, Uint8Array>();
  /** In order of time. */
  readonly found: Slice[] = [];
  position = -1;

  constructor(trace: Trace, query: string) {
    const isMatch = matcher(trace, query);
    for (const track of trace.tracks.filter(({ isCounter }) => !isCounter)) {
      const matched = new Uint8Array(track.events.length);
      for (let i = 0; i < matched.length; i++) {
        if (!isMatch(track, i)) continue;
        matched[i] = 1;
        this.found.push(track.slice(i));
      }
      this.matches.set(track, matched);
    }
    this.found.sort((a, b) => a.start - b.start);
  }

  /** Goes to the next match or the one before. The first move starts at `cycle`. */
  move(step: 1 | -1, cycle: number): Slice | undefined {
    if (this.found.length === 0) return undefined;
    const next = this.position < 0 ? this.found.findIndex(({ start }) => start >= cycle) : this.position + step;
    this.position = this.position < 0 ? Math.max(next, 0) : (next + this.found.length) % this.found.length;
    return this.found[this.position];
  }
}
