import { describeCut } from '../chrome/banners';
import { useScene } from '../context';
import { count } from '../format';
import { CopyButton, Fields } from '../parts/controls';

export function FactsView() {
  const { overview, summary } = useScene();
  const events = overview.events.map(
    ({ name, unit, samples }) => `${name}: ${count(samples, overview.noun)}${unit && `, in ${unit}`}`,
  );
  const facts = overview.facts.map(({ name, value }): [string, string] => [name, value]);
  if (!overview.backtrace) facts.push(['Events', events.join('\n')]);
  if (overview.report) facts.push(['Saved with the filters', overview.report.filters.join(', ')]);
  if (overview.containers.length > 0) facts.push(['Containers and cgroups', overview.containers.join('\n')]);
  return (
    <section class="pane">
      <div class="bar">
        <h2>About the recording</h2>
        <CopyButton text={() => facts.map(([name, value]) => value && `${name}: ${value}\n`).join('')} />
      </div>
      <div class="prose">
        <Fields fields={facts} />
        <Sentences title="Warnings" sentences={overview.warnings} />
        <Sentences title="Stacks that are cut short" sentences={summary?.cuts.map(describeCut) ?? []} />
      </div>
    </section>
  );
}

function Sentences({ title, sentences }: { title: string; sentences: string[] }) {
  if (sentences.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <ul aria-label={title}>
        {sentences.map((sentence) => (
          <li key={sentence}>{sentence}</li>
        ))}
      </ul>
    </>
  );
}
