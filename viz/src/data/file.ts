// From the bytes of a file, gzipped or not, to its JSON.

/** A fault of the file. Its message follows the file's name. */
export class BadFile extends Error {}

const cutShort = "is cut short or damaged. Write it again.";

export function fromBase64(text: string): Blob {
  try {
    const binary = atob(text);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
    return new Blob([bytes]);
  } catch {
    throw new BadFile(cutShort);
  }
}

async function readText(file: Blob): Promise<string> {
  const magic = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  if (magic[0] !== 0x1f || magic[1] !== 0x8b) return file.text();
  try {
    return await new Response(file.stream().pipeThrough(new DecompressionStream("gzip"))).text();
  } catch {
    throw new BadFile(cutShort);
  }
}

export async function readJson(file: Blob): Promise<unknown> {
  if (file.size === 0) throw new BadFile("is empty.");
  const text = await readText(file);
  // A browser gives no text at all for more than about 512 MB.
  if (text === "") throw new BadFile("is too large for a browser. Record a window of the run, with --trace-steps.");

  if (text.slice(0, 1000).includes("<title>tpusim</title>") && text.startsWith("<!")) {
    const embedded = /type="text\/plain">([\w+/=]+)<\/script>/.exec(text);
    if (!embedded) throw new BadFile(cutShort);
    return readJson(fromBase64(embedded[1]!));
  }
  try {
    return JSON.parse(text);
  } catch {
    throw new BadFile(/^\s*[{[]/.test(text) ? cutShort : "is not JSON. Open a report, trace or sweep from tpusim.");
  }
}
