import type { TargetedPointerEvent } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Track } from '../api';
import { useScene } from '../context';
import { percent } from '../format';
import { freshContext, useSize, useView } from '../hooks';
import { activityColours } from '../palette';
import { Button } from '../parts/controls';
import { useRange, useScrolledRange } from '../parts/table';
import { StateLegend, StatePlot } from '../waits/states';
import { onlyTrack, trackName } from './filter-bar';

/** In seconds since the first sample. */
type Span = [from: number, to: number];

const trackHeight = 20;

/** Activity over time, in all and by process and thread. Dragging across it selects a time range. */
export function Timeline() {
  const { state, overview, event, go } = useScene();
  const scroller = useRef<HTMLElement>(null);
  const axis = useRef<HTMLDivElement>(null);
  const [range, setRange] = useRange();
  const { onScroll } = useScrolledRange(scroller, trackHeight, setRange);
  const { width } = useSize(axis);

  const whole: Span = [0, overview.seconds];
  const zoomed: Span | undefined = state.axisTo ? [state.axisFrom ?? 0, state.axisTo] : undefined;
  const setZoomed = ([axisFrom, axisTo]: Span) => go({ axisFrom, axisTo });
  const chosen: Span | undefined = state.from || state.to ? [state.from ?? 0, state.to ?? overview.seconds] : undefined;
  const shown =
    zoomed && chosen && zoomed[0] < zoomed[1] && chosen[0] >= zoomed[0] && chosen[1] <= zoomed[1] ? zoomed : whole;
  const [dragged, dragging] = useDrag(shown, width, ([from, to]) => go({ from, to }));

  // Buckets that hold only a sample or two would show noise.
  const samplesShown = (event.samples * (shown[1] - shown[0])) / overview.seconds;
  const buckets = Math.ceil(event.waits ? width : Math.min(width / 3, Math.max(samplesShown / 10, 40)));
  const request = { from: shown[0], to: shown[1], pixels: buckets, ...(state.tracks && range) };
  const tracks = useView('tracks', width > 0 ? request : undefined);
  const { rows = [], first = 0, length = 0, total = 1, activity, states } = tracks ?? {};
  const stride = activity ? activity.length / (rows.length + 1) : 0;
  function plot(row: number, height: number) {
    const own = activity?.subarray(row * stride, (row + 1) * stride);
    const track = rows[row - 1];
    const single = Boolean(track && (track.isThread || track.threads === 1));
    return (
      <div class="plot" {...dragging}>
        {states ? (
          <StatePlot threads={own} seriesCount={states} single={single} width={width} height={height} />
        ) : (
          <Plot activity={own} width={width} height={height} />
        )}
        <Shade shown={shown} chosen={dragged ?? chosen} />
      </div>
    );
  }

  return (
    <section class="timeline" aria-label="Timeline" ref={scroller} onScroll={onScroll}>
      <div class="overview">
        <div class="controls">
          <button
            type="button"
            class="quiet"
            aria-expanded={Boolean(state.tracks)}
            onClick={() => go({ tracks: !state.tracks })}
          >
            Threads
          </button>
          {chosen && chosen[0] < chosen[1] && (
            <Button kind="link" onClick={() => setZoomed(shown === whole ? chosen : [0, 0])}>
              {shown === whole ? 'Zoom in' : 'Zoom out'}
            </Button>
          )}
          <TimeFields span={dragged ?? chosen} />
        </div>
        <div ref={axis}>
          <Ticks shown={shown} width={width} />
          {plot(0, 30)}
        </div>
        {event.waits && <StateLegend />}
      </div>
      {state.tracks && (
        <ul style={{ height: `${length * trackHeight}px`, paddingTop: `${first * trackHeight}px` }}>
          {rows.map((track, i) => (
            <li key={first + i}>
              <TrackButton track={track} share={track.weight / (total || 1)} />
              {plot(i + 1, trackHeight - 3)}
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

/** Returns the span being dragged, and the handlers for a plot. A click chooses the empty span, which is no filter. */
function useDrag(shown: Span, width: number, onChoose: (span: Span) => void) {
  const [drag, setDrag] = useState<{ start: number; end: number }>();
  const xOf = (event: TargetedPointerEvent<HTMLElement>) =>
    Math.min(Math.max(event.clientX - event.currentTarget.getBoundingClientRect().left, 0), width);
  const perPixel = (shown[1] - shown[0]) / width;
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(perPixel)), 0), 9);
  const timeAt = (x: number) => Number((shown[0] + x * perPixel).toFixed(decimals));
  const spanOf = (a: number, b: number): Span | undefined =>
    Math.abs(a - b) > 2 ? [timeAt(Math.min(a, b)), timeAt(Math.max(a, b))] : undefined;
  const handlers = {
    onPointerDown(event: TargetedPointerEvent<HTMLElement>) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      setDrag({ start: xOf(event), end: xOf(event) });
    },
    onPointerMove: (event: TargetedPointerEvent<HTMLElement>) => drag && setDrag({ ...drag, end: xOf(event) }),
    onPointerUp: (event: TargetedPointerEvent<HTMLElement>) =>
      drag && onChoose(spanOf(drag.start, xOf(event)) ?? [0, 0]),
    onLostPointerCapture: () => setDrag(undefined),
  };
  return [drag && spanOf(drag.start, drag.end), handlers] as const;
}

function TimeFields({ span }: { span?: Span }) {
  const { state, overview, go } = useScene();
  function change(end: 'from' | 'to', value: number) {
    const [from = 0, to = 0] = end === 'from' ? [value, state.to] : [state.from, value];
    // An end that passes the other one lets go of it.
    if (to > 0 && to <= from) go(end === 'from' ? { from, to: 0 } : { from: 0, to });
    else go({ from, to });
  }
  return (
    <div class="times">
      <Seconds
        label="From second"
        value={span?.[0]}
        otherwise="0"
        before={overview.seconds}
        onChange={(value) => change('from', value)}
      />
      –
      <Seconds
        label="To second"
        value={span?.[1] === overview.seconds ? undefined : span?.[1]}
        otherwise={overview.seconds.toFixed(3)}
        onChange={(value) => change('to', value < overview.seconds ? value : 0)}
      />
      s
    </div>
  );
}

interface SecondsProps {
  label: string;
  value?: number;
  otherwise: string;
  /** The recording's length, if a time from there on is refused. */
  before?: number;
  onChange(value: number): void;
}

function Seconds({ label, value, otherwise, before = Infinity, onChange }: SecondsProps) {
  const input = useRef<HTMLInputElement>(null);
  // Set only when it changes, so that a redraw leaves alone what is being typed.
  useLayoutEffect(() => {
    if (input.current) input.current.value = value ? String(value) : '';
    input.current?.setCustomValidity('');
  }, [value]);
  function submit(field: HTMLInputElement) {
    const seconds = field.valueAsNumber || 0;
    field.setCustomValidity(seconds < before ? '' : `The recording ends at ${before.toFixed(3)} s.`);
    if (field.reportValidity()) onChange(seconds);
  }
  return (
    <input
      ref={input}
      type="number"
      min={0}
      step="any"
      aria-label={label}
      placeholder={otherwise}
      onInput={(event) => event.currentTarget.setCustomValidity('')}
      onChange={(event) => submit(event.currentTarget)}
    />
  );
}

function TrackButton({ track, share }: { track: Track; share: number }) {
  const { state, go } = useScene();
  const { pids = [], tids = [] } = state;
  const [field, id, ids] = track.isThread ? (['tids', track.tid, tids] as const) : (['pids', track.pid, pids] as const);
  const chosen = ids.includes(id);
  function choose(event: MouseEvent) {
    const adding = event.ctrlKey || event.metaKey || event.shiftKey;
    if (chosen) go({ [field]: ids.filter((other) => other !== id) });
    else go(adding ? { [field]: [...ids, id] } : onlyTrack(track));
  }
  const leftOut = pids.length + tids.length > 0 && !chosen && !pids.includes(track.pid);
  return (
    <button
      type="button"
      class={`track ${track.isThread ? 'thread' : ''} ${leftOut ? 'left-out' : ''}`}
      aria-pressed={chosen}
      title={`${trackName(track)} ${track.container}\nClick to show only this, Ctrl-click to add it.`}
      onClick={choose}
    >
      <span class="what">
        {trackName(track)} <small>{track.container}</small>
      </span>
      <span class="muted">{percent(share)}</span>
    </button>
  );
}

function Plot({ activity, width, height }: { activity?: Float32Array; width: number; height: number }) {
  const { dark } = useScene();
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const context = freshContext(canvas.current, width, height);
    if (!context || !activity) return;
    const buckets = Array.from({ length: activity.length / 2 }, (_, i) => ({
      user: activity[2 * i] ?? 0,
      kernel: activity[2 * i + 1] ?? 0,
    }));
    const scale = height / Math.max(...buckets.map(({ user, kernel }) => user + kernel));
    const edge = (i: number) => Math.round((i * width) / buckets.length);
    const colours = activityColours(dark);
    buckets.forEach(({ user, kernel }, i) => {
      context.fillStyle = colours.user;
      context.fillRect(edge(i), height, edge(i + 1) - edge(i), -user * scale);
      context.fillStyle = colours.kernel;
      context.fillRect(edge(i), height - user * scale, edge(i + 1) - edge(i), -kernel * scale);
    });
  }, [activity?.buffer, activity?.byteOffset, width, height, dark]);
  return <canvas ref={canvas} style={{ height: `${height}px` }} />;
}

function placeIn([from, to]: Span, time: number): string {
  return `${Math.min(Math.max((time - from) / (to - from), 0), 1) * 100}%`;
}

function Shade({ shown, chosen }: { shown: Span; chosen?: Span }) {
  if (!chosen) return null;
  return (
    <>
      <i class="shade before" style={{ width: placeIn(shown, chosen[0]) }} />
      <i class="shade after" style={{ left: placeIn(shown, chosen[1]) }} />
    </>
  );
}

function Ticks({ shown, width }: { shown: Span; width: number }) {
  const [from, to] = shown;
  const least = ((to - from) * 70) / Math.max(width, 70);
  const power = Math.floor(Math.log10(least));
  const step = ([1, 2, 5].find((n) => n * 10 ** power >= least) ?? 10) * 10 ** power;
  const first = Math.ceil(from / step);
  const times = Array.from(
    { length: Math.max(Math.ceil((to - least / 2) / step) - first, 0) },
    (_, i) => (first + i) * step,
  );
  return (
    <div class="ticks" aria-hidden="true">
      {times.map((time) => (
        <span key={time} style={{ left: placeIn(shown, time) }}>
          {Number(time.toFixed(9))} s
        </span>
      ))}
    </div>
  );
}
