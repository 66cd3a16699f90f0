// The types of Go's answers are generated. These are the few that only the views need.
import type { Request as FullRequest, Name } from '../engine/calls.gen';

export type * from '../engine/calls.gen';
export { type Function as FunctionRow, viewTraits as Trait } from '../engine/calls.gen';

export type Request = Partial<FullRequest>;

/** A window on a long list. */
export interface Rows<T> {
  length: number;
  first: number;
  rows: T[];
}

export interface Frame extends Name {
  traits: number;
}

/** The text by which a query names one function and none of its namesakes. */
export function reference({ name, fullName, module }: Name): string {
  return `${module}\`${fullName ?? name}`;
}
