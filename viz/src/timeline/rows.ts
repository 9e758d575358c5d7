// Which tracks the timeline shows, in what order and by what names: one chip's in full, or every chip's in brief.
import type { Trace } from "../data/trace";
import type { Track } from "../data/track";

export interface Entry {
  track: Track;
  title: string;
  /** Neighbours in one section share a heading. */
  section: string;
  /** Whether it is one of many rows that are alike, and so is drawn low. */
  isBrief: boolean;
}

/** These are in the first chip's process, but hold for every chip. */
const isShared = ({ name }: Track) => name.kind === "stages" || name.title === "VMEM KiB";

/** The tracks that bear on one chip, or all. */
export function tracksOf({ tracks }: Trace, chip: number | undefined): Track[] {
  if (chip === undefined) return tracks;
  return tracks.filter((track) => isShared(track) || track.name.chip === chip || track.name.target === chip);
}

function inFull(track: Track): Entry {
  return { track, title: track.name.title, section: track.name.process, isBrief: false };
}

const shared = (track: Track): Entry => ({ ...inFull(track), section: "Every chip" });

function oneChip(trace: Trace, chip: number): Entry[] {
  const tracks = tracksOf(trace, chip);
  const links = tracks.filter(({ name }) => name.kind === "link");
  const link = (track: Track): Entry => {
    const { chip: from, title } = track.name;
    return { ...inFull(track), section: "Links", title: from === chip ? title : `Link from chip ${String(from)}` };
  };
  return [
    ...tracks.filter(isShared).map(shared),
    ...links.sort((a, b) => Number(b.name.chip === chip) - Number(a.name.chip === chip)).map(link),
    ...tracks.filter((track) => !isShared(track) && !links.includes(track)).map(inFull),
  ];
}

/** By kind, so that the chips can be compared. */
function allChips(trace: Trace, isWanted: (track: Track) => boolean): Entry[] {
  const hasTwoCores = trace.ofKind("causes").some(({ name }) => name.core === 1);
  const brief = (track: Track): Entry => {
    const { kind, title, chip, core, target } = track.name;
    const owner = `Chip ${String(chip)}`;
    if (kind === "link") return { track, title: `${owner} to ${String(target)}`, section: "Links", isBrief: true };
    return { track, title: hasTwoCores ? `${owner}, core ${String(core)}` : owner, section: title, isBrief: true };
  };
  const wanted = trace.tracks.filter((track) => !isShared(track) && isWanted(track));
  const others = wanted.filter(({ name }) => name.kind !== "causes" && name.kind !== "link");
  const kinds = [...new Set(others.map(({ name }) => name.kind))];
  return [
    ...trace.ofKind("stages").map(shared),
    ...kinds.flatMap((kind) => others.filter(({ name }) => name.kind === kind)).map(brief),
    ...trace.ofKind("causes").map(brief),
    ...trace.ofKind("link").map(brief),
  ];
}

/** Of all chips it has the causes and the links, below any other track that `isWanted`. */
export function entriesOf(trace: Trace, chip: number | undefined, isWanted: (track: Track) => boolean): Entry[] {
  if (trace.chips === 1) return trace.tracks.map(inFull);
  return chip === undefined ? allChips(trace, isWanted) : oneChip(trace, chip);
}
