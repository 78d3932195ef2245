import type { Counterexample, Step } from "../protocol";
import { type Content, createCode, createElement, createNote, mountPage, send } from "./page";

/** A step is a heading line with its values below it, so that long values wrap in a narrow panel. */
function renderStep({ number, location, label, from, derives, values }: Step) {
  const link =
    location &&
    createElement("button", { id: `step-${number}`, className: "link", onclick: () => send({ kind: "reveal", location }) }, [
      label ?? `line ${location.range.start.line + 1}`,
    ]);
  const premises = from.length ? ` from step${from.length > 1 ? "s" : ""} ${from.join(", ")}` : "";
  const assignments = values.map(([name, value]) => createElement("code", { className: "value" }, [`${name} = ${value}`]));
  return createElement("li", { value: number }, [
    createElement("div", {}, [link, " derives ", createCode(derives), premises]),
    createElement("div", {}, assignments),
  ]);
}

function render({ steps, note }: Counterexample, fileName: string): Content {
  return [
    createElement("h1", {}, [`Counterexample in ${fileName}`]),
    createNote(note),
    createElement("ol", { id: "steps", className: "steps scroll" }, steps.map(renderStep)),
  ];
}

mountPage({ render, describeEmpty: (fileName) => `There is no counterexample in ${fileName}.` });
