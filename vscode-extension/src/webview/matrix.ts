import type { Matrix } from "../protocol";
import { KINDS, renderPair, renderTypeDetails } from "./details";
import { type Content, createCode, createElement, createNote, getState, mountPage, send, updateState } from "./page";

const KEY_OFFSETS: Record<string, [rows: number, columns: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

const clamp = (index: number, count: number) => Math.max(0, Math.min(index, count - 1));

/** Scrolls the selected cell into the part of the grid that the sticky headers do not cover. */
function scrollToSelection() {
  const [grid, corner] = [document.getElementById("grid"), document.getElementById("corner")];
  if (!grid || !corner) return;
  grid.style.scrollPadding = `${corner.offsetHeight + 2}px 0 0 ${corner.offsetWidth + 2}px`;
  grid.querySelector('[aria-selected="true"]')?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function render(matrix: Matrix, fileName: string, requestedMethod?: string): Content {
  const { methods } = matrix;
  const names = methods.map(({ name }) => name);
  const getKey = (row: number, column: number) => Math.min(row, column) * names.length + Math.max(row, column);
  const pairs = new Map(matrix.pairs.map((pair) => [getKey(pair.first, pair.second), pair]));
  const getKind = (row: number, column: number) => pairs.get(getKey(row, column))?.kind ?? "pending";
  const pairDetails = createElement("section", { id: "details", ariaLive: "polite" });

  if (requestedMethod !== undefined && names.includes(requestedMethod)) {
    const row = names.indexOf(requestedMethod);
    const column = names.find((_, index) => getKind(row, index) === "conditionally");
    updateState({ filter: "", selection: [requestedMethod, column ?? requestedMethod] });
  }
  /** The selected cell is the grid's only tab stop. */
  let [selectedRow = 0, selectedColumn = 0] = getState().selection?.map((name) => Math.max(0, names.indexOf(name))) ?? [];

  function select(row: number, column: number) {
    Object.assign(cells[selectedRow]?.[selectedColumn] ?? {}, { tabIndex: -1, ariaSelected: "false" });
    [selectedRow, selectedColumn] = [row, column];
    Object.assign(cells[row]?.[column] ?? {}, { tabIndex: 0, ariaSelected: "true" });
    updateState({ selection: [names[row] ?? "", names[column] ?? ""] });
    pairDetails.replaceChildren(createElement("div", {}, renderPair(pairs.get(getKey(row, column)))));
    pairDetails.parentElement?.scrollTo(0, 0);
    scrollToSelection();
  }

  function revealMethod() {
    const location = methods[selectedRow]?.location;
    if (location) send({ kind: "reveal", location });
  }

  const listVisibleRows = () => rows.flatMap((row, index) => (row.hidden ? [] : [index]));

  function onkeydown(event: KeyboardEvent) {
    const offset = KEY_OFFSETS[event.key];
    if (offset) {
      const visibleRows = listVisibleRows();
      const row = visibleRows[clamp(visibleRows.indexOf(selectedRow) + offset[0], visibleRows.length)] ?? selectedRow;
      select(row, clamp(selectedColumn + offset[1], names.length));
      cells[selectedRow]?.[selectedColumn]?.focus({ preventScroll: true });
    } else if (event.key === "Enter" || event.key === " ") revealMethod();
    else return;
    event.preventDefault();
  }

  /** Shows the rows whose name contains any word of the filter. */
  function applyFilter() {
    updateState({ filter: filter.value });
    const words = filter.value.toLowerCase().match(/[^\s,]+/g) ?? [""];
    rows.forEach((row, index) => (row.hidden = !words.some((word) => names[index]?.toLowerCase().includes(word))));
    const visibleRows = listVisibleRows();
    select(visibleRows.includes(selectedRow) ? selectedRow : (visibleRows[0] ?? selectedRow), selectedColumn);
  }

  const cells = names.map((rowName, row) =>
    names.map((columnName, column) => {
      const kind = getKind(row, column);
      const label = `${rowName} and ${columnName}: ${KINDS[kind].description}`;
      const onclick = () => {
        select(row, column);
        revealMethod();
      };
      const properties = { id: `cell-${row}-${column}`, className: kind, title: label, ariaLabel: label, tabIndex: -1 };
      return createElement("td", { ...properties, onclick }, [KINDS[kind].symbol]);
    }),
  );
  const createHeading = (scope: string, name: string) => createElement("th", { scope, title: name }, [createCode(name)]);
  const rows = names.map((name, row) => createElement("tr", {}, [createHeading("row", name), ...(cells[row] ?? [])]));
  const filter = createElement("input", {
    id: "filter",
    type: "search",
    placeholder: "Filter rows by method name",
    ariaLabel: "Filter rows by method name",
    value: getState().filter ?? "",
    oninput: applyFilter,
  });
  applyFilter();

  const usedKinds = new Set(cells.flat().map((cell) => cell.className));
  const legend = Object.entries(KINDS)
    .filter(([kind]) => usedKinds.has(kind))
    .map(([className, { symbol, description }]) =>
      createElement("span", {}, [createElement("b", { className }, [symbol]), description]),
    );
  return [
    createElement("h1", {}, [createCode(matrix.instance), ` in ${fileName}`]),
    createNote(matrix.note),
    filter,
    createElement("div", { id: "grid", className: "scroll" }, [
      createElement("table", { className: "matrix", role: "grid", ariaLabel: "Pairs of methods", onkeydown }, [
        createElement("tr", {}, [createElement("th", { id: "corner" }), ...names.map((name) => createHeading("col", name))]),
        ...rows,
      ]),
    ]),
    createElement("p", { className: "legend" }, legend),
    createElement("div", { id: "text", className: "scroll" }, [pairDetails, ...renderTypeDetails(matrix)]),
  ];
}

window.addEventListener("resize", scrollToSelection);
mountPage({
  render,
  describeEmpty: (fileName) => `Nothing has been learned from ${fileName} yet.`,
  onMount: (isNew) => isNew && scrollToSelection(),
});
