import type { ComponentChildren, ComponentType } from 'preact';
import { useRef } from 'preact/hooks';
import type { Overview } from './api';
import { Findings, UnusedDrop } from './chrome/banners';
import { FilterBar } from './chrome/filter-bar';
import { Header, Tabs } from './chrome/header';
import { StatusBar } from './chrome/status-bar';
import { Timeline } from './chrome/timeline';
import { type DialogName, type Scene, SceneContext, useShell } from './context';
import { ExportDialog } from './dialogs/export';
import { isTyping, runKey, useAnswer, useEvent } from './hooks';
import { noFilters, queryOf, type View, viewTitles } from './state';
import { BacktraceView } from './views/backtrace';
import { CallTreeView } from './views/call-tree';
import { CompareView } from './views/compare';
import { FactsView } from './views/facts';
import { FilesView } from './views/files';
import { FlameView } from './views/flame';
import { FunctionsView } from './views/functions';
import { focusOn, hideFunction } from './views/inspector';
import { ModulesView } from './views/modules';
import { SourceView } from './views/source';

const components: Record<View, ComponentType> = {
  backtrace: BacktraceView,
  flame: FlameView,
  functions: FunctionsView,
  tree: CallTreeView,
  source: SourceView,
  compare: CompareView,
  modules: ModulesView,
  files: FilesView,
  facts: FactsView,
};

const viewsOfWeights: View[] = ['flame', 'functions', 'tree', 'compare'];

function viewsFor(overview: Overview): View[] {
  return (Object.keys(viewTitles) as View[]).filter((view) =>
    view === 'backtrace' ? overview.backtrace : overview.weighted || !viewsOfWeights.includes(view),
  );
}

interface Props {
  recording: string;
  banners: ComponentChildren;
  dialog?: DialogName;
  events: EventTarget;
}

/** The page once it has a recording. */
export function Workbench({ recording, banners, dialog, events }: Props) {
  const { state, go, openDialog } = useShell();
  const root = useRef<HTMLDivElement>(null);
  const overview = useAnswer('overview', { recording });
  // A link may name an event of another recording.
  const chosenEvent = overview?.events.find(({ name }) => name === state.event);
  const event = chosenEvent ?? overview?.events.find(({ name }) => name === overview.defaultEvent);
  const query = queryOf({ ...state, event: chosenEvent?.name });
  const summary = useAnswer('summary', overview && { recording, query });
  const views = overview ? viewsFor(overview) : [];
  const view = views.find((name) => name === state.view) ?? views[0];

  useEvent<KeyboardEvent>(events, 'keydown', (key) => {
    if (dialog || key.defaultPrevented || isTyping(key)) return;
    const { selected = '' } = state;
    runKey(key, {
      ...Object.fromEntries(views.map((name, i) => [i + 1, () => go({ view: name })])),
      '/': () => root.current?.querySelector<HTMLElement>('[type=search]')?.focus(),
      e: () => openDialog('export'),
      i: () => go({ inverted: !state.inverted, zoom: [] }),
      t: () => go({ tracks: !state.tracks }),
      n: () => go({ fullNames: !state.fullNames }),
      x: () => go(noFilters),
      0: () => go({ zoom: [] }),
      f: selected !== '' && (() => go(focusOn(selected))),
      h: selected !== '' && (() => go(hideFunction(state, selected))),
      s: () => go({ view: 'source' }),
      Escape: () => go(state.search ? { search: '' } : { zoom: [], selected: '' }),
    });
  });

  if (!overview || !event || !view) {
    return (
      <div class="page" inert={Boolean(dialog)}>
        <Header recording={recording} />
        {banners}
      </div>
    );
  }
  const scene: Scene = { recording, query, overview, summary, event, view, views };
  const Shown = components[view];
  const filtered = view !== 'files' && view !== 'facts';
  return (
    <SceneContext.Provider value={scene}>
      <div class="page" ref={root} inert={Boolean(dialog)}>
        <Header recording={recording}>
          <Tabs />
        </Header>
        {banners}
        <UnusedDrop />
        <Findings />
        {filtered && <FilterBar />}
        {filtered && view !== 'modules' && overview.seconds > 0 && !overview.backtrace && <Timeline />}
        <main aria-label={viewTitles[view]}>
          <Shown />
        </main>
        <StatusBar />
      </div>
      {dialog === 'export' && <ExportDialog />}
    </SceneContext.Provider>
  );
}
