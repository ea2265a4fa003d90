// Does what an operator would, on the events that scene.rs describes.
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const [executablePath, base, token, html] = process.argv.slice(2);
const pictures = process.env.OUTBOX_SCREENSHOTS;
const [DESK, PHONE] = [{ width: 1280, height: 800 }, { width: 375, height: 740 }];

async function operate(page) {
  const main = page.locator("main");
  const see = (text, within = main) => within.getByText(text).first().waitFor();
  const follow = (name, within = main) => within.getByRole("link", { name }).first().click();
  const press = (name) => main.getByRole("button", { name }).click();
  const open = (name) => follow(name, page.getByRole("navigation", { name: "Pages", exact: true }));
  const row = (text) => main.getByRole("row").filter({ hasText: text }).first();
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  // Nothing sticks out of either screen, the colours follow the system, and no text has become an element.
  const look = async (name) => {
    await page.waitForLoadState();
    const backgrounds = new Set();
    for (const [size, viewport, colorScheme] of [["phone", PHONE, "dark"], ["desk", DESK, "light"]]) {
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      backgrounds.add(await background());
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide for a ${size}`);
      if (pictures) await page.screenshot({ path: `${pictures}/${name}-${size}.png` });
    }
    assert.equal(backgrounds.size, 2);
    assert.equal(await main.locator("img, script").count(), 0);
  };

  await page.goto(base);
  await see("needs its token");
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await see("2 of 2 need you");
  assert.equal(page.url(), `${base}/`);
  await see("outbox inbox retry");
  assert.equal(await main.locator(".chart").count(), 6);
  await look("overview");

  await open("Map");
  await main.locator("svg a.needs-person", { hasText: "inbox.order.paid" }).waitFor();
  await main.locator("svg a.waiting", { hasText: "inbox.order.shipped" }).waitFor();
  await see("order", row("inbox.order.shipped").locator(".end"));
  await see("billing", row("inbox.order.shipped"));
  await look("map");

  // By keyboard alone.
  await page.keyboard.press("/");
  await page.keyboard.type("order bad-1\n");
  await see("no credit for bad-1");
  const steps = await main.locator(".timeline .badge").allTextContents();
  assert.equal(steps.join(" "), "written sent handled written sent dead written sent parked");
  await look("trace");
  await page.getByRole("searchbox").fill(html);
  await press("Trace");
  await see(`order ${html}`);
  await look("trace-html");
  await follow(`no credit for ${html}`);
  await see(`no credit for ${html}`, main.locator("pre"));
  assert.equal(await main.getByText("eventId").count(), 0);
  await follow("Show the payload");
  await see(JSON.stringify({ order: html }));
  await look("held-event");
  await follow("Skip…");
  await see("never handled");
  await press("Skip 1 event");
  await see("1 event skipped");

  await see("55 events", row("no credit for *"));
  await look("held");
  await page.getByLabel("State").selectOption("late");
  await press("Filter");
  await see("1 event of this kind");
  await follow(html);
  await main.getByRole("heading", { name: html }).waitFor();
  await page.goBack();
  await follow("Skip 1…");
  await press("Skip 1 event");
  await see("1 event skipped");
  await open("Held events");
  await follow("55 events", row("no credit for *"));
  await see("55 events of this kind");
  await follow("Next page");
  await see("First page");
  assert.equal(await main.locator("tbody tr").count(), 5);
  await follow("Paid");
  await follow("Retry…");
  await press("Retry 1 event");
  await see("1 event will be tried");
  const dead = `${base}/held?consumer=billing&state=dead`;
  do await page.goto(dead);
  while (!(await main.getByText("54 events of this kind").count()));
  await follow("Retry 54…");
  await see("and 44 more");
  await look("held-preview");
  await press("Retry 54 events");
  await see("54 events will be tried");

  await open("Outbox");
  await see("order bulky", row("Bulky"));
  await look("outbox");
  await follow("Retry…");
  await press("Retry this event");
  await see("1 event will be tried");
  await follow("Bulky");
  await follow("Show the payload");
  await see("The first 65,536 of 1,200,0");
  await look("outbox-event");
  await follow("Discard…");
  await see("A placeholder goes");
  await press("Discard this event");
  await see("1 event discarded");
  await follow("Scheduled");
  await follow("Placed");
  await see(html);
  await follow("Cancel…");
  await press("Cancel this event");
  await see("1 event cancelled");
  await see("Nothing is scheduled");
  await look("outbox-empty");
  await follow("Replay");
  await page.getByLabel("Aggregate type").fill("order");
  await page.getByLabel("Aggregate id").fill("good");
  await press("Preview");
  await press("Replay 3 events");
  await see("3 events will be sent again");

  // The payment that waited behind the discarded event has now died in turn. The overview follows by itself.
  await open("Overview");
  await see("no credit for bulky");
  const other = await page.context().newPage();
  await other.goto(`${base}/held/change?consumer=billing&action=retry`);
  await other.getByRole("button", { name: "Retry 1 event" }).click();
  await other.getByText("1 event will be tried").waitFor();
  await other.close();
  await see("Nothing needs you");
}

(async () => {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--no-proxy-server"];
  const browser = await chromium.launch({ executablePath, args });
  const page = await (await browser.newContext({ viewport: DESK })).newPage();
  const faults = [];
  page.setDefaultTimeout(60000);
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(`${base}/`) || faults.push(`a request to ${request.url()}`));
  try {
    await operate(page);
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(error, page.url(), await page.innerText("body"));
    process.exitCode = 1;
  }
  await browser.close();
})();
