import type { Request } from '../api';
import { count } from '../format';
import { useAnswer } from '../hooks';
import { Fields } from '../parts/controls';

/** The customer's details in a recording, and in its baseline if the request has one. */
export function PrivateDetails({ request, scrub }: { request: Request; scrub: boolean }) {
  const details = useAnswer('private', request);
  return (
    <section class={scrub ? 'private scrubbed' : 'private'} aria-label="Customer details">
      {details?.length === 0 && <p>None.</p>}
      <Fields
        fields={(details ?? []).map(({ kind, values, more }) => [
          kind,
          values.join(', ') + (more ? ` and ${count(more)} more` : ''),
        ])}
      />
    </section>
  );
}

const maxLines = 5000;

/** What scrubbing leaves of a trace or a kernel log. */
export function KeptText({ request }: { request: Request }) {
  const text = useAnswer('scrubbedText', { ...request, count: maxLines });
  if (!text?.length) return null;
  return (
    <section class="kept" aria-label="What is kept of the text">
      <h3>Of the text, only the stack and crash lines are kept</h3>
      <pre>{text.rows.join('\n')}</pre>
      {text.length > maxLines && <p>The text format has the other {count(text.length - maxLines, 'line')}.</p>}
    </section>
  );
}
