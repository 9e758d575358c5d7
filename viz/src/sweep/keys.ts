// The keys that a sweep varies, with their values in order and labelled.
import { setting } from "../ui/format";

interface Valued {
  values: Record<string, unknown>;
}

export interface SweptKey {
  key: string;
  /** Without "tiling." and the like, if that leaves it unambiguous. */
  name: string;
  /** Numbers in rising order; anything else in the order of the points. */
  values: unknown[];
  /** One for each value. */
  labels: string[];
  /** Where each value stands in `values`, by its JSON. */
  ranks: Map<string, number>;
}

export function isSame(a: unknown, b: unknown): boolean {
  return a === b || (typeof a === "object" && JSON.stringify(a) === JSON.stringify(b));
}

/** Where the point's value stands among the key's. */
export function rankOf(point: Valued, { key, ranks }: SweptKey): number {
  return ranks.get(JSON.stringify(point.values[key])) ?? -1;
}

export function labelOf(point: Valued, key: SweptKey): string {
  return key.labels[rankOf(point, key)] ?? setting(point.values[key.key]);
}

/** "batch = 8, sharding = fsdp" */
export function describePoint(point: Valued, keys: SweptKey[]): string {
  return keys.map((key) => `${key.name} = ${labelOf(point, key)}`).join(", ");
}

/** By dotted key. Anything but an object is one field with an empty key. */
function fieldsOf(value: unknown, path: string[] = []): [string, unknown][] {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return [[path.join("."), value]];
  return Object.entries(value).flatMap(([key, each]) => fieldsOf(each, [...path, key]));
}

/** An object is labelled by the fields that tell it from the others. */
function labelsOf(values: unknown[]): string[] {
  const all = values.map((value) => new Map(fieldsOf(value)));
  const shared = [...all[0]!].filter(([key, value]) => all.every((other) => isSame(other.get(key), value)));
  return all.map((fields, i) => {
    const telling = [...fields].filter(([key]) => !shared.some(([each]) => each === key));
    return telling.map(([key, value]) => `${key && `${key}=`}${setting(value)}`).join(" ") || setting(values[i]);
  });
}

export function sweptKeys(points: Valued[]): SweptKey[] {
  const keys = [...new Set(points.flatMap(({ values }) => Object.keys(values)))];
  const short = (key: string) => key.replace(/^(tiling|shape|params)\./, "");
  return keys.map((key) => {
    const values = [...new Map(points.map(({ values }) => [JSON.stringify(values[key]), values[key]])).values()];
    if (values.every((value) => typeof value === "number")) values.sort((a, b) => a - b);
    const isAmbiguous = keys.some((other) => other !== key && short(other) === short(key));
    const ranks = new Map(values.map((value, rank) => [JSON.stringify(value), rank]));
    return { key, name: isAmbiguous ? key : short(key), values, labels: labelsOf(values), ranks };
  });
}

/** Keys that only ever change together, as "shape.q_len, shape.kv_len" does, become one. */
export function joinLinked([first, ...others]: SweptKey[], points: Valued[]): SweptKey[] {
  if (!first) return [];
  const examples: Valued[] = [];
  for (const point of points) examples[rankOf(point, first)] = point;
  const isLinked = ({ key, values }: SweptKey) =>
    values.length === first.values.length &&
    points.every((point) => isSame(point.values[key], examples[rankOf(point, first)]!.values[key]));
  const linked = [first, ...others.filter(isLinked)];
  const labels = examples.map((example) => {
    const each = linked.map((key) => labelOf(example, key));
    return new Set(each).size === 1 ? each[0]! : each.join(", ");
  });
  const rest = others.filter((key) => !linked.includes(key));
  return [{ ...first, name: linked.map(({ name }) => name).join(", "), labels }, ...joinLinked(rest, points)];
}
