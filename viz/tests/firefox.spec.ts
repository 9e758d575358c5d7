import { type BrowserType, expect, test } from "@playwright/test";
import { firefoxOptions } from "./browsers.mjs";
import { commas, flash, open, pixelsOf } from "./support";

test("in Firefox, each view of a run works, and a reload and Back keep it", async ({ playwright }) => {
  test.skip(!firefoxOptions.executablePath, "This system packages no Firefox, and FIREFOX names none.");
  // Playwright's `firefox` needs its own patched build. This one speaks WebDriver BiDi, which any Firefox does.
  const browser = await (playwright as unknown as { _bidiFirefox: BrowserType })._bidiFirefox.launch(firefoxOptions);
  try {
    const page = await browser.newPage();
    const errors: string[] = [];
    page.on("pageerror", ({ message }) => errors.push(message));
    const { page: file, report } = flash();
    await open(page, file);
    await expect(page.getByRole("group", { name: "Time" })).toContainText(commas(report.cycles));
    await expect(page.getByRole("region", { name: "Roofline" }).locator("circle")).toBeVisible();

    await page.getByRole("tab", { name: "Timeline" }).click();
    await expect.poll(async () => (await pixelsOf(page, "Tracks", ["mxu"]))[0]).toBeGreaterThan(0.01);
    await page.getByRole("tab", { name: "Tiles" }).click();
    await expect(page.getByLabel("Grid map").locator("[data-tip]")).toHaveCount(16);
    await page.getByRole("tab", { name: "Source" }).click();
    await page.getByRole("button", { name: "Find line in timeline" }).click();
    await expect(page.getByLabel("Matches")).toContainText("1 of");
    await page.reload();
    await expect(page.getByLabel("Matches")).toContainText("1 of");
    await page.evaluate(() => history.back());
    await expect(page.getByRole("tab", { selected: true })).toHaveText("Source");
    expect(errors).toEqual([]);
  } finally {
    await browser.close();
  }
});
