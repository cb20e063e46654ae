// What the views of one story and of one topic share.
import { Link, type Params } from "@web/address.tsx";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Post, Related } from "./api.ts";
import { seconds, useLocale } from "./locale.ts";
import { EditorButton, ModerateButton, useModerator } from "./moderator.tsx";

const shownRelated = 12;

/** Takes the focus, so that the keyboard and a screen reader continue from the new view's start. */
export function Title({ text, detail }: { text: string; detail: string }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  useEffect(() => {
    document.title = `${text} · Gust`;
  }, [text]);
  return (
    <div>
      <h1 ref={heading} tabIndex={-1}>
        <bdi>{text}</bdi>
      </h1>
      <p class="muted">{detail}</p>
    </div>
  );
}

export function Totals({ of }: { of: { posts: number; authors: number; estimated?: boolean } }): VNode {
  const locale = useLocale();
  const [posts, authors] = [locale.count(of.posts), locale.count(of.authors, of.estimated)];
  return (
    <>
      {of.authors > 0 && (
        <p class="figure" id="authors">
          <strong>{authors}</strong> {locale.t.authors(authors)}
        </p>
      )}
      <p class="figure" id="posts">
        <strong>{posts}</strong> {locale.t.posts(posts)}
      </p>
    </>
  );
}

interface RelatedProps {
  title: string;
  topics: Related[];
  /** What their links add to the address. */
  context?: Params;
}

export function RelatedTopics({ title, topics, context }: RelatedProps): VNode {
  const { t } = useLocale();
  return (
    <section class="related">
      <h2>{title}</h2>
      <ul class="row">
        {topics.slice(0, shownRelated).map(({ topic, label, posts }) => (
          <li key={topic}>
            <Link class="button" to={{ ...context, topic }}>
              <bdi>{label}</bdi> <span class="muted">{posts}</span>
            </Link>
          </li>
        ))}
        {topics.length === 0 && <li class="muted">{t.none}</li>}
      </ul>
    </section>
  );
}

export function Posts({
  kind,
  title,
  posts,
}: {
  kind: "recent" | "representative";
  title: string;
  posts: Post[];
}): VNode {
  const { t } = useLocale();
  return (
    <section class={`posts ${kind}`}>
      <h2>{title}</h2>
      <ul>
        {posts.map((post, i) => (
          <Sample key={keyOf(post, posts.slice(0, i))} post={post} />
        ))}
        {posts.length === 0 && <li class="muted">{t.none}</li>}
      </ul>
    </section>
  );
}

/** Follows a post as it moves down the list, so that a focused Mute button stays with its author. */
function keyOf(post: Post, before: Post[]): string {
  if (post.id && !before.some(({ id }) => id === post.id)) return post.id;
  const twins = before.filter(({ time, author }) => time === post.time && author === post.author);
  return [post.time, twins.length, post.author].join();
}

function Sample({ post }: { post: Post }): VNode {
  const locale = useLocale();
  const { offerRemoval } = useModerator();
  const name = post.name || post.author || "";
  return (
    <li>
      <div class="row muted byline">
        {name && <bdi>{name}</bdi>}
        <time dateTime={post.time}>{locale.moment(seconds(post.time))}</time>
        {post.repost && <span>{locale.t.repost}</span>}
        {post.author && <ModerateButton action="mute" target={post.author} name={name} />}
        {(post.id || post.copy || post.author) && (
          <EditorButton action="remove" text={`${locale.t.remove}…`} name={name} onClick={() => offerRemoval(post)} />
        )}
      </div>
      <p dir="auto">{post.text}</p>
    </li>
  );
}
