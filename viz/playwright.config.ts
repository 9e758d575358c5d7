import { defineConfig } from "@playwright/test";
import { chromiumOptions } from "./tests/browsers.mjs";

export default defineConfig({
  testDir: "tests",
  outputDir: "../build/viz/test-results",
  reporter: "line",
  workers: 1,
  timeout: 60_000,
  expect: { timeout: 15_000 },
  use: { viewport: { width: 1440, height: 900 }, launchOptions: chromiumOptions },
});
