import * as vscode from "vscode";
import type { Status } from "./protocol";
import { isSupportedDocument, type Server } from "./server";

/** A status bar item for the active document. Requesting its status also prioritizes its job. */
export function showStatus(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("speclens", vscode.StatusBarAlignment.Left);
  item.name = "speclens";
  const getActiveDocument = () => vscode.window.activeTextEditor?.document;

  function show({ summary, busy, problem }: Status, command: string, action: string) {
    const icon = busy ? "$(loading~spin) " : problem ? "$(warning) " : "";
    item.text = `${icon}speclens: ${summary}`;
    item.tooltip = problem ? `${problem}\n${action}` : action;
    item.backgroundColor = problem && !busy ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.command = command;
    item.show();
  }

  async function update() {
    const document = getActiveDocument();
    if (!document || !isSupportedDocument(document)) return item.hide();
    const status = await server.execute<Status>("speclens.status", document.uri.toString());
    if (document !== getActiveDocument()) return;
    if (server.isStopped) {
      const problem = "The server is not running. The log has the cause.";
      show({ summary: "server stopped", busy: false, problem }, "speclens.restart", "Click to restart it");
    } else if (!status) item.hide();
    else if (status.busy) show(status, "speclens.cancel", "Click to stop");
    else if (document.languageId === "rust") show(status, "speclens.relearn", "Click to re-learn");
    else show(status, "speclens.recheck", "Click to re-check");
  }

  return vscode.Disposable.from(
    item,
    vscode.window.onDidChangeActiveTextEditor(update),
    server.onDidChange((uri) => (uri === undefined || uri === getActiveDocument()?.uri.toString()) && update()),
  );
}
