// Where a fault or a warning arose. Its message says so, in this form:
//   FILE:LINE: what happened
//     at stage NAME, grid step (i=1, j=2), core 0 of chip 3, cycle 345

export interface SourceLine {
  file: string;
  line: number;
}

/** `stage` and `chip` are left out where the run has only one. */
export interface StepPlace {
  stage: string | undefined;
  indices: number[];
  chip?: number | undefined;
}

export interface Moment extends StepPlace {
  core: number;
  cycle: number;
}

export function lineKey({ file, line }: SourceLine): string {
  return `${file}:${String(line)}`;
}

/** Also reads a `lineKey`. */
export function lineOf(message: string | undefined): SourceLine | undefined {
  const [, file, line] = /^(.*?):(\d+)(?::|$)/.exec(message ?? "") ?? [];
  return file === undefined ? undefined : { file, line: Number(line) };
}

export function momentOf(message: string): Moment | undefined {
  const form = /\n {2}at (?:stage (.+?), )?(?:grid step \((.*?)\), )?(.*)cycle (\d+)/;
  const [, stage, step, place = "", cycle] = form.exec(message) ?? [];
  if (cycle === undefined) return undefined;
  const chip = /chip (\d+)/.exec(place)?.[1];
  return {
    stage,
    indices: step?.match(/(?<==)\d+/g)?.map(Number) ?? [],
    chip: chip === undefined ? undefined : Number(chip),
    core: Number(/core (\d+)/.exec(place)?.[1] ?? 0),
    cycle: Number(cycle),
  };
}

/** The other lines that a message names, such as the second access of a race. `row` is the part that names one. */
export function mentionedLines(message: string, files: string[]): (SourceLine & { row: string })[] {
  const own = lineOf(message);
  const mentions = (row: string, file: string) =>
    row
      .split(`at ${file}:`)
      .slice(1)
      .map((rest) => ({ file, line: parseInt(rest), row: row.trim() }));
  return message
    .split("\n")
    .flatMap((row) => files.flatMap((file) => mentions(row, file)))
    .filter(({ file, line }) => line > 0 && (file !== own?.file || line !== own.line));
}

/** Those that its first row names, such as the owner of a buffer that is raced for. */
export function mentionedChips(message: string): number[] {
  return [
    ...new Set(
      message
        .split("\n")[0]!
        .match(/(?<=\bchip )\d+/g)
        ?.map(Number),
    ),
  ];
}
