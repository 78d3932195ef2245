// Shared webview code. Pages are built from DOM nodes, never from HTML strings, which prevents injection.
import type { ViewRequest, ViewTarget, ViewUpdate } from "../protocol";

/** The state that VS Code keeps while the page is unloaded, and across window reloads. */
interface PageState {
  target?: ViewTarget;
  filter?: string;
  /** The names of the methods of the selected cell. */
  selection?: [row: string, column: string];
}

export type Content = (Node | string | null)[];

const host = acquireVsCodeApi<PageState>();

export function send(request: ViewRequest): void {
  host.postMessage(request);
}

export function getState(): PageState {
  return host.getState() ?? {};
}

export function updateState(change: PageState): void {
  host.setState({ ...getState(), ...change });
}

export function createElement<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]>,
  children: Content = [],
): HTMLElementTagNameMap[K] {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child !== null) node.append(child);
  return node;
}

export function createCode(text: string): HTMLElement {
  return createElement("code", {}, [text]);
}

/** Formats a message of the server, in which code is between backticks. */
export function formatProse(text: string): Content {
  return text.split("`").map((part, index) => (index % 2 ? createCode(part) : part));
}

export function createNote(text: string | null): HTMLElement | null {
  return text === null ? null : createElement("p", { className: "note", role: "status" }, formatProse(text));
}

export interface Page<T> {
  render: (data: T, fileName: string, method?: string) => Content;
  describeEmpty: (fileName: string) => string;
  /** Runs after the content is in the document. `isNew` is false for an update of the same target. */
  onMount?: (isNew: boolean) => void;
}

function renderUpdate<T>(page: Page<T>, { state, data, fileName, method }: ViewUpdate<T>): Content {
  if (data) return page.render(data, fileName, method);
  if (state === "open") return [createNote(page.describeEmpty(fileName))];
  if (state === "stopped") return [createNote(`The server is not running, so there are no results for ${fileName}.`)];
  return [
    createNote(`${fileName} is closed. Its results are shown while it is open.`),
    createElement("button", { id: "open", onclick: () => send({ kind: "open" }) }, [`Open ${fileName}`]),
  ];
}

/** Renders the page whenever its data changes. Elements with an id keep their focus and scroll position. */
export function mountPage<T>(page: Page<T>): void {
  let renderedJson: string | undefined;
  let hadData = false;
  window.addEventListener("message", ({ data: update }: MessageEvent<ViewUpdate<T>>) => {
    const json = JSON.stringify({ ...update, method: undefined });
    if (json === renderedJson && update.method === undefined) return;
    const isSameTarget = JSON.stringify(update.target) === JSON.stringify(getState().target);
    const isNew = !isSameTarget || !hadData || update.method !== undefined;
    [renderedJson, hadData] = [json, update.data !== null];
    if (!isSameTarget) host.setState({ target: update.target });

    const focusedId = document.hasFocus() && document.activeElement?.id;
    const scrolled = [...document.querySelectorAll(".scroll")].map((it) => [it.id, it.scrollLeft, it.scrollTop] as const);
    document.body.replaceChildren(createElement("main", {}, renderUpdate(page, update)));
    if (!isNew) for (const [id, left, top] of scrolled) document.getElementById(id)?.scrollTo(left, top);
    if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
    page.onMount?.(isNew);
  });
  send({ kind: "ready" });
}
