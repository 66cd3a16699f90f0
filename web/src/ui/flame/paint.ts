import { reference, Trait } from '../api';
import { changeColour, frameColour, inkOnBoxes, inkOnPaper, sansSerif } from '../palette';
import type { Box, Layout } from './boxes';

export const rowHeight = 19;

export interface Scene {
  layout: Layout;
  width: number;
  height: number;
  scrollTop: number;
  dark: boolean;
  searching: boolean;
  /** The selected function, as a reference. */
  selected?: string;
  pointed?: Box;
}

/** Draws the rows that are in sight. */
export function paint(context: CanvasRenderingContext2D, scene: Scene): void {
  const { layout, scrollTop, height } = scene;
  context.translate(0, -scrollTop);
  context.textBaseline = 'middle';
  context.textRendering = 'optimizeSpeed';
  const hatching = hatchPattern(context, scene.dark);
  const rows = layout.rows.slice(Math.floor(scrollTop / rowHeight), Math.ceil((scrollTop + height) / rowHeight));
  const brush: Brush = { hatching, pixelRatio: devicePixelRatio, sliverColours: new Map() };
  for (const box of rows.flat()) paintBox(context, scene, box, brush);
  if (scene.searching) markMatchesBelow(context, scene);
}

/** A strip along the lower edge shows where scrolling would find matches. */
function markMatchesBelow(context: CanvasRenderingContext2D, { layout, width, height, scrollTop, dark }: Scene): void {
  const edge = scrollTop + height;
  context.fillStyle = frameColour(dark, Trait.matched);
  for (const box of layout.rows.slice(Math.floor(edge / rowHeight)).flat()) {
    if (box.traits & Trait.matched) context.fillRect(box.x * width, edge - 5, Math.max(box.width * width, 1), 5);
  }
}

/** What the boxes of one painting share. */
interface Brush {
  hatching: CanvasPattern | null;
  pixelRatio: number;
  sliverColours: Map<number, string>;
}

/** Most boxes are slivers, too thin to show a shade of their own. A canvas parses each new colour, so they share a few. */
function colourOf(box: Box, traits: number, width: number, scene: Scene, { sliverColours }: Brush): string {
  const { layout, dark } = scene;
  if (box.before !== undefined) return changeColour(dark, (box.share - box.before) / layout.greatestChange);
  if (width > 2) return frameColour(dark, traits, box);
  const colour = sliverColours.get(traits) ?? frameColour(dark, traits);
  sliverColours.set(traits, colour);
  return colour;
}

/** Wall time borrows the two colours: that of user code for time on a processor, and the kernel's for time off it. */
function partsOf({ traits, waiting, total }: Box): [traits: number, from: number, to: number][] {
  if (waiting === undefined || traits & Trait.matched) return [[traits, 0, 1]];
  const running = 1 - waiting / total;
  return [
    [0, 0, running],
    [Trait.kernel, running, 1],
  ];
}

function paintBox(context: CanvasRenderingContext2D, scene: Scene, box: Box, brush: Brush): void {
  const { layout, dark } = scene;
  const { hatching, pixelRatio } = brush;
  const snap = (x: number) => Math.round(x * scene.width * pixelRatio) / pixelRatio;
  const left = snap(box.x);
  const span = snap(box.x + box.width) - left;
  const width = span > 2 ? span - 1 : Math.max(span, 0.5);
  const top = box.depth * rowHeight;
  const matched = box.traits & Trait.matched;
  const synthetic = box.traits & Trait.synthetic;
  const faded = box.depth < layout.zoomed.depth || (scene.searching && !matched);

  context.globalAlpha = faded ? 0.38 : 1;
  for (const [traits, from, to] of partsOf(box)) {
    context.fillStyle = colourOf(box, traits, width, scene, brush);
    context.fillRect(left + from * width, top, (to - from) * width, rowHeight - 1);
  }
  const isProcess = box.traits & Trait.process;
  const cutRoot = synthetic && box.parent && !isProcess;
  if (hatching && (box.traits & Trait.inexact || cutRoot)) {
    context.fillStyle = hatching;
    context.fillRect(left, top, width, rowHeight - 1);
  }

  context.globalAlpha = faded ? 0.7 : 1;
  if (width > 24) {
    context.font = `${box.traits & Trait.inlined ? 'italic ' : ''}${cutRoot ? 'bold ' : ''}11.5px ${sansSerif}`;
    context.fillStyle = faded ? inkOnPaper(dark) : inkOnBoxes;
    const mark = box.traits & Trait.inexact ? '? ' : '';
    const name = (isProcess ? fit : fitName)(context, box.name, width - 8 - 5 * mark.length);
    context.fillText(mark + name, left + 4, top + rowHeight / 2);
  }

  context.globalAlpha = 1;
  const selected = scene.selected !== undefined && !synthetic && reference(box) === scene.selected;
  if (selected || box === scene.pointed) {
    context.strokeStyle = inkOnPaper(dark);
    context.lineWidth = selected && width > 4 ? 2 : 1;
    const inset = context.lineWidth / 2;
    context.strokeRect(left + inset, top + inset, Math.max(width - 2 * inset, 0), rowHeight - 1 - 2 * inset);
  }
}

/** A name's end says the most, so it first loses its namespaces or its Go package's path. */
function fitName(context: CanvasRenderingContext2D, name: string, room: number): string {
  let shown = name;
  for (const start of partStarts(name).slice(-5)) {
    if (context.measureText(shown).width <= room) break;
    shown = name.slice(start);
  }
  return fit(context, shown, room);
}

/** Where the parts of a name start, after each :: or / that is outside all brackets. */
function partStarts(name: string): number[] {
  const starts: number[] = [];
  let depth = 0;
  for (const { 0: token, index } of name.matchAll(/::|[/<>()[\]{}]/g)) {
    if ('<([{'.includes(token)) depth++;
    else if ('>)]}'.includes(token)) depth--;
    else if (depth === 0 && !name.endsWith('operator', index)) starts.push(index + token.length);
  }
  return starts;
}

/** Cuts a text at the end until it fits. */
function fit(context: CanvasRenderingContext2D, text: string, room: number): string {
  // No letter is narrower than two pixels, so a huge name is never measured whole.
  let shown = text.slice(0, room / 2);
  let { width } = context.measureText(shown);
  if (shown === text && width <= room) return text;
  do {
    shown = shown.slice(0, Math.min(Math.floor((shown.length * room) / width), shown.length - 1));
    ({ width } = context.measureText(`${shown}…`));
  } while (width > room && shown !== '');
  return shown.length > 1 ? `${shown}…` : '';
}

function hatchPattern(context: CanvasRenderingContext2D, dark: boolean): CanvasPattern | null {
  const size = 7;
  const tile = Object.assign(document.createElement('canvas'), { width: size, height: size });
  const pen = tile.getContext('2d');
  if (!pen) return null;
  pen.fillStyle = dark ? '#fff7' : '#fffb';
  for (let i = 0; i < size; i++) for (const shift of [0, 1]) pen.fillRect((size - i + shift) % size, i, 1, 1);
  return context.createPattern(tile, 'repeat');
}
