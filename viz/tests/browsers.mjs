// How the tests and the benchmark start a browser: the one that CHROMIUM or FIREFOX names, else the PATH's.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { env } from "node:process";

function onPath(name) {
  return (env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

/** Without a path, Playwright starts its own. */
export const chromiumOptions = {
  executablePath: env.CHROMIUM ?? onPath("chromium"),
  args: ["--disable-gpu", "--disable-quic"],
};

export const firefoxOptions = {
  executablePath: env.FIREFOX ?? onPath("firefox-esr"),
  // Or it would call its update and settings services as it starts.
  firefoxUserPrefs: { "network.dns.disabled": true, "network.proxy.type": 0 },
};
