import { type Flame, type Frame, reference } from '../api';

export interface Box extends Frame {
  index: number;
  parent?: Box;
  depth: number;
  /** From 0 to 1 across the graph. */
  x: number;
  width: number;
  key: number;
  self: number;
  total: number;
  /** Of the whole selection, and of the baseline if there is one. */
  share: number;
  before?: number;
  /** The part of the total that is off the processor, if the event is wall time. */
  waiting?: number;
}

export interface Layout {
  /** By depth, each from left to right. */
  rows: Box[][];
  zoomed: Box;
  /** The greatest difference from the baseline, which gets the strongest colour. */
  greatestChange: number;
}

export function layOut(flame: Flame): Layout | undefined {
  const boxes: Box[] = [];
  const rows: Box[][] = [];
  const whole = flame.total[0] ?? 0;
  let greatestChange = 0.05;
  flame.depth.forEach((depth, index) => {
    const total = flame.total[index] ?? 0;
    const { name = '', fullName, module = '' } = flame.names[flame.name[index] ?? 0] ?? {};
    const box: Box = {
      name,
      fullName,
      module,
      index,
      depth,
      total,
      parent: boxes[flame.parent[index] ?? -1],
      x: flame.x[index] ?? 0,
      width: flame.width[index] ?? 0,
      key: flame.key[index] ?? 0,
      self: flame.self[index] ?? 0,
      traits: flame.traits[index] ?? 0,
      share: total / whole,
      before: flame.before[index],
      waiting: flame.waiting[index],
    };
    greatestChange = Math.max(greatestChange, Math.abs(box.share - (box.before ?? box.share)));
    boxes.push(box);
    rows[depth] ??= [];
    rows[depth].push(box);
  });
  const zoomed = boxes[flame.zoomed];
  return zoomed && whole > 0 ? { rows, zoomed, greatestChange } : undefined;
}

/** The boxes from the root to this one. */
export function ancestry(box: Box): Box[] {
  const path: Box[] = [];
  for (let at: Box | undefined = box; at; at = at.parent) path.push(at);
  return path.reverse();
}

export function boxAt(layout: Layout, depth: number, x: number): Box | undefined {
  return layout.rows[depth]?.find((box) => x >= box.x && x < box.x + box.width);
}

/** A function's widest box. */
export function widest(layout: Layout, selected?: string): Box | undefined {
  const own = selected ? layout.rows.flat().filter((box) => reference(box) === selected) : [];
  return own.sort((a, b) => b.width - a.width)[0];
}
