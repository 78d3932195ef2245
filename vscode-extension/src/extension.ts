import { cp, mkdir, mkdtemp, readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import * as vscode from "vscode";
import { Server } from "./server";
import { showStatus } from "./status";
import { revealLocation, View } from "./view";

let activeServer: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const server = (activeServer = new Server(context));
  const matrix = new View(context, server, "matrix", "Commutativity");
  const counterexample = new View(context, server, "counterexample", "Counterexample");
  const { registerCommand } = vscode.commands;
  // The language client registers the server's own commands, such as speclens.relearn.
  context.subscriptions.push(
    showStatus(server),
    registerCommand("speclens.restart", () => server.restart()),
    registerCommand("speclens.showLog", () => server.log.show()),
    registerCommand("speclens.showMatrix", matrix.show.bind(matrix)),
    registerCommand("speclens.showCounterexample", counterexample.show.bind(counterexample)),
    registerCommand("speclens.revealLocation", revealLocation),
    registerCommand("speclens.openExample", (name?: string) => openExample(context, name)),
  );
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await activeServer?.stop();
}

/** Opens a new copy of an example, so that it matches the walkthrough whatever was edited before. */
async function openExample(context: vscode.ExtensionContext, name?: string) {
  const examples = context.asAbsolutePath("dist/examples");
  name ??= await vscode.window.showQuickPick(readdir(examples));
  if (!name) return;
  await mkdir(context.globalStorageUri.fsPath, { recursive: true });
  const copy = join(await mkdtemp(join(context.globalStorageUri.fsPath, "example-")), basename(name));
  await cp(join(examples, basename(name)), copy);
  await vscode.window.showTextDocument(vscode.Uri.file(copy), { viewColumn: vscode.ViewColumn.Beside });
}
