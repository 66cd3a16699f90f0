import { useState } from 'preact/hooks';
import type { OfferedFormat, Overview } from '../api';
import { useBaseline } from '../baseline';
import { useScene } from '../context';
import { baseName, count } from '../format';
import { useAnswer } from '../hooks';
import { Action, CopyButton, Dialog, type Option, Segments, Select, Switch } from '../parts/controls';
import { save } from '../parts/transfer';
import { scrubView, viewToSave, withView } from '../saved-view';
import { branchesOf } from '../selection';
import { isFiltered, noEventFilters, noFilters } from '../state';
import { useExportChoices } from './export-choices';
import { KeptText, PrivateDetails } from './export-privacy';

/** The formats that mean something for a recording. Those that ask for files are in the Modules view. */
function suits(format: string, overview: Overview, hasBaseline: boolean): boolean {
  const isProfile = overview.weighted && !overview.dump;
  const conditions: Record<string, boolean> = {
    missing: false,
    debuginfod: false,
    collector: false,
    symbols: false,
    'symbols-html': false,
    wakers: overview.wakers,
    compare: isProfile && hasBaseline,
    calls: isProfile,
    tree: isProfile,
    disassembly: !overview.report,
    instructions: !overview.report,
  };
  return conditions[format] ?? (!overview.dump || holdVariables.includes(format) || format === 'folded');
}

const holdVariables = ['text', 'jsonl', 'html'];

/** Some formats have no place for the filters, so the file's name has them too. */
function fileName(recording: string, filters: string[], scrub: boolean): string {
  if (scrub) return filters.length > 0 ? 'profile.filtered' : 'profile';
  const words = filters.join(' ').match(/\w+(?:\.\d+)?/g) ?? [];
  return [baseName(recording).replace(/\.[^.]*$/, ''), words.join('-').slice(0, 60)].filter(Boolean).join('.');
}

export function ExportDialog() {
  const { engine, state, recording, query: shown, overview, event: shownEvent, view, openDialog } = useScene();
  const other = useBaseline().baseline;
  const offered = (useAnswer('formats', {}) ?? [])
    .filter(({ name }) => suits(name, overview, other !== undefined))
    .sort((a, b) => Number(b.name === 'html') - Number(a.name === 'html'));
  const [{ format: chosen, scrub, shortNames }, choose] = useExportChoices();
  const format = offered.find(({ name }) => name === chosen);
  const [scope, setScope] = useState('filtered');
  const [event, setEvent] = useState(shown.event ?? '');
  const [source, setSource] = useState(false);
  const [compared, setCompared] = useState(view === 'compare');
  const [withVariables, setVariables] = useState(false);
  const baseline = chosen === 'compare' || (chosen === 'html' && compared) ? other?.id : undefined;
  const mayHoldVariables = overview.dump && holdVariables.includes(chosen) && !scrub;
  const variables = mayHoldVariables && withVariables;

  const filtered = scope === 'filtered';
  const ofEvent = { ...shown, ...(event !== (shown.event ?? '') && noEventFilters), event };
  const query = { ...ofEvent, ...(!filtered && noFilters), shortNames };
  const summary = useAnswer('summary', { recording, query: ofEvent });

  async function writeReport(): Promise<Blob> {
    const report = await engine.export('html', { recording, query, scrub, source, baseline, variables });
    const saved = viewToSave({ ...state, view: view === 'compare' && !baseline ? '' : state.view }, filtered);
    if (!scrub) return withView(report, saved);
    const { inverted, zoom: path, selected } = state;
    const swapped = view === 'compare' && state.swapped;
    const request = { recording, baseline, swapped, query, inverted, path, opened: branchesOf(state) };
    return withView(report, scrubView(saved, await engine.call('scrubbedView', { ...request, function: selected })));
  }
  async function write(): Promise<Blob> {
    try {
      if (chosen === 'html') return await writeReport();
      const { inverted, zoom } = state;
      const shownAs = { inverted, zoom, function: state.selected, syntax: state.intel ? 'intel' : 'att' };
      return await engine.export(chosen, { recording, query, scrub, baseline, variables, tasks: true, ...shownAs });
    } catch (error) {
      openDialog(); // it would cover the message
      throw error;
    }
  }
  async function saveFile() {
    openDialog(); // it would cover the progress bar and Cancel
    const [file, { filters }] = await Promise.all([write(), engine.call('summary', { recording, query })]);
    save(file, fileName(recording, filters, scrub) + format?.extension);
  }

  const all = overview.events.find(({ name }) => name === (event || overview.defaultEvent)) ?? shownEvent;
  const severalEvents = overview.events.length > 1;
  // The counts are of one event.
  const counted = (n = 0) => (severalEvents && format?.allEvents && !event ? '' : ` (${count(n)})`);
  const filters = (filtered ? summary?.filters : overview.report?.filters) ?? [];
  return (
    <Dialog title="Export">
      <div class="export">
        <fieldset class="formats">
          <legend>Format</legend>
          {offered.map(({ name, about }) => (
            <label key={name}>
              <input type="radio" name="format" checked={name === chosen} onChange={() => choose({ format: name })} />
              <b>{name}</b>
              <span class="muted">{about}</span>
            </label>
          ))}
        </fieldset>
        <div class="options">
          <h3>Samples</h3>
          {severalEvents && format && <EventChoice format={format} event={event} onChange={setEvent} />}
          {isFiltered(state) && (
            <Segments
              label="Samples"
              value={scope}
              options={[
                ['filtered', `As filtered${counted(summary?.samples)}`],
                ['all', `All${counted(all.samples)}`],
              ]}
              onChange={setScope}
            />
          )}
          {filters.length > 0 && <p>Filters: {filters.join(', ')}.</p>}
          {summary?.filters.length === 0 && (
            <p>{severalEvents ? 'No filter is set.' : 'All of them: no filter is set.'}</p>
          )}
          {chosen === 'perf-script' && (
            <p class="next">
              Firefox Profiler counts each sample once and ignores its period, so the weights of a pprof or folded file
              are lost there. speedscope and pprof keep them.
            </p>
          )}
          <Switch on={shortNames} onChange={(on) => choose({ shortNames: on })}>
            Shorten C++ and Rust names
          </Switch>
          {chosen === 'html' && other && (
            <Switch on={compared} onChange={setCompared}>
              Include the baseline, {other.name}
            </Switch>
          )}
          <h3>Customer details that it may carry</h3>
          <PrivateDetails request={{ recording, baseline }} scrub={scrub} />
          <Switch on={scrub} onChange={(on) => choose({ scrub: on })}>
            Scrub these details. Function and file names stay.
          </Switch>
          {overview.dump && (
            <p class="muted">
              {variables
                ? 'Variables and registers are included. They may hold passwords, keys and personal data.'
                : 'Variables and registers may be secrets, so they are left out.'}
            </p>
          )}
          {mayHoldVariables && (
            <Switch on={variables} onChange={setVariables}>
              Include every frame's variables and registers
            </Switch>
          )}
          {chosen === 'html' && (
            <Switch on={source} onChange={setSource}>
              Include the dropped source text of sampled files
            </Switch>
          )}
        </div>
      </div>
      {scrub && <KeptText request={{ recording, query }} />}
      <footer>
        {format && /^text\/(plain|csv)/.test(format.mediaType) && <CopyButton text={write} />}
        <Action kind="primary" disabled={!format} run={saveFile}>
          Save
        </Action>
      </footer>
    </Dialog>
  );
}

interface EventProps {
  format: OfferedFormat;
  /** Empty for all that the format holds. */
  event: string;
  onChange(event: string): void;
}

function EventChoice({ format, event, onChange }: EventProps) {
  const { overview } = useScene();
  const names = overview.events.filter(({ derived }) => !derived).map(({ name }) => name);
  const holdsAll = format.allEvents || (format.name === 'text' && overview.backtrace);
  const only = event || (holdsAll ? '' : overview.defaultEvent);
  const options = overview.events.map(({ name }): Option => [name, `Only ${name}`]);
  return (
    <>
      <Select
        label="Events to export"
        value={only}
        options={
          holdsAll ? [['', names.length > 1 ? `All ${names.length} events` : 'As recorded'], ...options] : options
        }
        onChange={onChange}
      />
      {only && (
        <p>
          {!holdsAll && `${format.name} holds one event. `}
          Left out: {names.filter((name) => name !== only).join(', ')}.
        </p>
      )}
    </>
  );
}
