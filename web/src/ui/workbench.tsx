import type { ComponentChildren, ComponentType } from 'preact';
import { useRef } from 'preact/hooks';
import { type Overview, reference } from './api';
import { Findings } from './chrome/banners';
import { FilterBar } from './chrome/filter-bar';
import { Header, Tabs } from './chrome/header';
import { StatusBar } from './chrome/status-bar';
import { TicketTabs } from './chrome/tickets';
import { Timeline } from './chrome/timeline';
import { type DialogName, type Scene, SceneContext, useShell } from './context';
import { ExportDialog } from './dialogs/export';
import { DumpView } from './dump/view';
import { useAnswer } from './hooks';
import { useKeys } from './keys';
import { useSavedView } from './saved-view';
import { subjectOf } from './selection';
import { queryOf, type View, viewTitles } from './state';
import { BacktraceView } from './views/backtrace';
import { CallTreeView } from './views/call-tree';
import { CompareView } from './views/compare';
import { FactsView } from './views/facts';
import { FilesView } from './views/files';
import { FlameView } from './views/flame';
import { FunctionsView } from './views/functions';
import { ModulesView } from './views/modules';
import { SourceView } from './views/source';
import { TicketView } from './views/ticket';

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
  ticket: TicketView,
};

const viewsOfWeights: View[] = ['flame', 'functions', 'tree', 'compare'];
const viewsOfFunctions: View[] = [...viewsOfWeights, 'source'];

function viewsFor(overview: Overview): View[] {
  // A dump has no weights, and shows a frame's source beside its threads.
  if (overview.dump) return ['backtrace', 'modules', 'files', 'facts'];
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
  const { state, status, ticket, recordings } = useShell();
  const root = useRef<HTMLDivElement>(null);
  const overview = useAnswer('overview', { recording });
  // A link may name an event of another recording.
  const chosenEvent = overview?.events.find(({ name }) => name === state.event);
  const found = chosenEvent ?? overview?.events.find(({ name }) => name === overview.firstEvent);
  const weighed = found?.fields?.find(({ name }) => name === state.weight);
  const event = found && { ...found, unit: weighed?.unit || found.unit };
  const named = chosenEvent || overview?.firstEvent !== overview?.defaultEvent;
  const query = queryOf({ ...state, event: named ? event?.name : '' });
  const summary = useAnswer('summary', overview && { recording, query });
  const several = overview?.severalCrashes || recordings.filter((other) => other.ticket === ticket?.id).length > 1;
  const views = overview ? viewsFor(overview).filter((name) => name !== 'ticket' || several) : [];
  const view = views.find((name) => name === state.view) ?? views[0];

  const marksHottest = viewsOfFunctions.includes(view ?? 'facts');
  const hottest = useAnswer(
    'function',
    marksHottest && !state.selected ? { recording, query, ...subjectOf(state) } : undefined,
  );
  const subject = hottest ? reference(hottest) : state.selected;
  const scene: Scene | undefined = overview &&
    event &&
    view && { recording, query, overview, summary, event, view, views, subject, marksHottest };
  useKeys(events, root, dialog ? undefined : scene);
  useSavedView(overview);

  if (!scene) {
    return (
      <div class="page" inert={Boolean(dialog)}>
        <TicketTabs />
        <Header recording={recording} />
        {banners}
        {status.cancelled && !status.progress && (
          <main aria-label={viewTitles.files}>
            <FilesView />
          </main>
        )}
      </div>
    );
  }
  const Shown = scene.overview.dump && view === 'backtrace' ? DumpView : components[scene.view];
  const filtered = view !== 'files' && view !== 'facts' && view !== 'ticket';
  return (
    <SceneContext.Provider value={scene}>
      <div class="page" ref={root} inert={Boolean(dialog)}>
        <TicketTabs />
        <Header recording={recording}>
          <Tabs />
        </Header>
        {banners}
        <Findings />
        {filtered && <FilterBar />}
        {filtered && view !== 'modules' && scene.overview.seconds > 0 && !scene.overview.backtrace && <Timeline />}
        <main aria-label={viewTitles[scene.view]}>
          <Shown />
        </main>
        <StatusBar />
      </div>
      {dialog === 'export' && <ExportDialog />}
    </SceneContext.Provider>
  );
}
