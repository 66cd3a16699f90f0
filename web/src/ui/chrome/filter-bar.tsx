import { useMemo, useRef } from 'preact/hooks';
import type { Query, Track } from '../api';
import { useSides } from '../baseline';
import { useScene } from '../context';
import { count, percent } from '../format';
import { runKey, useView } from '../hooks';
import { Button, Menu, type Option, Select, Switch } from '../parts/controls';
import { endSearch, searchFor } from '../selection';
import { isFiltered, noEventFilters, noFilters, type State } from '../state';
import { EventFilters } from '../waits/filters';

export function FilterBar() {
  const { state, overview, event, view, go } = useScene();
  const all = (text: string, values: string[]): Option[] => [['', text], ...values.map((v): Option => [v, v])];
  return (
    <search class="bar filters" aria-label="Filters">
      {overview.events.length > 1 && (
        <Select
          label="Event"
          value={event.name}
          options={overview.events.map(({ name, samples }) => [name, `${name} (${count(samples)})`])}
          onChange={(name) => go({ ...noEventFilters, event: name === overview.firstEvent ? '' : name })}
        />
      )}
      <EventFilters />
      {overview.threads > 1 && <ThreadChoice />}
      {overview.containers.length > 0 && (
        <Select
          label="Container or cgroup"
          value={state.container}
          options={all('All containers', overview.containers)}
          onChange={(container) => go({ container })}
        />
      )}
      {overview.labels.length > 0 && (
        <Select
          label="Label"
          value={state.label}
          options={all('All labels', overview.labels)}
          onChange={(label) => go({ label })}
        />
      )}
      {overview.kernel && !overview.backtrace && (!event.waits || state.space) && (
        <Select
          label="Where samples were taken"
          value={state.space}
          options={[
            ['', 'Kernel and user'],
            ['kernel', 'In the kernel'],
            ['user', 'In user code'],
          ]}
          onChange={(space) => go({ space: space as Query['space'] })}
        />
      )}
      <Menu title="Frames">
        <Switch on={state.foldInlined} onChange={(foldInlined) => go({ foldInlined })}>
          Fold inlined calls into their callers
        </Switch>
        <Switch on={state.chargeSystem} onChange={(chargeSystem) => go({ chargeSystem })}>
          Charge system headers and libraries to the caller
        </Switch>
        {(overview.recursive || state.foldRecursion) && !overview.backtrace && (
          <Switch on={state.foldRecursion} onChange={(foldRecursion) => go({ foldRecursion, zoom: [] })}>
            Fold recursion
          </Switch>
        )}
        {overview.dimensions.includes('process') && view === 'flame' && (
          <Switch on={!state.joinProcesses} onChange={(apart) => go({ joinProcesses: !apart, zoom: [] })}>
            A root for each process
          </Switch>
        )}
        <Switch on={!state.fullNames} onChange={(short) => go({ fullNames: !short })}>
          Shorten C++ and Rust names
        </Switch>
      </Menu>
      <Idle />
      <Chips />
      <Search />
    </search>
  );
}

/** A process and its main thread have one name and one id, so each also says what it is. */
export function trackName({ name, isThread, pid, tid, threads }: Track): string {
  const id = isThread ? tid : pid;
  const role = isThread ? tid === pid && 'main' : threads > 1 && count(threads, 'thread');
  return (id < 0 ? name || 'unknown' : `${name} ${id}`.trim()) + (role ? ` (${role})` : '');
}

export function onlyTrack({ isThread, pid, tid }: Track): State {
  return { pids: isThread ? [] : [pid], tids: isThread ? [tid] : [] };
}

/** The timeline reaches the lighter ones. */
const mostThreads = 300;

function trackKey({ pids = [], tids = [] }: State): string {
  return [...pids.map((pid) => `process ${pid}`), ...tids.map((tid) => `thread ${tid}`)].join(', ');
}

function ThreadChoice() {
  const { state, go } = useScene();
  const tracks = useView('tracks', { count: mostThreads });
  const chosen = trackKey(state);
  const latestGo = useRef(go);
  latestGo.current = go;
  // Hundreds of options are too many to compare at each of the page's redraws.
  return useMemo(() => {
    const { rows = [], total = 1 } = tracks ?? {};
    const options = rows.map(
      (track): Option => [
        trackKey(onlyTrack(track)),
        `${track.isThread ? '\u2003' : ''}${trackName(track)} · ${percent(track.weight / (total || 1))}`,
      ],
    );
    function choose(key: string) {
      const track = rows.find((row) => trackKey(onlyTrack(row)) === key);
      latestGo.current(track ? onlyTrack(track) : { pids: [], tids: [] });
    }
    return (
      <Select label="Process or thread" value={chosen} options={[['', 'All threads'], ...options]} onChange={choose} />
    );
  }, [tracks, chosen]);
}

function Idle() {
  const { state, summary, go } = useScene();
  if (!summary?.idle && !state.hideIdle) return null;
  return (
    <Switch on={state.hideIdle} onChange={(hideIdle) => go({ hideIdle })}>
      Leave out idle <span class="muted">({percent(summary?.idle ?? 0)})</span>
    </Switch>
  );
}

/** The filters that have no control of their own in the bar. */
function Chips() {
  const { state, overview, go } = useScene();
  const { focus, focusModule, hide = [], hideModules = [], from = 0, to } = state;
  const withoutModule = (name: string) => name.slice(name.indexOf('`') + 1);
  const chips: [verb: string, what: string, undo: State][] = [];
  const end = Number(overview.seconds.toFixed(3));
  const times = from >= overview.seconds ? `from ${from} s, after the end` : `${from}–${Math.min(to ?? end, end)} s`;
  if (overview.seconds > 0 && (from || to)) chips.push(['Time', times, { from: 0, to: 0 }]);
  const saved = overview.report?.filters.join(', ');
  if (focus) chips.push(['Focus', withoutModule(focus), { focus: '', zoom: [] }]);
  if (focusModule) chips.push(['Focus', focusModule, { focusModule: '', zoom: [] }]);
  for (const name of hide) chips.push(['Hide', withoutModule(name), { hide: hide.filter((other) => other !== name) }]);
  for (const name of hideModules)
    chips.push(['Hide', name, { hideModules: hideModules.filter((other) => other !== name) }]);
  if (state.chargeSystem) chips.push(['Hide', 'system code', { chargeSystem: false }]);
  return (
    <>
      {saved && (
        <span class="chip saved" title={`The report holds only what these filters let through: ${saved}`}>
          <span class="muted">Saved with</span> <span class="what">{saved}</span>
        </span>
      )}
      {chips.map(([verb, what, undo]) => (
        <button key={verb + what} type="button" class="chip" title={`Undo: ${verb} ${what}`} onClick={() => go(undo)}>
          <span class="muted">{verb}</span> <span class="what">{what}</span> ✕
        </button>
      ))}
      {isFiltered(state) && (
        <Button kind="link" onClick={() => go(noFilters)}>
          Clear filters
        </Button>
      )}
    </>
  );
}

function Search() {
  const scene = useScene();
  const { state, view, go } = scene;
  const { search = '' } = state;
  const sides = useSides();
  const match = useView('match', search && view !== 'backtrace' ? { ...sides, search } : undefined);
  if (view === 'modules') return null;
  function leave(input: HTMLElement) {
    input.closest('.page')?.querySelector<HTMLElement>('main [tabindex="0"]')?.focus();
  }
  return (
    <div class="search">
      <output
        title={
          match?.literal ? 'That is a whole name or no regular expression, so it is taken as plain text.' : undefined
        }
      >
        {match && `${percent(match.share)} match${match.literal ? ' as text' : ''}`}
      </output>
      <input
        type="search"
        aria-label="Search functions"
        placeholder="Search (regex)   /"
        spellcheck={false}
        value={search}
        onInput={(event) => go(searchFor(event.currentTarget.value), 'searching')}
        onKeyDown={(event) => {
          const input = event.currentTarget;
          runKey(event, { Enter: () => leave(input), Escape: () => (search ? go(endSearch(scene)) : leave(input)) });
        }}
      />
    </div>
  );
}
