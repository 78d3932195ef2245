import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { watch } from "node:fs/promises";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Editor } from "./editor.mjs";

const editor = new Editor();
before(() => editor.start({ "stock.rs": generateWideType() }));
after(() => editor.stop());

// Each step starts where the one before it ended, so the first failure ends the run.
let failed = false;
function step(name, action) {
  test(name, async (t) => {
    if (failed) return t.skip();
    await action().catch(async (error) => {
      failed = true;
      await editor.takeScreenshot("failure");
      throw error;
    });
  });
}

/** The line and column at which `text` first occurs in an example. */
function findPosition(example, text) {
  const source = readFileSync(join(editor.directory, "examples", example), "utf8");
  const lines = source.slice(0, source.indexOf(text)).split("\n");
  return [lines.length, lines.at(-1).length + 1];
}

step("Rust is learned once the workspace is trusted", async () => {
  const { page } = editor;
  await editor.open("map.rs");
  await editor.getLens("Learn (builds and runs this code)").waitFor();
  await editor.getStatusItem("speclens: not learned").waitFor();

  await editor.getStatusItem("Restricted Mode").click();
  await page.getByRole("button", { name: /^Trust\b/ }).first().click();
  await page.keyboard.press("Escape");
  await editor.open("map.rs");
  await editor.getLens("commutes always with").waitFor();
  await editor.getStatusItem("speclens: 10 pairs, proved").waitFor();
  await editor.runCommand("View: Toggle Primary Side Bar Visibility");
  await editor.takeScreenshot("lenses");
});

step("a hover shows the conditions, and Re-learn learns again", async () => {
  const hover = await editor.showHover(...findPosition("map.rs", "put("));
  await hover.locator("li", { hasText: "k1 != k2" }).first().waitFor();
  await editor.takeScreenshot("hover");
  await editor.page.keyboard.press("Escape");

  // The lens may be back before a test can see it change, but the new result stays in the cache.
  const results = join(editor.directory, "cache/results");
  const watcher = watch(results, { signal: AbortSignal.timeout(120_000) });
  await Promise.all([watcher.next(), editor.getLens("Re-learn").click()]);
  await watcher.return();
  await editor.getStatusItem("speclens: 10 pairs, proved").waitFor();
});

step("the matrix answers to mouse and keyboard", async () => {
  await editor.getLens("commutes always with").click();
  const { view } = editor;
  await view.getByLabel("get and get: always").click();
  await editor.getActiveLine(findPosition("map.rs", "fn get")[0]).waitFor();
  await editor.page.keyboard.press("ArrowUp");
  await view.locator("#details h2", { hasText: /put\(.* and get\(/ }).waitFor();
  assert.match(await view.locator("#details").innerText(), /k1 != k2[^]*Map::new\(\)/);
  await editor.takeScreenshot("matrix");

  await editor.runCommand("Toggle between Light/Dark Themes");
  await view.locator("body.vscode-light").waitFor();
  await editor.takeScreenshot("matrix-light");
  await editor.runCommand("Toggle between Light/Dark Themes");

  await view.getByText("Open the proof obligation").click();
  await editor.page.locator(".tab.active", { hasText: "Map.put.get.smt2" }).waitFor();
  await editor.getStatusItem("speclens: safe").waitFor();
  await editor.takeScreenshot("obligation");
  await editor.runCommand("View: Close All Editors");
});

step("invariants appear inline and follow an edit", async () => {
  await editor.open("counter.smt2");
  await editor.getHint(/declare-fun.*(2\s\*\sx\s==\sy|y\s==\s2\s\*\sx)/).waitFor();
  await editor.getLens(/^safe/).waitFor();
  await editor.takeScreenshot("invariants");

  await editor.goTo(...findPosition("counter.smt2", "2 n)"));
  await editor.page.keyboard.type("1");
  await editor.getLens(/^unsafe/).waitFor();
  await editor.runCommand("File: Revert File");
  await editor.getLens(/^safe/).waitFor();
});

step("both languages work side by side", async () => {
  await editor.runCommand("View: Close All Editors");
  await editor.open("map.rs");
  await editor.runCommand("View: New Editor Group to the Right");
  await editor.open("counter.smt2");
  await editor.getHint(/declare-fun/).waitFor();
  await editor.runCommand("View: Focus First Editor Group");
  await editor.runCommand("Increase Editor Width");
  await editor.runCommand("Increase Editor Width");
  const hover = await editor.showHover(...findPosition("map.rs", "put("));
  await hover.locator("li", { hasText: "k1 != k2" }).first().waitFor();
  await editor.takeScreenshot("overview");
  await editor.runCommand("View: Close All Editors");
});

step("a counterexample's steps lead to their clauses", async () => {
  await editor.open("overdraft.smt2");
  await editor.page.locator(".squiggly-error").first().waitFor({ state: "attached" });
  await editor.getLens(/^unsafe/).click();
  await editor.view.getByText("balance = -20").first().waitFor();
  await editor.view.locator("#step-2").click();
  await editor.getActiveLine(15).waitFor();
  await editor.takeScreenshot("counterexample");
});

step("a view says so when its file is closed, and can open it again", async () => {
  await editor.page.locator(".tab", { hasText: /^overdraft.smt2/ }).click({ button: "middle" });
  await editor.view.getByText("overdraft.smt2 is closed").waitFor();
  await editor.view.getByText("Open overdraft.smt2").click();
  await editor.page.locator(".tab", { hasText: "Counterexample: overdraft.smt2" }).click();
  await editor.view.getByText("balance = -20").first().waitFor();
  await editor.runCommand("View: Close All Editors");
});

/** A type with 22 methods and long names. */
function generateWideType() {
  const fields = ["north", "south", "east", "west", "upper", "lower", "inner", "outer", "front", "rear", "spare"];
  const methods = fields.flatMap((field) => [
    `    pub fn replace_${field}_warehouse_level(&mut self, level: u8) {\n        self.${field} = level;\n    }`,
    `    pub fn current_${field}_warehouse_level(&self) -> u8 {\n        self.${field}\n    }`,
  ]);
  const declarations = fields.map((field) => `${field}: u8`).join(", ");
  return `#[derive(Default)]\npub struct Stock { ${declarations} }\n\nimpl Stock {\n${methods.join("\n")}\n}\n`;
}

/** Fails unless the element is wholly inside the viewport of its frame, and nothing covers its centre. */
async function assertInSight(locator) {
  const isInSight = await locator.evaluate((element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const { ownerDocument: page } = element;
    const isInside = left >= 0 && top >= 0 && right <= page.defaultView.innerWidth && bottom <= page.defaultView.innerHeight;
    return isInside && element.contains(page.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });
  assert.ok(isInSight, `${locator} is out of sight`);
}

step("in a narrow window, a hover links to its method in a matrix that can be filtered", async () => {
  const { page, view } = editor;
  await page.setViewportSize({ width: 800, height: 700 });
  await editor.open("stock.rs");
  await editor.getStatusItem("speclens: 253 pairs").waitFor();
  const hover = await editor.showHover(...findPosition("stock.rs", "current_rear"));
  await hover.locator("li", { hasText: "level2" }).first().waitFor();
  await editor.takeScreenshot("narrow-hover");

  await hover.getByText("Show all").click();
  await view.locator("#details h2", { hasText: /replace_rear.* and current_rear/ }).waitFor();
  await editor.takeScreenshot("narrow-matrix");
  await assertInSight(view.locator('[aria-selected="true"]'));
  await assertInSight(view.locator("#details pre").first());

  await view.locator("#filter").fill("rear");
  assert.equal(await view.locator('th[scope="row"]:visible').count(), 2);
});

step("the matrix keeps its filter and selection across a reload", async () => {
  const { page, view } = editor;
  await Promise.all([page.waitForEvent("load"), editor.runCommand("Developer: Reload Window")]);
  await view.locator("#details h2", { hasText: /replace_rear.* and current_rear/ }).waitFor();
  assert.equal(await view.locator("#filter").inputValue(), "rear");
  await editor.runCommand("View: Close All Editors");
  await page.setViewportSize({ width: 1600, height: 760 });
});

step("the status bar reports a server that cannot start", async () => {
  await editor.open("counter.smt2");
  await editor.getStatusItem("speclens: safe").waitFor();
  editor.writeMachineSettings({ "speclens.server.path": join(editor.directory, "absent") });
  await editor.getStatusItem("speclens: server stopped").waitFor();
  editor.writeMachineSettings({});
  await editor.getStatusItem("speclens: safe").waitFor();
  await editor.runCommand("Notifications: Clear All Notifications");
  await editor.runCommand("View: Close All Editors");
});

step("the walkthrough opens a working example after a restart", async () => {
  await editor.runCommand("speclens: Restart Server");
  await editor.runCommand("Welcome: Open Walkthrough");
  await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "speclens" }).click();
  await editor.page.getByText("See why Horn clauses are safe").first().click();
  await editor.page.getByText("Open counter.smt2").click();
  await editor.getLens(/^safe/).waitFor();
  await editor.takeScreenshot("walkthrough");
});
