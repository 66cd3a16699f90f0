// The questions that the page asks of Go, and their answers. Each type has a twin in internal/view/page.

export interface Query {
  event?: string;
  pids?: number[];
  tids?: number[];
  container?: string;
  label?: string;
  from?: number;
  to?: number;
  space?: string;
  hideIdle?: boolean;
  focus?: string;
  focusModule?: string;
  hide?: string[];
  hideModules?: string[];
  foldInlined?: boolean;
  chargeSystem?: boolean;
  shortNames?: boolean;
}

export interface Request {
  recording?: string;
  baseline?: string;
  query?: Query;
  search?: string;
  function?: string;
  inverted?: boolean;
  path?: number[] | string;
  pixels?: number;
  opened?: Record<number, boolean>;
  from?: number;
  to?: number;
  sort?: string;
  reverse?: boolean;
  first?: number;
  count?: number;
}

export const Trait = { inlined: 1, inexact: 2, kernel: 4, unnamed: 8, synthetic: 32, matched: 64 } as const;

/** A window on a long list. */
export interface Rows<T> {
  length: number;
  first: number;
  rows: T[];
}

export interface Name {
  name: string;
  /** Present if the name is a short one. */
  fullName?: string;
  module: string;
}

export interface Frame extends Name {
  traits: number;
}

/** The text by which a query names one function and none of its namesakes. */
export function reference({ name, fullName, module }: Name): string {
  return `${module}\`${fullName ?? name}`;
}

export interface Overview {
  backtrace: boolean;
  dump: boolean;
  weighted: boolean;
  seconds: number;
  events: { name: string; unit: string; samples: number }[];
  defaultEvent: string;
  labels: string[];
  containers: string[];
  threads: number;
  kernel: boolean;
  unplaced: boolean;
  facts: { name: string; value: string }[];
  warnings: string[];
}

export interface Summary {
  total: number;
  samples: number;
  named: number;
  idle: number;
  missing: number;
  advice: string;
  cuts: { samples: number; weight: number; why: string; cure: string }[];
}

export interface Module {
  key: string;
  label: string;
  path: string;
  buildId: string;
  kernel: boolean;
  mapped: boolean;
  namesake: boolean;
  self: number;
  total: number;
  unnamed: number;
  files: string[];
  match: '' | 'build-id' | 'name' | 'address' | 'user' | 'recording';
  detail: '' | 'none' | 'exported' | 'names' | 'lines';
  notes: string[];
  next: string;
  processes: string[];
}

/** Columns, with an entry for each box. Parents come first, and siblings lie side by side. */
export interface Flame {
  names: Name[];
  zoomed: number;
  x: Float32Array;
  width: Float32Array;
  self: Float64Array;
  total: Float64Array;
  /** The share in the baseline. Empty without one. */
  before: Float64Array;
  parent: Int32Array;
  depth: Uint32Array;
  name: Uint32Array;
  key: Uint32Array;
  traits: Uint8Array;
}

export interface Call extends Frame {
  id: number;
  parent: number;
  depth: number;
  open: boolean;
  leaf: boolean;
  self: number;
  total: number;
  weight: number;
}

export interface Track {
  pid: number;
  tid: number;
  isThread: boolean;
  name: string;
  container: string;
  weight: number;
}

export interface Tracks extends Rows<Track> {
  total: number;
  /** User and kernel weight for each bucket: of all tracks together, and then of each row. */
  activity: Float32Array;
}

export interface FunctionRow extends Frame {
  self: number;
  total: number;
  weight: number;
  file: string;
  line: number;
}

export interface Change extends Frame {
  selfBefore: number;
  selfAfter: number;
  totalBefore: number;
  totalAfter: number;
}

export interface Neighbour extends Frame {
  share: number;
}

export interface Line {
  file: string;
  line: number;
  self: number;
  total: number;
}

export interface Detail extends Name {
  symbol: string;
  next: string;
  self: number;
  total: number;
  callers: Neighbour[];
  callees: Neighbour[];
  lines: Line[];
}

export interface BacktraceLine extends Frame {
  kind: 'heading' | 'text' | 'frame' | 'note';
  text: string;
  inStack: boolean;
  address: string;
  file: string;
  line: number;
  reason: string;
}

export interface Answers {
  overview: Overview;
  summary: Summary;
  modules: Rows<Module>;
  flame: Flame;
  match: { share: number; literal: boolean };
  calls: Rows<Call>;
  tracks: Tracks;
  functions: Rows<FunctionRow>;
  function: FunctionRow | null;
  changes: Rows<Change> & { baselineEvent: string };
  detail: Detail | null;
  backtrace: Rows<BacktraceLine> & { stops: number[]; logged: number };
  source: { name: string; lines: string[] };
  /** What an export would tell about the customer. */
  private: { kind: string; values: string[]; more: number }[];
}
