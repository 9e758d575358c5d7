// Checks that a document has the fields that the views rely on. `tpusim view` reads the same outlines.json.
// An outline is one of these, and with a "?" after its key or its name, the value may be absent or null:
//   "number", "string", "boolean"   such a value
//   "result"                        a run's report, or a model's
//   any other name                  the outline of that name
//   [outline], []                   a list of such values, or of anything
//   {key: outline}                  an object; the key "..." names an outline whose fields it has too
import { outlines } from "./outlines.json";

type Outline = string | Outline[] | { [key: string]: Outline };
export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function* gapsInObject(value: JsonObject, outline: Record<string, Outline>, path: string): Generator<string> {
  for (const [key, field] of Object.entries(outline)) {
    const name = key.replace("?", "");
    if (key === "...") yield* gaps(value, field, path);
    else if (name === key || (value[name] ?? null) !== null)
      yield* gaps(value[name], field, path ? `${path}.${name}` : name);
  }
}

/** What `value` lacks, as in "the number hbm.read_bytes". */
export function* gaps(value: unknown, outline: Outline, path = ""): Generator<string> {
  if (Array.isArray(outline)) {
    if (!Array.isArray(value)) yield `the list ${path}`;
    else if (outline[0])
      for (const [i, each] of value.entries()) yield* gaps(each, outline[0], `${path}[${String(i)}]`);
  } else if (typeof outline === "object") {
    if (isObject(value)) yield* gapsInObject(value, outline, path);
    else yield `the object ${path}`;
  } else if (outline.endsWith("?")) {
    if (value !== null) yield* gaps(value, outline.slice(0, -1), path);
  } else if (outline === "result") {
    yield* gaps(value, isObject(value) && "step_ms" in value ? "model" : "report", path);
  } else if (outline in outlines) {
    yield* gaps(value, outlines[outline as keyof typeof outlines], path);
  } else if (typeof value !== outline) {
    yield `the ${outline} ${path}`;
  }
}
