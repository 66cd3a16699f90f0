// The colours that canvases use. Amber against blue, and light against dark, stay apart in every common
// kind of colour blindness. Inlined, inexact and selected frames also differ in shape or lettering.
import { type Name, Trait } from './api';

export const sansSerif = 'system-ui, -apple-system, "Segoe UI", Roboto, sans-serif';

/** Boxes are light in both themes, since amber turns brown in the dark. */
export const inkOnBoxes = '#15181c';

export function inkOnPaper(dark: boolean): string {
  return dark ? '#f1f3f5' : inkOnBoxes;
}

/** A number from 0 to 1 that is always the same for a text. */
function scatter(text: string): number {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return (hash >>> 8) / 2 ** 24;
}

function tone(dark: boolean, hue: number, chroma: number, paleness: number): string {
  const lightness = (dark ? 0.7 : 0.82) + paleness;
  return `oklch(${lightness.toFixed(3)} ${chroma.toFixed(3)} ${hue.toFixed(0)})`;
}

/** A module's frames share a hue, and neighbours differ a little in lightness. */
export function frameColour(dark: boolean, traits: number, { name, module }: Name = { name: '', module: '' }): string {
  const inlined = traits & Trait.inlined;
  const paleness = (name ? (scatter(name) - 0.5) * 0.04 : 0) + (inlined ? 0.085 : 0);
  const hue = module ? scatter(module) - 0.5 : 0;
  if (traits & Trait.matched) return tone(dark, 330, 0.16, dark ? 0.06 : -0.05);
  if (traits & Trait.synthetic) return tone(dark, 260, 0.008, dark ? -0.04 : 0.1);
  if (traits & Trait.unnamed) return tone(dark, 243, traits & Trait.kernel ? 0.028 : 0.003, paleness + 0.03);
  if (traits & Trait.kernel) return tone(dark, 243 + hue * 30, inlined ? 0.04 : 0.08, paleness);
  return tone(dark, 68 + hue * 40, inlined ? 0.06 : 0.11, paleness);
}

/** From -1, for what shrank the most, to 1. */
export function changeColour(dark: boolean, change: number): string {
  const size = Math.sqrt(Math.min(Math.abs(change), 1));
  return tone(dark, change > 0 ? 42 : 245, size * 0.15, dark ? size * 0.02 : 0.12 - size * 0.19);
}

export function activityColours(dark: boolean): { user: string; kernel: string } {
  return { user: tone(dark, 68, 0.11, -0.01), kernel: tone(dark, 243, 0.1, -0.1) };
}

/** The colour of a kind of wait, or of running if the name is empty. The paler, the less it is worth a look. */
export function stateColour(dark: boolean, kind: string): string {
  if (kind === 'sleep') return dark ? 'oklch(0.42 0.04 243)' : 'oklch(0.87 0.045 243)';
  if (kind === 'cpu') return dark ? 'oklch(0.66 0.19 15)' : 'oklch(0.52 0.19 15)';
  if (kind === 'io') return dark ? 'oklch(0.72 0.13 250)' : 'oklch(0.6 0.14 250)';
  return kind ? activityColours(dark).kernel : activityColours(dark).user;
}
