// Where a fault or a warning arose. Its message says so, in this form:
//   FILE:LINE: what happened
//     at stage NAME, grid step (i=1, j=2), core 0, cycle 345

export interface SourceLine {
  file: string;
  line: number;
}

/** `stage` is left out where the kernel has only one. */
export interface StepPlace {
  stage: string | undefined;
  indices: number[];
}

export function lineKey({ file, line }: SourceLine): string {
  return `${file}:${String(line)}`;
}

/** Also reads a `lineKey`. */
export function lineOf(message: string | undefined): SourceLine | undefined {
  const [, file, line] = /^(.*?):(\d+)(?::|$)/.exec(message ?? "") ?? [];
  return file === undefined ? undefined : { file, line: Number(line) };
}

export function stepOf(message: string): StepPlace | undefined {
  const found = /\n {2}at (?:stage (.+?), )?(?:grid step \((.*?)\), )?.*cycle \d+/.exec(message);
  if (!found) return undefined;
  return { stage: found[1], indices: found[2]?.match(/(?<==)\d+/g)?.map(Number) ?? [] };
}
