// How the tests and the benchmark start Chromium: the one that CHROMIUM names, else the PATH's, else Playwright's own.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { env } from "node:process";

const candidates = (env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));

export const launchOptions = {
  executablePath: env.CHROMIUM ?? candidates.find((path) => existsSync(path)),
  args: ["--disable-gpu", "--disable-quic"],
};
