// The text below the matrix: the selected pair, and the type's laws and skipped methods.
import type { Diagram, Law, Matrix, Pair, Result } from "../protocol";
import { type Content, createCode, createElement, createNote, formatProse, send } from "./page";

export const KINDS = {
  always: { symbol: "✓", description: "always" },
  conditionally: { symbol: "if", description: "conditionally" },
  notguaranteed: { symbol: "✗", description: "not guaranteed" },
  inconclusive: { symbol: "?", description: "inconclusive" },
  pending: { symbol: "·", description: "no result yet" },
};

function renderCodeSection(title: string, code: string | null): Content {
  return code === null ? [] : [createElement("h3", {}, [title]), createElement("pre", {}, [code])];
}

function renderResult(result: Result): Content {
  const { kind, condition, precondition, evidence, overflowWitness } = result;
  const getFormula = (text: string | null) => (text === "true" || text === "false" ? null : text);
  const caveat = overflowWitness === null ? "" : ", unless it overflows";
  return [
    createElement("h2", {}, [createCode(result.calls)]),
    createElement("p", {}, [kind === "inconclusive" ? evidence : `${KINDS[kind].description}${caveat}; ${evidence}`]),
    createNote(result.reason),
    ...renderCodeSection("They commute when", getFormula(condition)),
    ...renderCodeSection("They commute if this holds before the calls", precondition === condition ? null : getFormula(precondition)),
    ...renderCodeSection("Calls whose order matters", result.witness),
    ...renderCodeSection("Calls whose order matters under overflow checks", overflowWitness),
    createNote(result.obstacle && `Not proved: ${result.obstacle}`),
  ];
}

export function renderPair(pair: Pair | undefined): Content {
  if (!pair) return [createNote(KINDS.pending.description)];
  const { obligation, cases } = pair;
  const onclick = () => obligation && send({ kind: "obligation", arguments: obligation });
  return [
    ...(cases.length ? cases : [pair]).flatMap(renderResult),
    obligation && createElement("button", { id: "obligation", onclick }, ["Open the proof obligation"]),
  ];
}

/** A row that receives from another has an arrow on the sender's side, with the sender's row number. */
function renderDiagram({ columns, rows }: Diagram) {
  const headings = ["", ...columns].map((name) => createElement("th", { scope: "col" }, [createCode(name)]));
  const body = rows.map(({ column, text, source_row: sourceIndex }, index) => {
    const sourceColumn = sourceIndex === null ? undefined : rows[sourceIndex]?.column;
    const cells = columns.map((_, cellColumn) => {
      if (cellColumn === column) return createElement("td", {}, [createCode(text)]);
      const arrow = cellColumn < column ? `${(sourceIndex ?? 0) + 1} →` : `← ${(sourceIndex ?? 0) + 1}`;
      return createElement("td", { className: "arrow" }, [cellColumn === sourceColumn ? arrow : null]);
    });
    return createElement("tr", {}, [createElement("th", { scope: "row" }, [String(index + 1)]), ...cells]);
  });
  return createElement("table", { className: "diagram" }, [createElement("tr", {}, headings), ...body]);
}

function renderLaw({ title, verdict, reason, diagram, witness }: Law): Content {
  return [
    createElement("p", {}, formatProse(`${title}: ${verdict}`)),
    createNote(reason),
    diagram && renderDiagram(diagram),
    witness && createElement("pre", {}, [witness]),
  ];
}

export function renderTypeDetails({ laws, skipped }: Matrix): Content {
  const reasons = skipped.map(({ method, reason }) => createElement("li", {}, formatProse(`\`${method}\` ${reason}`)));
  return [
    ...(laws.length ? [createElement("h2", {}, ["Laws"]), ...laws.flatMap(renderLaw)] : []),
    ...(reasons.length ? [createElement("h2", {}, ["Skipped"]), createElement("ul", {}, reasons)] : []),
  ];
}
