/** A share from 0 to 1. It is never rounded to none or to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.00995) return share < 0.00005 ? '<0.01%' : `${(share * 100).toFixed(2)}%`;
  if (share >= 0.9995 && share < 1 - 1e-9) return '99.9%';
  return Math.abs(share - 1) < 1e-9 ? '100%' : `${(share * 100).toFixed(1)}%`;
}

/** A difference of two shares, in percentage points. */
export function points(change: number): string {
  const size = Math.abs(change * 100).toFixed(1);
  return size === '0.0' ? size : `${change > 0 ? '+' : '−'}${size}`;
}

const grouped = new Intl.NumberFormat('en-US');

export function count(n: number, noun?: string): string {
  const digits = grouped.format(n);
  return noun ? `${digits} ${noun}${n === 1 ? '' : 's'}` : digits;
}

function scaled(value: number, step: number, units: string[]): string {
  let unit = 0;
  for (; Math.abs(value) >= step && unit < units.length - 1; unit++) value /= step;
  const size = Math.abs(value);
  return `${value.toFixed(unit === 0 || size >= 100 ? 0 : size >= 10 ? 1 : 2)} ${units[unit]}`.trim();
}

export function bytes(size: number): string {
  return scaled(size, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
}

const nanosecondsIn = new Map([
  ['nanoseconds', 1],
  ['microseconds', 1e3],
  ['milliseconds', 1e6],
  ['seconds', 1e9],
]);

/** A weight in its event's unit. */
export function weight(value: number, unit: string): string {
  const nanoseconds = nanosecondsIn.get(unit);
  if (nanoseconds) return scaled(value * nanoseconds, 1000, ['ns', 'µs', 'ms', 's']);
  if (unit === 'bytes') return bytes(value);
  return Math.abs(value) < 1e6 ? count(value) : scaled(value, 1000, ['', 'k', 'M', 'G', 'T', 'P']);
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export function position(file: string, line: number): string {
  return file && line ? `${file}:${line}` : file;
}

/** Pairs each path with what is left of it without the folders that all of them are in. */
export function withoutSharedFolders(paths: string[]): [path: string, rest: string][] {
  const [first = ''] = paths;
  let folder = first.slice(0, first.lastIndexOf('/') + 1);
  while (!paths.every((path) => path.startsWith(folder))) folder = folder.replace(/[^/]*\/$/, '');
  return paths.map((path) => [path, path.slice(folder.length)]);
}

/** Splits a C++ or Rust name before the last "::" that is in no brackets. */
export function splitScope(name: string): [scope: string, own: string] {
  let [depth, at] = [0, 0];
  for (const { 0: mark, index } of name.matchAll(/::|[<({]|(?<!-)[>)}]/g)) {
    if (mark !== '::') depth += '<({'.includes(mark) ? 1 : -1;
    else if (depth === 0) at = index;
  }
  return [name.slice(0, at), name.slice(at)];
}

/** Text from a user's file, without the characters that would break a line or reorder it. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, ' ').trimEnd();
}
