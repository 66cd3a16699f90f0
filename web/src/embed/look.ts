import type { Options } from '../ui/mount';

/** Takes view, search and theme from an embedder's attributes or message. One that is there but no string is reset. */
export function look(given: Record<string, unknown>): Options {
  const options: Options = {};
  for (const field of ['view', 'search'] as const) {
    const value = given[field];
    if (field in given) options[field] = typeof value === 'string' ? value : undefined;
  }
  if ('theme' in given) options.theme = given.theme === 'light' || given.theme === 'dark' ? given.theme : 'auto';
  return options;
}
