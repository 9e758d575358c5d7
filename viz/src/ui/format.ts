// Numbers with their units.

export function count(value: number): string {
  return Math.round(value).toLocaleString("en-US");
}

export function counted(value: number, noun: string, plural = `${noun}s`): string {
  return `${count(value)} ${value === 1 ? noun : plural}`;
}

/** Three significant digits, and never an exponent for a large number. */
export function rounded(value: number): string {
  if (value === 0) return "0";
  return Math.abs(value) >= 99.95 ? count(value) : value.toPrecision(3);
}

/** A count such as a model's parameters: "8.03 B". */
export function large(value: number): string {
  return scaled(value, 1000, ["", "k", "M", "B", "T"]).trim();
}

export function percent(share: number): string {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

export function ratio(value: number): string {
  return Number.isFinite(value) ? `${rounded(value)}×` : "–";
}

function scaled(value: number, base: number, names: string[]): string {
  let step = 0;
  while (step + 1 < names.length && Math.abs(value) >= base ** (step + 1)) step++;
  return `${rounded(value / base ** step)} ${names[step]!}`;
}

export function bytes(value: number): string {
  return value < 1024 ? `${count(value)} B` : scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

export function duration(microseconds: number): string {
  return microseconds === 0 ? "0" : scaled(microseconds * 1000, 1000, ["ns", "µs", "ms", "s"]);
}

export function flops(value: number): string {
  return scaled(value, 1000, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"]);
}

export function bandwidth(bytesPerSecond: number): string {
  return `${rounded(bytesPerSecond / 1e9)} GB/s`;
}

/** A value from a job, as it would be written there. */
export function setting(value: unknown): string {
  if (value === undefined) return "–";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** The file's name, with as many of its folders as tell it from the other `paths`. */
export function shortPath(path: string, paths: string[]): string {
  const parts = path.split("/");
  const tails = parts.map((_, i) => parts.slice(-1 - i).join("/"));
  return tails.find((tail) => !paths.some((other) => other !== path && `/${other}`.endsWith(`/${tail}`))) ?? path;
}

/** Cuts the "folder/file:line" that opens a message down to "file:line". */
export function withoutFolders(message: string): string {
  return message.replace(/^(?:\/[^:]*|[^\s:]*)\/(?=[^/:]+:\d)/, "");
}
