import { useLayoutEffect, useRef } from 'preact/hooks';
import { useScene } from '../context';
import { freshContext } from '../hooks';
import { stateColour } from '../palette';
import { Swatch } from '../parts/cells';

/** What a thread can be doing in the timeline of a derived event, in the order in which they are stacked. */
function useStates(): { phrase: string; series: number; colour: string }[] {
  const { overview, event, dark } = useScene();
  const running = event.name === 'wall-time' ? [{ name: '', phrase: 'running', series: 0 }] : [];
  return [...running, ...(overview.waitKinds ?? [])]
    .map(({ name, phrase, series }) => ({
      phrase,
      series,
      colour: stateColour(dark, name),
      order: order.indexOf(name),
    }))
    .sort((a, b) => a.order - b.order);
}

const order = ['', 'cpu', 'io', 'blocked', 'sleep'];

export function StateLegend() {
  return (
    <ul class="states" aria-label="Thread states">
      {useStates().map(({ phrase, colour }) => (
        <li key={phrase}>
          <Swatch colour={colour} />
          {phrase}
        </li>
      ))}
    </ul>
  );
}

interface Props {
  /** For each bucket, how many threads were in each state on average. */
  threads?: Float32Array;
  seriesCount: number;
  /** Whether the row is of one thread, whose states fill it at most. */
  single: boolean;
  width: number;
  height: number;
}

export function StatePlot({ threads, seriesCount, single, width, height }: Props) {
  const { dark } = useScene();
  const states = useStates();
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const context = freshContext(canvas.current, width, height);
    if (!context || !threads) return;
    const buckets = Array.from({ length: threads.length / seriesCount }, (_, i) =>
      states.map(({ series }) => threads[i * seriesCount + series] ?? 0),
    );
    const sums = buckets.map((parts) => parts.reduce((sum, part) => sum + part, 0));
    const peak = Math.max(1, ...sums);
    const edge = (i: number) => Math.round((i * width) / buckets.length);
    buckets.forEach((parts, i) => {
      // A sample stands for a whole period of running, which may overlap the thread's waits.
      const scale = height / (single ? Math.max(sums[i] ?? 0, 1) : peak);
      let bottom = height;
      parts.forEach((part, state) => {
        context.fillStyle = states[state]?.colour ?? '';
        context.fillRect(edge(i), bottom, edge(i + 1) - edge(i), -part * scale);
        bottom -= part * scale;
      });
    });
  }, [threads?.buffer, threads?.byteOffset, width, height, dark]);
  return <canvas ref={canvas} style={{ height: `${height}px` }} />;
}
