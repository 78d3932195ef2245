// The responses of the server's data commands (docs/editors.md), and the messages of the webviews.
import type { Location } from "vscode-languageclient";

export interface Status {
  summary: string;
  busy: boolean;
  /** The reason why the last job failed, or else the most severe diagnostic of a Rust file. */
  problem: string | null;
}

/** The result for two methods, or for two variants of their operation enums. */
export interface Result {
  kind: "always" | "conditionally" | "notguaranteed" | "inconclusive";
  calls: string;
  /** Rust. It is `true` or `false` if no formula over the calls decides. */
  condition: string;
  evidence: string;
  precondition: string | null;
  /** The reason why the result is not proved. */
  obstacle: string | null;
  /** What is missing for an inconclusive result. */
  reason: string | null;
  witness: string | null;
  /** Calls that fail to commute only when overflow checks are on. */
  overflowWitness: string | null;
}

export interface Pair extends Result {
  /** Indices into the matrix's methods. */
  first: number;
  second: number;
  cases: Result[];
  /** The arguments of `speclens.openObligation`, if the pair has a proof obligation. */
  obligation: unknown[] | null;
}

/** A sequence diagram with one column for each replica. */
export interface Diagram {
  columns: string[];
  /** `source_row` is the row whose operation or state this row receives. */
  rows: { column: number; text: string; source_row: number | null }[];
}

export interface Law {
  title: string;
  verdict: string;
  reason: string | null;
  witness: string | null;
  diagram: Diagram | null;
}

export interface Matrix {
  instance: string;
  /** A notice that the results are stale or incomplete. */
  note: string | null;
  methods: { name: string; location: Location | null }[];
  pairs: Pair[];
  laws: Law[];
  skipped: { method: string; reason: string }[];
}

export interface Step {
  number: number;
  /** The location of the step's clause. */
  location: Location | null;
  label: string | null;
  /** The numbers of the steps that it uses. */
  from: number[];
  /** The name of the derived predicate, or `false`. */
  derives: string;
  values: [name: string, value: string][];
}

export interface Counterexample {
  note: string | null;
  steps: Step[];
}

export interface ViewTarget {
  uri: string;
  /** The path of a type, or the index of a check. Without it, the first with results is shown. */
  selector?: unknown;
}

export interface ViewUpdate<T> {
  target: ViewTarget;
  fileName: string;
  state: "open" | "closed" | "stopped";
  data: T | null;
  /** The method to select. It is sent once. */
  method?: string;
}

export type ViewRequest =
  | { kind: "ready" }
  | { kind: "open" }
  | { kind: "reveal"; location: Location }
  | { kind: "obligation"; arguments: unknown[] };
