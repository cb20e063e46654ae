import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, type Logs, messageOf } from "./api.ts";
import { useLocale } from "./locale.ts";
import { Trouble } from "./parts.tsx";

const keptLines = 2000;
const longestLine = 8000;

interface Line {
  number: number;
  worker: string;
  text: string;
}

/** What was last shown outlasts a change of tab, because a Supervisor that is down cannot send it again. */
let kept: { topology: string; lines?: Line[]; after: string; count: number } = { topology: "", after: "", count: 0 };

function useLines(topology: string): { lines: Line[] | undefined; problem: string | undefined } {
  if (kept.topology !== topology) kept = { topology, after: "", count: 0 };
  const log = kept;
  const [lines, setLines] = useState(log.lines);
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    const left = new AbortController();
    let timer = 0;
    const read = async (): Promise<void> => {
      try {
        const { parts, next, unseen } = await get<Logs>("logs", { topology, after: log.after }, left.signal);
        const more = (parts ?? []).flatMap(({ worker, text }) =>
          text
            .replace(/\n$/, "")
            .split("\n")
            .slice(-keptLines)
            .map((line) => ({
              number: log.count++,
              worker,
              text: line.length > longestLine ? `${line.slice(0, longestLine)}…` : line,
            })),
        );
        log.after = next;
        if (!log.lines || more.length > 0) log.lines = [...(log.lines ?? []), ...more].slice(-keptLines);
        setLines(log.lines);
        setProblem(unseen);
      } catch (error) {
        setProblem(messageOf(error));
      }
      if (!left.signal.aborted) timer = setTimeout(read, 1000);
    };
    read();
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [topology]);
  return { lines, problem };
}

/** Follows the logs, and keeps to their end unless the reader has scrolled back. */
export function LogsTab({ topology }: { topology: string }): VNode {
  const { t } = useLocale();
  const { lines, problem } = useLines(topology);
  const [filter, setFilter] = useState("");
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [lines, filter]);
  const several = lines?.some((line) => line.worker !== lines[0]?.worker);
  const shown = lines?.filter((line) => `${line.worker} ${line.text}`.toLowerCase().includes(filter.toLowerCase()));
  return (
    <>
      <div class="row">
        <input
          type="search"
          aria-label={t.filter}
          placeholder={t.filter}
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      <Trouble detail={problem} />
      <pre
        id="logs"
        class="card"
        ref={box}
        onScroll={({ currentTarget: e }) => {
          following.current = e.scrollHeight - e.scrollTop - e.clientHeight < 8;
        }}
      >
        {!lines ? t.loading : lines.length === 0 && !problem && t.noLines}
        {shown?.map(({ number, worker, text }) => (
          <div key={number} class={/\b(WARN|ERROR)\b/.test(text.slice(0, 80)) ? "warm" : ""}>
            {several && <span class="muted">{worker} </span>}
            {text}
          </div>
        ))}
      </pre>
    </>
  );
}
