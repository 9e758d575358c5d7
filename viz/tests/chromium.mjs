// How the tests and the benchmark start the system's Chromium. CHROMIUM names another.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { env } from "node:process";

const names = ["chromium", "chromium-browser", "google-chrome"];
const candidates = (env.PATH ?? "").split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
const executablePath = env.CHROMIUM ?? candidates.find((path) => existsSync(path));
if (!executablePath) throw new Error("Chromium is not on the PATH; install it, or set CHROMIUM to its path.");

export const launchOptions = { executablePath, args: ["--disable-gpu", "--disable-quic"] };
