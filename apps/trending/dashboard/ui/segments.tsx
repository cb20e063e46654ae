import { navigate } from "@web/address.tsx";
import { Dialog, Icon } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SegmentField, Segments } from "./api.ts";
import { useLocale } from "./locale.ts";
import { Paged } from "./paged.tsx";
import { Refused, useRequest } from "./request.tsx";
import { contains, Filter, fold } from "./search.tsx";

const shownValues = 24;

export function SegmentPicker({ segment }: { segment: string }): VNode {
  const { t } = useLocale();
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button
        type="button"
        id="segment"
        class={segment ? "chosen" : ""}
        aria-haspopup="dialog"
        aria-label={`${t.segment}: ${segment || t.allPosts}`}
        onClick={() => setOpen(true)}
      >
        <bdi>{segment || t.allPosts}</bdi>
        <Icon name="down" />
      </button>
      {isOpen && (
        <Dialog title={t.segment} closeLabel={t.close} onClose={() => setOpen(false)}>
          <Choices chosen={segment} />
        </Dialog>
      )}
    </>
  );
}

// The form has the method "dialog": a choice closes the dialog, and gives the focus back to its button.
function Choices({ chosen }: { chosen: string }): VNode {
  const { t } = useLocale();
  const [typed, setTyped] = useState("");
  const { answer, refusal, retry } = useRequest<Segments>("api/segments");
  return (
    <>
      <Filter label={t.findSegment} onText={setTyped} />
      {refusal && <Refused refusal={refusal} onRetry={retry} />}
      <form method="dialog" class="segments">
        {!typed && <Option segment="" text={t.allPosts} chosen={chosen} />}
        {answer?.fields.map((field) => (
          <Field key={field.field} field={field} limit={answer.limit} typed={typed} chosen={chosen} />
        ))}
      </form>
    </>
  );
}

interface FieldProps {
  field: SegmentField;
  limit: number;
  typed: string;
  chosen: string;
}

function Field({ field: { field, values, full }, limit, typed, chosen }: FieldProps): VNode {
  const locale = useLocale();
  const { t } = locale;
  // A person may type the value alone, or FIELD:VALUE.
  const text = fold(typed).startsWith(`${fold(field)}:`) ? typed.slice(field.length + 1).trim() : typed;
  const found = values.filter((value) => contains(value, text));
  return (
    <section data-field={field}>
      <h2>{field}</h2>
      {full && <p class="notice">{t.segmentsFull(field, locale.count(limit))}</p>}
      <Paged items={found} first={shownValues} class="row">
        {(value) => (
          <li key={value}>
            <Option segment={`${field}:${value}`} text={value} chosen={chosen} />
          </li>
        )}
      </Paged>
      {text && !found.includes(fold(text)) && (
        <Option segment={`${field}:${text}`} text={t.useSegment(text)} chosen={chosen} />
      )}
      {!text && values.length === 0 && <p class="muted">{t.none}</p>}
    </section>
  );
}

function Option({ segment, text, chosen }: { segment: string; text: string; chosen: string }): VNode {
  const current = fold(segment) === fold(chosen);
  return (
    <button
      type="submit"
      value={segment}
      class={current ? "chosen" : ""}
      aria-current={current || undefined}
      onClick={() => navigate({ segment })}
    >
      <bdi>{text}</bdi>
    </button>
  );
}
