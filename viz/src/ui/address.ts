// The page's address holds the whole view, as in "#timeline?stage=dq&search=exp". Views read it and controls change
// it, so a reload, Back, Forward and a pasted link all take the same path as a click.

/** By key. The key "view" is the name before the "?", and undefined removes a key. */
export type Changes = Record<string, string | undefined>;

interface Watcher {
  owner: Element;
  react: () => void;
  /** One for each value that `react` read. */
  hasChanged: (() => boolean)[];
}

/** Browsers refuse more than about ten changes of address in a second. */
const writeDelayMs = 150;
/** A notebook shows the page in a frame, which has no address to change. */
const hasHistory = location.protocol !== "about:";

const watchers = new Set<Watcher>();
let running: Watcher | undefined;
let parts = parse(location.hash);
let isAdjusting = false;
let pendingWrite: number | undefined;

function parse(fragment: string): Changes {
  const [view = "", ...query] = fragment.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query.join("?"))), view };
}

function fragment(): string {
  const { view = "", ...others } = parts;
  const pairs = Object.entries(others).filter((pair): pair is [string, string] => pair[1] !== undefined);
  // These are legal in a fragment, and keep it readable.
  const query = String(new URLSearchParams(pairs)).replace(/%(2C|2F|3A|40)/g, decodeURIComponent);
  return `#${view}${query && `?${query}`}`;
}

function runAs<T>(watcher: Watcher | undefined, action: () => T): T {
  const outer = running;
  running = watcher;
  try {
    return action();
  } finally {
    running = outer;
  }
}

/** Runs each watcher whose readings have changed. Outer elements come first, so nothing is built twice. */
export function refresh(): void {
  for (const watcher of [...watchers]) {
    if (!watcher.owner.isConnected) watchers.delete(watcher);
    else if (watcher.hasChanged.some((test) => test())) {
      watcher.hasChanged = [];
      runAs(watcher, watcher.react);
    }
  }
}

function flush(): void {
  if (pendingWrite !== undefined && hasHistory) history.replaceState(null, "", fragment());
  pendingWrite = undefined;
}

addEventListener("popstate", () => {
  [parts, isAdjusting, pendingWrite] = [parse(location.hash), false, undefined];
  refresh();
});

export const address = {
  get: (key: string): string | undefined => address.derive(() => parts[key]),

  /** Reads the address through `read`. The watcher then runs again only when the result differs. */
  derive<T>(read: () => T): T {
    const value = runAs(undefined, read);
    running?.hasChanged.push(() => read() !== value);
    return value;
  },

  /** A move that Back undoes. With `kept`, every other key is dropped. */
  go(changes: Changes, kept = Object.keys(parts)): void {
    flush();
    const before = fragment();
    parts = { ...Object.fromEntries(kept.map((key) => [key, parts[key]])), ...changes };
    if (fragment() === before) return;
    if (hasHistory) history.pushState(null, "", fragment());
    isAdjusting = false;
    refresh();
  },

  /** For zooming, typing and the arrow keys: Back undoes a run of these together. */
  adjust(changes: Changes): void {
    if (!isAdjusting) {
      const before = fragment();
      address.go(changes);
      isAdjusting = fragment() !== before;
      return;
    }
    parts = { ...parts, ...changes };
    pendingWrite ??= window.setTimeout(flush, writeDelayMs);
    refresh();
  },
};

/** Runs `react` now, and again whenever what it read of the address changes, for as long as `owner` is on the page. */
export function watch(owner: Element, react: () => void): void {
  const watcher = { owner, react, hasChanged: [] };
  watchers.add(watcher);
  runAs(watcher, react);
}
