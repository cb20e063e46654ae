import { Link, navigate } from "@web/address.tsx";
import { Choice } from "@web/controls.tsx";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Stories, Story } from "./api.ts";
import { type Edit, EditDialog, StoryButtons } from "./editing.tsx";
import { Copies, EstimateNote, Export, Notes, notableCopies, Scope, Sparkline } from "./list.tsx";
import { seconds, useLocale } from "./locale.ts";
import { Matches, Search } from "./search.tsx";
import { useSlide } from "./slide.ts";
import type { Busiest } from "./timeline.tsx";
import { longest, queryOf, tagRanking, type View, windows } from "./view.ts";

/** The most cards in one row. A list that fits in a row has room for large cards only. */
const columns = 3;
const shownTags = 3;
const largeCardPosts = 3;

interface StoriesProps {
  view: View;
  answer: Stories | undefined;
  /** No post has come yet. */
  waiting: boolean;
  busiest: Busiest;
}

export function StoriesView({ view, answer, waiting, busiest }: StoriesProps): VNode {
  const locale = useLocale();
  const { t } = locale;
  const heading = view.search ? t.storyResults(view.search) : t.stories;
  useEffect(() => {
    document.title = `${heading} · Gust`;
  }, [heading]);
  // The dialog belongs to the view, since a live update may take its story's card away.
  const [edit, setEdit] = useState<Edit | null>(null);
  return (
    <>
      <div class="headline">
        <div>
          <h1>{heading}</h1>
          <p class="muted">{answer && !waiting ? <Scope answer={answer} /> : "\u00a0"}</p>
        </div>
        <div class="row controls">
          <Choice
            name="window"
            label={t.window}
            value={view.window}
            options={windows.map((window) => [window, locale.window(window)])}
            onChange={(window) => navigate({ window })}
          />
          <Search by={view.by} label={t.searchStories} />
          <Export
            route="api/stories.csv"
            query={{ ...queryOf(view), by: "" }}
            matches={view.search ? answer?.matches : undefined}
            most={longest.stories}
          />
        </div>
      </div>
      {answer && !waiting && <Notes notes={answer.notes} words={t.storyNotes} />}
      {answer &&
        (answer.stories.length > 0 ? (
          <Cards view={view} answer={answer} onEdit={setEdit} />
        ) : (
          <Quiet view={view} answer={answer} waiting={waiting} busiest={busiest} />
        ))}
      {answer?.matches ? (
        <Matches shown={answer.stories.length} matches={answer.matches} most={longest.stories} />
      ) : null}
      {answer && <EstimateNote among={answer.stories} />}
      {edit && <EditDialog edit={edit} onClose={() => setEdit(null)} />}
    </>
  );
}

/** Says why there is no story, and offers the nearest places where there may be one. */
function Quiet({ view, answer, waiting, busiest }: StoriesProps & { answer: Stories }): VNode {
  const locale = useLocale();
  const { t } = locale;
  if (waiting) return <p class="empty muted">{t.waiting}</p>;
  const wider = windows.slice(0, -1).find((_, i) => windows[i - 1] === view.window);
  let hint = view.search ? t.noStoryMatchHint : t.quietHint;
  if (answer.posts === 0) hint = t.noPosts;
  return (
    <div class="empty nothing">
      <h2>{view.search ? t.noStoryMatch : t.quiet}</h2>
      <p class="muted">{hint}</p>
      <div class="row">
        {busiest.end && seconds(busiest.end) !== seconds(answer.to) && (
          <Link id="to-busiest" class="button" to={{ at: busiest.end, window: busiest.length }}>
            {t.toBusiest(locale.window(busiest.length))}
          </Link>
        )}
        {wider && (
          <Link id="widen" class="button" to={{ window: wider }}>
            {t.widen(locale.window(wider))}
          </Link>
        )}
        <Link id="to-tags" class="button" to={{ by: tagRanking(view.window) }}>
          {view.search ? t.searchTags : t.seeTags}
        </Link>
      </div>
    </div>
  );
}

function Cards({ view, answer, onEdit }: { view: View; answer: Stories; onEdit(edit: Edit): void }): VNode {
  const { stories, to } = answer;
  const listed = { window: view.window, at: to, segment: view.segment };
  return (
    <ol class="stories" style={{ "--columns": Math.min(columns, stories.length) }}>
      {stories.map((story, i) => (
        <Card
          key={story.id}
          story={story}
          place={i + 1}
          large={i === 0 || stories.length <= columns}
          view={view}
          end={to}
        >
          <StoryButtons story={story} among={stories} listed={listed} onEdit={onEdit} />
        </Card>
      ))}
    </ol>
  );
}

interface CardProps {
  story: Story;
  place: number;
  large: boolean;
  view: View;
  /** Where the window ends. */
  end: string;
  children: ComponentChildren;
}

function Card({ story, place, large, view, end, children }: CardProps): VNode {
  return (
    <li ref={useSlide<HTMLLIElement>(place)} class={large ? "card large" : "card"} data-story={story.id}>
      <span class="rank">{place}</span>
      <h2>
        {/* The link names the list's time, since a story without one is shown at its own time. */}
        <Link class="title" to={{ story: story.id, span: "", until: view.at }}>
          <bdi>{story.title}</bdi>
        </Link>
      </h2>
      <Facts story={story} end={end} />
      <div class="quotes">
        {story.samples.slice(0, large ? largeCardPosts : 1).map((post) => (
          <blockquote dir="auto">{post.text}</blockquote>
        ))}
      </div>
      <Sparkline counts={story.spark} />
      {story.tags.length > 0 && (
        <div class="row tags">
          {story.tags.slice(0, shownTags).map(({ topic, label }) => (
            <Link key={topic} class="chip" to={{ topic, span: "", until: view.at }}>
              #<bdi>{label}</bdi>
            </Link>
          ))}
        </div>
      )}
      {children}
    </li>
  );
}

function Facts({ story, end }: { story: Story; end: string }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const [posts, authors] = [locale.count(story.posts), locale.count(story.authors, story.estimated)];
  return (
    <p class="facts muted">
      {story.authors > 0 && (
        <span>
          <strong>{authors}</strong> {t.authors(authors)}
        </span>
      )}
      <span>
        <strong>{posts}</strong> {t.posts(posts)}
      </span>
      <time dateTime={story.since}>{t.began(locale.before(seconds(story.since), seconds(end)))}</time>
      {story.copies >= notableCopies && <Copies share={story.copies} />}
    </p>
  );
}
