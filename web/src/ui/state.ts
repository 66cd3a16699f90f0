import type { Query } from './api';

export const viewTitles = {
  backtrace: 'Backtrace',
  flame: 'Flame graph',
  functions: 'Functions',
  tree: 'Call tree',
  source: 'Source',
  compare: 'Compare',
  modules: 'Modules',
  files: 'Files',
  facts: 'Facts',
  ticket: 'Ticket',
} as const;

export type View = keyof typeof viewTitles;

/** Everything that Back brings back. A field that is left out has its default. */
export interface State extends Omit<Query, 'shortNames'> {
  /** A query has full names unless it says otherwise, but a screen is too narrow for that. */
  fullNames?: boolean;
  view?: string;
  recording?: string;
  /** The fingerprint of the recording that all this is about. Only the address has it. */
  of?: string;
  baseline?: string;
  search?: string;
  /** The selected function, as a reference. */
  selected?: string;
  /** Its selected line. */
  file?: string;
  line?: number;
  /** The line of a trace that Backtrace opens on. */
  inputLine?: number;
  /** The key of the selected module. */
  module?: string;
  inverted?: boolean;
  /** The keys that lead to the zoomed box. */
  zoom?: number[];
  /** The ids of the call tree's rows that the user opened or closed. */
  opened?: number[];
  closed?: number[];
  /** What the table sums the weight by, if not by function. */
  by?: string;
  sort?: string;
  reverse?: boolean;
  compareSort?: string;
  compareReverse?: boolean;
  /** Whether a comparison draws the baseline, and counts changes towards it. */
  swapped?: boolean;
  /** The seconds that the timeline is zoomed to. */
  axisFrom?: number;
  axisTo?: number;
  /** The graph's part of the height, in percent. */
  split?: number;
  /** Whether the timeline shows processes and threads. */
  tracks?: boolean;
  hideInstructions?: boolean;
  intel?: boolean;
  /** A dump's selected frame, as its sample, depth and call, and what the panel beside it shows. */
  frame?: number[];
  panel?: string;
  /** Whether a kernel's log is shown in place of its stacks. */
  log?: boolean;
}

interface Codec<T> {
  write(value: T): string[];
  /** A fragment can be edited by hand, so what does not parse is dropped. */
  read(texts: string[]): T | undefined;
}

const text: Codec<string> = { write: (value) => [value], read: ([first]) => first };
const texts: Codec<string[]> = { write: (values) => values, read: (values) => values };
const flag: Codec<boolean> = { write: () => ['1'], read: ([first]) => first === '1' };
const positive: Codec<number> = {
  write: (value) => [String(value)],
  read: ([first]) => (Number(first) > 0 && Number(first) < Infinity ? Number(first) : undefined),
};

function integers(radix: number, least: number, most: number): Codec<number[]> {
  return {
    write: (values) => [values.map((value) => value.toString(radix)).join('.')],
    read: ([first = '']) =>
      first
        .split('.')
        .map((word) => Number.parseInt(word, radix))
        .filter((value) => value >= least && value <= most),
  };
}

const ids = integers(10, -1, 2 ** 31 - 1);
const rowIds = integers(36, 0, Number.MAX_SAFE_INTEGER);

type Codecs<T> = { [Field in keyof Required<T>]: Codec<NonNullable<T[Field]>> };

const queryCodecs: Codecs<Omit<Query, 'shortNames'>> = {
  event: text,
  pids: ids,
  tids: ids,
  container: text,
  label: text,
  from: positive,
  to: positive,
  space: { write: (space) => [space], read: ([first]) => (['kernel', 'user'] as const).find((s) => s === first) },
  hideIdle: flag,
  wait: text,
  where: text,
  weight: text,
  focus: text,
  focusModule: text,
  hide: texts,
  hideModules: texts,
  foldInlined: flag,
  chargeSystem: flag,
  foldRecursion: flag,
  joinProcesses: flag,
};

const codecs: Codecs<State> = {
  view: text,
  recording: text,
  of: text,
  baseline: text,
  ...queryCodecs,
  fullNames: flag,
  search: text,
  selected: text,
  file: text,
  line: positive,
  inputLine: positive,
  module: text,
  inverted: flag,
  by: text,
  sort: text,
  reverse: flag,
  compareSort: text,
  compareReverse: flag,
  swapped: flag,
  tracks: flag,
  hideInstructions: flag,
  intel: flag,
  frame: ids,
  panel: text,
  log: flag,
  axisFrom: positive,
  axisTo: positive,
  split: positive,
  zoom: integers(36, 0, 2 ** 32 - 1),
  opened: rowIds,
  closed: rowIds,
};

function isSet(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}

export function writeState(state: State): string {
  const fields = new URLSearchParams();
  for (const [field, codec] of Object.entries<Codec<unknown>>(codecs)) {
    const value = state[field as keyof State];
    if (isSet(value)) for (const word of codec.write(value)) fields.append(field, word);
  }
  return fields.toString();
}

export function readState(fragment: string): State {
  const fields = new URLSearchParams(fragment.replace(/^#/, ''));
  const present = Object.entries<Codec<unknown>>(codecs).filter(([field]) => fields.has(field));
  return Object.fromEntries(present.map(([field, codec]) => [field, codec.read(fields.getAll(field))]));
}

export function queryOf(state: State): Query {
  const fields = Object.entries(state).filter(([field, value]) => field in queryCodecs && isSet(value));
  return { ...Object.fromEntries(fields), shortNames: !state.fullNames };
}

/** The change that lets every sample and frame through again. How frames are shown stays. */
export const noFilters: State = {
  pids: [],
  tids: [],
  container: '',
  label: '',
  from: 0,
  to: 0,
  space: '',
  hideIdle: false,
  wait: '',
  where: '',
  focus: '',
  focusModule: '',
  hide: [],
  hideModules: [],
  chargeSystem: false,
};

/** The change that drops what means something only for one event. */
export const noEventFilters: State = { wait: '', where: '', weight: '' };

/** The change that puts every field back to its default. */
export const blank: State = Object.fromEntries(Object.keys(codecs).map((field) => [field, undefined]));

export function isFiltered(state: State): boolean {
  return Object.keys(noFilters).some((field) => isSet(state[field as keyof State]));
}
