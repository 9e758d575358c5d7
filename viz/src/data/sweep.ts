// A sweep, as docs/sweeps.md defines it. Its points' reports are all of kernels or all of models.

export interface Point<Report> {
  values: Record<string, unknown>;
  status: string;
  reason?: string;
  report?: Report | null;
  pareto?: boolean;
  tied?: boolean;
  gain?: number | null;
  upstream_call?: string;
  upstream_refusals?: string[];
  verification_error?: { message: string };
}

export interface Sweep<Report> {
  points: Point<Report>[];
  best?: Point<Report> | null;
  groups?: { values: Record<string, unknown>; best?: Point<Report> | null }[];
}

export interface SweptKey {
  key: string;
  /** Without "tiling." and the like, if that leaves it unambiguous. */
  name: string;
  /** Numbers in rising order; anything else in the order of the points. */
  values: unknown[];
}

export function isSame(a: unknown, b: unknown): boolean {
  return a === b || (typeof a === "object" && JSON.stringify(a) === JSON.stringify(b));
}

/** Where the point's value stands among the key's. */
export function rankOf(point: Point<unknown>, { key, values }: SweptKey): number {
  return values.findIndex((value) => isSame(value, point.values[key]));
}

export function sweptKeys(points: Point<unknown>[]): SweptKey[] {
  const keys = [...new Set(points.flatMap(({ values }) => Object.keys(values)))];
  const short = (key: string) => key.replace(/^(tiling|shape|params)\./, "");
  return keys.map((key) => {
    const values = [...new Map(points.map(({ values }) => [JSON.stringify(values[key]), values[key]])).values()];
    if (values.every((value) => typeof value === "number")) values.sort((a, b) => a - b);
    const isAmbiguous = keys.some((other) => other !== key && short(other) === short(key));
    return { key, name: isAmbiguous ? key : short(key), values };
  });
}
