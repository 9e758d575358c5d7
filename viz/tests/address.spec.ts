import { expect, type Page } from "@playwright/test";
import { backward, commas, drop, flash, inView, naive, open, test } from "./support";

/** Does `expectView` here, after a reload, and where the address is pasted into a new tab. */
async function expectKept(page: Page, expectView: (page: Page) => Promise<void>): Promise<void> {
  await expectView(page);
  await page.reload();
  await expectView(page);
  const pasted = await page.context().newPage();
  await pasted.goto(page.url());
  await expectView(pasted);
  await pasted.close();
}

test("the address keeps the timeline's stage, zoom, search and selection", async ({ page }) => {
  await open(page, backward().page, "timeline");
  await page.getByRole("combobox", { name: "Stage" }).selectOption("dkv");
  await page.getByLabel("Search").fill("exp");
  await page.getByLabel("Search").press("Enter");
  await page.getByLabel("Search").press("Enter");
  await page.getByLabel("Tracks").press("w");
  const { from, length } = await inView(page);
  await expect(page).toHaveURL(new RegExp(`cycles=${String(from)}:${String(from + length)}`));
  const details = await page.getByLabel("Details").textContent();
  await expectKept(page, async (page) => {
    await expect(page.getByRole("combobox", { name: "Stage" })).toHaveValue("dkv");
    await expect(page.getByLabel("Search")).toHaveValue("exp");
    await expect(page.getByLabel("Matches")).toContainText("2 of");
    await expect(page.getByLabel("Details")).toHaveText(details!);
    await expect(page.getByLabel("In view")).toHaveText(`cycles ${commas(from)} to ${commas(from + length)}`);
  });
});

test("the address keeps the grid's axes, colours and step", async ({ page }) => {
  await open(page, flash().page, "tiles");
  await page.getByLabel("Rows").selectOption("h");
  await page.getByLabel("Colour by").selectOption("Waited");
  await page.getByLabel("At i").selectOption("2");
  await page.getByLabel("Grid map").locator('[data-tip^="step (0, 1, 2, 3)"]').click();
  await expectKept(page, async (page) => {
    await expect(page.getByLabel("Rows")).toHaveValue("h");
    await expect(page.getByLabel("Colour by")).toHaveValue("Waited");
    await expect(page.getByLabel("Step", { exact: true })).toContainText("b = 0, h = 1, i = 2, j = 3");
  });
});

test("Back and Forward go through the views, and Back undoes a run of zooms at once", async ({ page }) => {
  const { page: file, report } = flash();
  await open(page, file);
  const tab = page.getByRole("tab", { selected: true });
  await page.getByRole("tab", { name: "Timeline" }).click();
  await page.keyboard.type("www");
  const zoomed = await inView(page);
  await page.getByRole("tab", { name: "Source" }).click();

  await page.goBack();
  await expect(tab).toHaveText("Timeline");
  expect(await inView(page)).toEqual(zoomed);
  await page.goBack();
  expect(await inView(page)).toEqual({ from: 0, length: report.cycles });
  await page.goBack();
  await expect(tab).toHaveText("Summary");
  for (let i = 0; i < 3; i++) await page.goForward();
  await expect(tab).toHaveText("Source");
});

test("an address that names nothing in the document shows each view's start", async ({ page }) => {
  const nonsense = "stage=x&cycles=9:1:a&slice=99.5&unfolded=77,a&line=no:1&instruction=@9.9&step=9&rows=x&tensor=%";
  for (const view of ["nowhere", "timeline", "source", "tiles"]) {
    await open(page, flash().page, `${view}?${nonsense}`);
    await expect(page.getByRole("tabpanel")).toContainText(/cycles/i);
    await expect(page.getByRole("alert")).toHaveCount(0);
  }
});

test("the view of a dropped file is never shown over the page's own data", async ({ page }) => {
  const title = page.getByRole("heading", { level: 1 });
  const dropped = { "naive.json": JSON.stringify(naive().trace) };
  await open(page, flash().page);
  await expect(title).toContainText("flash");
  await drop(page, dropped);
  await page.getByRole("tab", { name: "Tiles" }).click();
  await expect(title).toContainText("naive");

  await page.reload();
  await expect(page.getByText("a view of naive.json")).toBeVisible();
  await drop(page, dropped);
  await expect(page.getByRole("tab", { selected: true })).toHaveText("Tiles");
  await page.evaluate(() => history.go(-2));
  await expect(title).toContainText("flash");
});

test("the theme is remembered", async ({ page }) => {
  await open(page, flash().page);
  const background = () => page.locator("body").evaluate((body) => getComputedStyle(body).backgroundColor);
  const light = await background();
  await page.getByRole("button", { name: "Theme" }).click();
  const dark = await background();
  expect(dark).not.toBe(light);
  await page.reload();
  expect(await background()).toBe(dark);
});
