import { Link } from "@web/address.tsx";
import { Icon, Preferences } from "@web/controls.tsx";
import type { Language, Theme } from "@web/preferences.ts";
import type { VNode } from "preact";
import type { Status } from "./api.ts";
import { Health } from "./health.tsx";
import { useLocale } from "./locale.ts";
import { useModerator } from "./moderator.tsx";
import { SegmentPicker } from "./segments.tsx";
import { homeOf, plainList, tagRanking, type View } from "./view.ts";

interface HeaderProps {
  status: Status | undefined;
  hasHistory: boolean;
  lost: boolean;
  view: View;
  language: Language;
  theme: Theme;
}

export function Header({ status, hasHistory, lost, view, language, theme }: HeaderProps): VNode {
  const { t } = useLocale();
  const moderator = useModerator();
  const [first = "", ...others] = status?.sources ?? [];
  const source = others.length > 0 ? t.andSources(nameOf(first), others.length) : nameOf(first);
  return (
    <header>
      <Link class="brand" to={homeOf(status?.stories ?? false)}>
        <Icon name="gust" />
        Gust
      </Link>
      {status && (status.stories || hasHistory) && <Lists view={view} status={status} hasHistory={hasHistory} />}
      {status?.segment_fields && <SegmentPicker segment={view.segment} />}
      <p class="source muted">{status?.generated ? t.generated : source}</p>
      <Health status={status} lost={lost} held={view.at !== ""} />
      <div class="settings">
        <button type="button" id="moderate" class="quiet" onClick={moderator.open}>
          {t.moderate}
        </button>
        <Preferences language={language} theme={theme} labels={t} />
      </div>
    </header>
  );
}

/** A live feed is named by its host, and a file or a Kafka topic by the end of its path. */
function nameOf(source: string): string {
  return /^(?:wss?|https?):\/\/([^/?]+)/.exec(source)?.[1] ?? source.split("/").pop() ?? "";
}

/** The links to the two lists keep the window, so that the two lists of one time are a click apart. */
function Lists({ view, status, hasHistory }: { view: View; status: Status; hasHistory: boolean }): VNode {
  const { t } = useLocale();
  const { by, window, history } = view;
  let current = by === "stories" && !view.topic ? "stories" : "tags";
  if (history) current = "history";
  // A history is made of windows that have a length, and it reaches up to now.
  const past = {
    by,
    history: history || (status.live ? "24h" : "all"),
    at: "",
    ...(window === "all" && { window: "" }),
  };
  return (
    <nav class="lists">
      {status.stories && (
        <Link id="stories" current={current === "stories"} to={{ ...plainList, by: "stories" }}>
          {t.stories}
        </Link>
      )}
      <Link
        id="tags"
        current={current === "tags"}
        to={{ ...plainList, by: by === "stories" ? tagRanking(window) : by }}
      >
        {t.tags}
      </Link>
      {hasHistory && (
        <Link id="history" current={current === "history"} to={{ ...plainList, ...past }}>
          {t.history}
        </Link>
      )}
    </nav>
  );
}
